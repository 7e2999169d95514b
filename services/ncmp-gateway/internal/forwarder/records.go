package forwarder

import (
	"context"
	"slices"
	"sync"
	"sync/atomic"
	"time"

	"github.com/prometheus/client_golang/prometheus"
	"github.com/prometheus/client_golang/prometheus/promauto"
	"github.com/rs/zerolog"
	"google.golang.org/protobuf/proto"

	"example.com/ncmp/internal/problem"
	"example.com/ncmp/pkg/backoff"
	"example.com/ncmp/pkg/service"
	ncmpv1 "example.com/ncmp/proto/ncmp/v1"
)

const (
	// maxQueuedBytes holds about 50,000 records.
	maxQueuedBytes    = 16 << 20
	maxRecordsPerCall = 1000
	flushTimeout      = time.Second
)

// Records takes the records of synchronous writes to the ledger. They wait in
// memory, since such a write must work while the forwarder is down.
type Records struct {
	client *Client
	lost   prometheus.Counter
	added  service.Signal

	mu    sync.Mutex
	queue []*ncmpv1.SynchronousWrite
	bytes int
	// sent counts the records that have left the queue.
	sent int
	// failing says that the last call to the forwarder has failed.
	failing atomic.Bool
}

// NewRecords returns Records that are sent while Run is running.
func NewRecords(client *Client, metrics promauto.Factory) *Records {
	return &Records{client: client, added: service.NewSignal(), lost: metrics.NewCounter(prometheus.CounterOpts{
		Name: "ncmp_write_records_lost_total", Help: "Synchronous writes whose record did not reach the ledger.",
	})}
}

// Add never waits.
func (r *Records) Add(ctx context.Context, write *ncmpv1.SynchronousWrite) {
	r.mu.Lock()
	defer r.mu.Unlock()
	if r.bytes > maxQueuedBytes {
		r.lost.Inc()
		zerolog.Ctx(ctx).Error().Msg("too many records are waiting for the forwarder; this write is only in the audit log")
		return
	}
	r.queue, r.bytes = append(r.queue, write), r.bytes+proto.Size(write)
	r.added.Wake()
}

// Flush waits a moment for the records that were added before it to reach the ledger, unless the forwarder is known to be down.
func (r *Records) Flush(ctx context.Context) {
	progress := func() (sent, added int) {
		r.mu.Lock()
		defer r.mu.Unlock()
		return r.sent, r.sent + len(r.queue)
	}
	ctx, cancel := context.WithTimeout(ctx, flushTimeout)
	defer cancel()
	for sent, added := progress(); sent < added && !r.failing.Load() && backoff.Sleep(ctx, 2*time.Millisecond); {
		sent, _ = progress()
	}
}

// Run sends records until ctx ends, and then tries the rest once more.
func (r *Records) Run(ctx context.Context) {
	service.Loop(ctx, time.Second, r.added, r.send)
	last, cancel := context.WithTimeout(context.WithoutCancel(ctx), outageTimeout)
	defer cancel()
	if err := r.send(last); err != nil {
		zerolog.Ctx(ctx).Error().Err(err).Int("writes", len(r.queue)).Msg("cannot record the last writes; they are only in the audit log")
	}
}

func (r *Records) send(ctx context.Context) error {
	for {
		r.mu.Lock()
		writes := slices.Clone(r.queue[:min(len(r.queue), maxRecordsPerCall)])
		r.mu.Unlock()
		if len(writes) == 0 {
			return nil
		}
		_, err := Ask(ctx, r.client.RecordWrites, &ncmpv1.RecordWritesRequest{Writes: writes})
		if r.failing.Store(err != nil); err != nil && problem.IsTemporary(err) {
			return err
		} else if err != nil {
			r.lost.Add(float64(len(writes)))
			zerolog.Ctx(ctx).Error().Err(err).Int("writes", len(writes)).Msg("the forwarder has refused records")
		}
		r.mu.Lock()
		r.queue, r.sent = slices.Delete(r.queue, 0, len(writes)), r.sent+len(writes)
		for _, write := range writes {
			r.bytes -= proto.Size(write)
		}
		r.mu.Unlock()
	}
}
