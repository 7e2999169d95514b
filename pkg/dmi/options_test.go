package dmi

import (
	"testing"

	"github.com/stretchr/testify/assert"
)

func TestARestraintIsSeenDespiteASlip(t *testing.T) {
	for options, wanted := range map[string]string{
		"":                                  "",
		"(depth=2,fields=a/confirmed)":      "",
		"(unconfirmed=1,x=confirmed)":       "",
		"(validate-only=true)":              ValidateOnly,
		"Validate_Only":                     ValidateOnly,
		"(depth=1; confirmed = 60":          Confirmed,
		"(validate-only=true,confirmed=60)": ValidateOnly,
	} {
		assert.Equal(t, wanted, UnhonouredRestraint(options, nil), options)
	}
	assert.Equal(t, Confirmed, UnhonouredRestraint("(validate-only=true,confirmed=60)", []string{ValidateOnly}))
	assert.Empty(t, UnhonouredRestraint("(validate-only=true,confirmed=60)", []string{Confirmed, ValidateOnly}))
}
