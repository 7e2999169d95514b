package calls

import (
	"testing"
	"time"

	"github.com/prometheus/client_golang/prometheus/promauto"
	"github.com/stretchr/testify/assert"

	"example.com/ncmp/pkg/dmi"
)

func TestAPluginIsForgottenOnlyOnceItIsUnused(t *testing.T) {
	p := NewPlugins(dmi.Settings{MaxCalls: maxCalls, Timeout: timeout}, promauto.With(nil), Writes())
	_, done := p.Use("a")
	p.advance(time.Now().Add(time.Hour))
	assert.Len(t, p.byURL, 1)
	done()
	p.advance(time.Now().Add(time.Hour))
	assert.Empty(t, p.byURL)
}
