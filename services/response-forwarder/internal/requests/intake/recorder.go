package intake

import (
	"context"
	"errors"
	"sync"
	"sync/atomic"
	"time"

	"example.com/ncmp/pkg/groupcommit"
	"example.com/ncmp/services/response-forwarder/internal/requests/ledger"
	"example.com/ncmp/services/response-forwarder/internal/requests/request"
)

const (
	maxGroup   = 256
	maxWaiting = 16 * maxGroup
	// A request that stores more than this has a transaction to itself, as a bulk request has.
	largeBytes = 256 << 10
)

var errQueueFull = errors.New("too many requests are waiting for the ledger")

// recorder commits requests in groups. Small reads, small writes and large requests have a queue each,
// so that a read waits neither for a large request nor for the ledger's lock on writes.
//
// Counting the open targets reads every running request, so the recorder goes by an
// earlier count. Replicas can together overshoot by what they accept in a second.
type recorder struct {
	ledger               *ledger.Ledger
	reads, writes, large *commitQueue

	mu        sync.Mutex
	admission request.Admission
	counted   time.Time
}

type commitQueue struct {
	*groupcommit.Group[*ledger.Entry]
	waiting atomic.Int64
}

func newRecorder(l *ledger.Ledger, maxOpen int) *recorder {
	r := &recorder{ledger: l, admission: request.Admission{Limit: maxOpen}}
	queue := func(size int) *commitQueue { return &commitQueue{Group: groupcommit.New(size, r.commit)} }
	r.reads, r.writes, r.large = queue(maxGroup), queue(maxGroup), queue(1)
	r.reads.Pause = func(entries []*ledger.Entry, took time.Duration) time.Duration {
		return ledger.PauseAfter(len(entries), took)
	}
	return r
}

// Run records requests until ctx ends.
func (r *recorder) Run(ctx context.Context) {
	var queues sync.WaitGroup
	for _, queue := range []*commitQueue{r.reads, r.writes, r.large} {
		queues.Go(func() { queue.Run(ctx) })
	}
	queues.Wait()
}

func (r *recorder) record(ctx context.Context, entry *ledger.Entry) error {
	queue := r.reads
	if entry.Request.IsBulk() || entry.StoredBytes() > largeBytes {
		queue = r.large
	} else if entry.Request.Writes() {
		queue = r.writes
	}
	defer queue.waiting.Add(-1)
	if queue.waiting.Add(1) > maxWaiting {
		return errQueueFull
	}
	if err := queue.Do(ctx, entry); err != nil {
		return err
	}
	return entry.Refusal
}

func (r *recorder) commit(ctx context.Context, entries []*ledger.Entry) error {
	wanted := 0
	for _, entry := range entries {
		wanted += entry.Request.Expected
	}
	if err := r.recount(ctx, wanted); err != nil {
		return err
	}
	return r.ledger.Accept(ctx, entries, func(next *request.Request) bool {
		r.mu.Lock()
		defer r.mu.Unlock()
		return r.admission.Admit(next.Owner, next.Expected, next.Accepted)
	})
}

// recount comes sooner when the old count might refuse somebody. It holds no lock while it waits for the database.
func (r *recorder) recount(ctx context.Context, wanted int) error {
	r.mu.Lock()
	age, a := time.Since(r.counted), r.admission
	r.mu.Unlock()
	if age < 50*time.Millisecond || age < time.Second && a.ReservedSince.IsZero() && a.Open.Total+wanted <= a.Limit/2 {
		return nil
	}
	open, err := r.ledger.OpenTargets(ctx, a.ReservedSince)
	if err != nil {
		return err
	}
	r.mu.Lock()
	defer r.mu.Unlock()
	if r.admission.ReservedSince != a.ReservedSince {
		open.Overtook = r.admission.Open.Overtook
	}
	r.admission.Open, r.counted = open, time.Now()
	return nil
}
