package bench

import (
	"bytes"
	"context"
	"io"
	"net/http"
	"net/http/httptest"
	"strings"
	"sync/atomic"
	"testing"

	"github.com/stretchr/testify/require"

	"example.com/ncmp/test/bench/load"
	"example.com/ncmp/test/stack"
)

var note = strings.Repeat("x", 1000)

// countingPlugin answers at once. The stub commits each write to its disk, which would
// be most of the cost on both sides, and bring their ratio near to 1.
func countingPlugin(t testing.TB) (url string, writes *atomic.Int64) {
	writes = new(atomic.Int64)
	server := httptest.NewServer(http.HandlerFunc(func(w http.ResponseWriter, r *http.Request) {
		if body, _ := io.ReadAll(r.Body); bytes.Contains(body, []byte(note)) {
			writes.Add(1)
		} else {
			_, _ = io.WriteString(w, `{"status":"UP"}`)
		}
	}))
	t.Cleanup(server.Close)
	return server.URL, writes
}

func (s side) writes(t testing.TB, size int) load.Work {
	s.fleet = load.Fleet{Handles: handles, Step: 1, ID: "written-{n}", Reference: "written-{n}"}
	return s.reader(t).Writes(size, "note", []byte(`{"note":"`+note+`"}`))
}

func BenchmarkBatchWrites(b *testing.B) {
	requireRealServers(b)
	const size, atOnce = 5000, 2
	plugin, arrived := countingPlugin(b)
	ours, theirs := product(b, 10), baseline(b, 10, "NCMP_STUB_URLS="+plugin+","+plugin)
	released := lastRelease(b, 10)
	for _, s := range []side{ours, released} {
		s.CreateReady(b, plugin, stack.IDs("written", handles)...)
	}

	var counted atomic.Int64
	contender := func(s side) *contender {
		work := s.writes(b, size)
		return s.saturated(b, func(ctx context.Context, turn int) (int, error) {
			counted.Add(size)
			return work(ctx, turn)
		}, atOnce)
	}
	compare(b, throughput, contender(ours), contender(theirs), contender(released))
	require.Equal(b, counted.Load(), arrived.Load(), "each write that is counted reaches the plugin once")
}
