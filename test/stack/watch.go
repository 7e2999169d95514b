package stack

import (
	"encoding/json"
	"strings"
	"testing"

	"github.com/stretchr/testify/require"
)

// StartWatch runs `ncmpctl watch` with JSON as its output, and returns once it says that it watches.
func StartWatch(t testing.TB, gateway *Process, args ...string) *Process {
	t.Helper()
	p := NewProcess(t, "ncmpctl", nil, append([]string{"watch", "--gateway", gateway.URL(), "-o", "json"}, args...)...).Start()
	AwaitValue(t, "ncmpctl to watch", func() (string, bool) { return p.Log(), strings.Contains(p.Log(), "watching ") })
	return p
}

// Printed waits until a process from StartWatch has printed some events, and returns all so far.
func (p *Process) Printed(t testing.TB, count int) (events []StreamedEvent) {
	t.Helper()
	awaitCount(t, count, "printed events", func() int {
		events = nil
		for line := range strings.Lines(p.Log()) {
			if strings.HasPrefix(line, "{") && strings.HasSuffix(line, "\n") {
				events = append(events, StreamedEvent{})
				require.NoError(t, json.Unmarshal([]byte(line), &events[len(events)-1]))
			}
		}
		return len(events)
	})
	return events
}
