package kafka

import (
	"testing"
	"time"

	"github.com/stretchr/testify/assert"
)

func TestOnlyFailuresThatGoOnExhaustPatience(t *testing.T) {
	type failure struct {
		after   time.Duration
		missing bool
	}
	const s = time.Second
	for name, c := range map[string]struct {
		failures []failure
		tooLong  bool
	}{
		"a missing topic":                     {[]failure{{0, true}, {s, true}}, true},
		"one that is missing for a moment":    {[]failure{{0, true}, {s / 10, true}}, false},
		"missing once, amid other failures":   {[]failure{{0, false}, {s, true}, {s, false}, {s, true}}, false},
		"failing on":                          {[]failure{{0, false}, {5 * s, false}, {5 * s, false}, {5 * s, false}, {5 * s, false}, {s, false}}, true},
		"a failure on each side of a freeze":  {[]failure{{0, false}, {50 * s, false}}, false},
		"missing again, long after it was so": {[]failure{{0, true}, {s, true}, {61 * s, true}}, false},
	} {
		now, run := time.Unix(1e9, 0), failureStreak{}
		for _, f := range c.failures {
			now = now.Add(f.after)
			run = run.after(now, f.missing)
		}
		assert.Equal(t, c.tooLong, run.tooLong(), name)
	}
}
