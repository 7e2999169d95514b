package policy

import (
	"testing"

	"github.com/stretchr/testify/assert"
)

func TestONAPsSettingsCountWhereOursAreUnset(t *testing.T) {
	onap := Settings{ONAPEnabled: "Yes", ONAPURL: "http://theirs", ONAPPort: "8093"}
	assert.Equal(t, "http://theirs:8093", onap.address())
	assert.Equal(t, "deny", onap.defaultDecision())
	onap.ONAPDefaultDecision = "allow"
	assert.Equal(t, "allow", onap.defaultDecision())

	both := onap
	both.URL, both.DefaultDecision = "https://ours/", "deny"
	assert.Equal(t, "https://ours", both.address())
	assert.Equal(t, "deny", both.defaultDecision())
	assert.Empty(t, Settings{ONAPEnabled: "false", ONAPURL: "http://theirs"}.address())
}

func TestSettingsThatWouldCheckNothingAreRefused(t *testing.T) {
	for cause, s := range map[string]Settings{
		"nothing would be checked": {DefaultDecision: "deny"},
		"is not one of":            {URL: "http://a", DefaultDecision: "Allow"},
		"must be a URL":            {URL: "executor:8093"},
		"joined by a colon":        {ONAPEnabled: "true", ONAPURL: "http://a:1", ONAPPort: "8093"},
		"at least 32":              {URL: "http://a", LoginKey: "short"},
	} {
		assert.ErrorContains(t, s.Validate(), cause)
	}
}
