package bench

import (
	"encoding/json"
	"fmt"
	"io"
	"net/http"
	"slices"
	"sync"
	"testing"
	"time"

	"github.com/stretchr/testify/require"

	"example.com/ncmp/pkg/backoff"
	"example.com/ncmp/pkg/dmi/restapi"
	"example.com/ncmp/test/bench/load"
	"example.com/ncmp/test/stack"
)

// rememberingPlugin answers a read with the device's last write, from memory. The stub's commits would be most of the cost on both sides.
func rememberingPlugin(t testing.TB) (url string) {
	var held sync.Map
	return serveRouters(t, func(router int, body io.Reader) []byte {
		var call restapi.DataRequest
		if json.NewDecoder(body).Decode(&call) == nil && call.Operation == restapi.Update {
			held.Store(router, []byte(call.Data))
			return nil
		}
		data, _ := held.Load(router)
		return data.([]byte)
	})
}

// BenchmarkRollout changes one leaf of 50,000 devices, as a roll-out and as three plain batches. See docs/performance.md.
func BenchmarkRollout(b *testing.B) {
	requireRealServers(b)
	const cell, rounds = "router:cells/cell=1", 3
	s := productWith(b, 10, stack.Options{ConfigManagers: true})
	s.fleet = load.Fleet{Handles: handles, Step: 1, ID: "router-{n}", Reference: "router-{n}", Resource: cell, Expect: `"power-dbm"`}
	routers, reader, power := s.createRouters(b, rememberingPlugin(b), handles), s.reader(b), 30
	next := func() json.RawMessage {
		power++
		return fmt.Appendf(nil, `{"router:cell":[{"id":1,"band":"n78","physical-cell-id":7,"power-dbm":%d}]}`, power)
	}
	batches := func() {
		for _, work := range []load.Work{reader.Batch(handles), reader.Writes(handles, cell, next()), reader.Batch(handles)} {
			_, err := work(b.Context(), 0)
			require.NoError(b, err)
		}
	}
	rollout := func() {
		body := stack.Object{"targetQuery": routers, "operations": []stack.Object{{"operation": "update", "resourceIdentifier": cell, "data": next()}}}
		r := s.Do(b, http.MethodPost, stack.Rollouts, body).Rollout()
		for !r.AtRest() && backoff.Sleep(b.Context(), 100*time.Millisecond) {
			s.Do(b, http.MethodGet, r.Path(), nil).Expect(http.StatusOK).Into(&r)
		}
		require.Equal(b, fmt.Sprintf("completed: %d changed", handles), r.String())
	}
	timed := func(work func()) float64 {
		start := time.Now()
		work()
		return time.Since(start).Seconds()
	}
	_, err := reader.Writes(handles, cell, next())(b.Context(), 0)
	require.NoError(b, err)
	var ratios []float64
	for range rounds {
		before := s.ConfigManagers.CPU()
		plain, rolled := timed(batches), timed(rollout)
		b.Logf("batches %.1f s, roll-out %.1f s; config-manager: CPU %v, peak %.0f MB", plain, rolled, s.ConfigManagers.CPU()-before, s.ConfigManagers.PeakMB())
		ratios = append(ratios, rolled/plain)
	}
	slices.Sort(ratios)
	b.ReportMetric(0, "ns/op")
	b.ReportMetric(median(ratios), "x-batches")
}
