package stack

import (
	"bytes"
	"fmt"
	"io"
	"net/http"
	"net/http/httptest"
	"os"
	"slices"
	"strconv"
	"strings"
	"sync/atomic"
	"testing"
	"time"

	"github.com/stretchr/testify/assert"

	"example.com/ncmp/pkg/backoff"
)

// Load tests are scaled down by a small memory budget. With NCMP_TEST_FULL_SIZE=1
// they run at full size with default settings, and one at a time.
const (
	// ScaledBudgetMB is the budget of a scaled-down test.
	ScaledBudgetMB = 16
	// fullSizeMaxMB is the resident memory that no service may pass.
	fullSizeMaxMB = 700
)

// FullSize tells whether load tests run at full size.
func FullSize() bool {
	return os.Getenv("NCMP_TEST_FULL_SIZE") == "1"
}

// Scale chooses a value by FullSize.
func Scale[T any](full, scaled T) T {
	if FullSize() {
		return full
	}
	return scaled
}

// StartForLoad is Start for a load test.
func StartForLoad(t *testing.T, options Options) *Stack {
	if !FullSize() {
		t.Parallel()
		options.Env = append([]string{fmt.Sprintf("NCMP_MEMORY_BUDGET=%dMB", ScaledBudgetMB)}, options.Env...)
	}
	options.OneReplica = os.Getenv("NCMP_TEST_ONE_REPLICA") == "1"
	return Start(t, options)
}

// WatchMemory returns a check of the peak resident memory of each process from now on. At full
// size the peak must stay under 700 MB. Scaled down, it may grow by scaledGrowthMB.
func (r Replicas) WatchMemory(t testing.TB, scaledGrowthMB float64) (check func()) {
	r.ResetPeaks()
	before := make([]float64, len(r))
	for i, p := range r {
		before[i] = p.PeakResidentMB()
	}
	return func() {
		t.Helper()
		for i, p := range r {
			peak := p.PeakResidentMB()
			t.Logf("%s: peak %.0f MB, from %.0f MB", p.binary, peak, before[i])
			if raceFlag() == "" { // the race detector multiplies the heap
				assert.Less(t, peak, Scale(fullSizeMaxMB, before[i]+scaledGrowthMB), "the peak of %s, in MB", p.binary)
			}
		}
	}
}

// Neighbour times a neighbour's work alone, and returns what runs it again beside a load.
// At full size that may take three times as long, plus a second. A scaled-down test shares its
// machine, so times are only logged: let its load last until the neighbour is done.
func Neighbour(t testing.TB, work func()) (beside func()) {
	timed := func() time.Duration {
		start := time.Now()
		work()
		return time.Since(start)
	}
	work() // opens connections and fills caches
	alone := timed()
	var loaded []time.Duration
	t.Cleanup(func() {
		if len(loaded) == 0 {
			return
		}
		slices.Sort(loaded)
		median, worst := loaded[len(loaded)/2], loaded[len(loaded)-1]
		t.Logf("the neighbour took %s alone; %d times beside the load: median %s, worst %s",
			alone.Round(time.Millisecond), len(loaded), median.Round(time.Millisecond), worst.Round(time.Millisecond))
		if FullSize() {
			assert.LessOrEqual(t, worst, 3*alone+time.Second)
		}
	})
	return func() { loaded = append(loaded, timed()) }
}

// Answer is how a LoadPlugin answers a read or a write. Its String is the resource to ask for.
type Answer struct {
	// Bytes is the size of the JSON body, which differs from device to device.
	Bytes int
	// Delay passes before the first byte, and Trickle between that and the last.
	Delay, Trickle time.Duration
	// Silent holds the whole answer back until Release, and Stall its last bytes.
	Silent, Stall bool
	// Length sends a Content-Length.
	Length bool
}

const answerFormat = "load:%d:%d:%d:%t:%t:%t"

func (a Answer) String() string {
	return fmt.Sprintf(answerFormat, a.Bytes, a.Delay, a.Trickle, a.Silent, a.Stall, a.Length)
}

// LoadPlugin is a REST plugin that answers plain calls only, each as its resource says: see Answer.
// It keeps no answer in memory.
type LoadPlugin struct {
	URL string
	// Needs is a text without which a call's body is refused. Set it before the first call.
	Needs string
	// HoldsBatches delays the refusal of batch calls until Release. Set it before the first call.
	HoldsBatches bool
	// Arrived counts the calls to devices, and Active those that have not ended.
	Arrived, Active atomic.Int64

	released chan struct{}
}

// NewLoadPlugin serves on loopback until the test ends.
func NewLoadPlugin(t testing.TB) *LoadPlugin {
	p := &LoadPlugin{released: make(chan struct{})}
	server := httptest.NewServer(http.HandlerFunc(p.serve))
	t.Cleanup(func() {
		_ = server.Listener.Close()
		server.CloseClientConnections()
		server.Close()
	})
	p.URL = server.URL
	return p
}

// Release lets silent and stalled answers go on, now and from now on.
func (p *LoadPlugin) Release() {
	close(p.released)
}

// AwaitActive waits until at least count calls are open.
func (p *LoadPlugin) AwaitActive(t testing.TB, count int) {
	t.Helper()
	awaitCount(t, count, "open calls to the plugin", func() int { return int(p.Active.Load()) })
}

func (p *LoadPlugin) serve(w http.ResponseWriter, r *http.Request) {
	body, _ := io.ReadAll(r.Body)
	w.Header().Set("Content-Type", "application/json")
	switch {
	case strings.HasPrefix(r.URL.Path, "/actuator/"):
		_, _ = io.WriteString(w, `{"status":"UP"}`)
		return
	case r.URL.Query().Has("topic") || !strings.Contains(r.URL.Path, "/data/ds/"):
		p.holdBack(r, p.HoldsBatches && r.URL.Path == "/dmi/v1/data")
		w.WriteHeader(http.StatusNotImplemented)
		return
	case !bytes.Contains(body, []byte(p.Needs)):
		w.WriteHeader(http.StatusBadRequest)
		return
	}
	p.Arrived.Add(1)
	p.Active.Add(1)
	defer p.Active.Add(-1)
	var a Answer // any other resource gets a small answer at once
	_, _ = fmt.Sscanf(r.URL.Query().Get("resourceIdentifier"), answerFormat, &a.Bytes, &a.Delay, &a.Trickle, &a.Silent, &a.Stall, &a.Length)
	backoff.Sleep(r.Context(), a.Delay)
	p.holdBack(r, a.Silent)

	head, tail := `{"device":"`+strings.Split(r.URL.EscapedPath(), "/")[4]+`","padding":"`, `"}`
	padding := max(0, a.Bytes-len(head)-len(tail))
	if a.Length {
		w.Header().Set("Content-Length", strconv.Itoa(len(head)+padding+len(tail)))
	}
	_, _ = io.WriteString(w, head)
	piece := []byte(strings.Repeat("x", min(padding, 64<<10)))
	for sent, start := 0, time.Now(); sent < padding && r.Context().Err() == nil; sent += len(piece) {
		_, _ = w.Write(piece[:min(len(piece), padding-sent)])
		if a.Trickle > 0 {
			backoff.Sleep(r.Context(), time.Until(start.Add(time.Duration(float64(a.Trickle)*float64(sent)/float64(padding)))))
		}
	}
	if a.Stall {
		_ = http.NewResponseController(w).Flush()
	}
	p.holdBack(r, a.Stall)
	_, _ = io.WriteString(w, tail)
}

func (p *LoadPlugin) holdBack(r *http.Request, wanted bool) {
	if wanted {
		select {
		case <-p.released:
		case <-r.Context().Done():
		}
	}
}
