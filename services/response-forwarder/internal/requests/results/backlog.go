package results

import (
	"context"
	"slices"
	"sync"
	"time"

	"github.com/prometheus/client_golang/prometheus/promauto"

	"example.com/ncmp/internal/budget"
	"example.com/ncmp/pkg/backoff"
	"example.com/ncmp/pkg/service"
	"example.com/ncmp/services/response-forwarder/internal/requests/request"
)

const (
	// backlogBytes takes a fraction of a second to settle.
	backlogBytes = 16 << 20
	// Smaller answers cost more by their number than by their size, which budget.Backpressure sees to.
	uncountedAnswerBytes = 4 << 10
	// backlogTimeout keeps a partition that is stuck from stopping the answers that would go to the others.
	backlogTimeout  = time.Second
	backlogInterval = 10 * time.Millisecond
)

// Backlog bounds the bytes of the answers that this replica has published and that are not yet settled.
// Publishing is the quicker of the two, and other requests' results queue behind the difference.
// It asks the ledger, since any replica may be the one that settles.
type Backlog struct {
	pool     *budget.Pool
	states   ChunkReader
	occupied service.Signal

	mu      sync.Mutex
	answers []unsettled
}

// ChunkReader is Ledger.States.
type ChunkReader func(context.Context, request.ChunkKeys) (*request.ChunkStates, error)

type unsettled struct {
	request  *request.Request
	position int
	grant    *budget.Grant
	added    time.Time
}

// NewBacklog returns an empty Backlog.
func NewBacklog(states ChunkReader, metrics promauto.Factory) *Backlog {
	pool := budget.NewPool(backlogBytes)
	pool.Measure(metrics, "unsettled")
	return &Backlog{pool: pool, states: states, occupied: service.NewSignal()}
}

// add waits until an answer may be published, and fails only with ctx.
func (b *Backlog) add(ctx context.Context, r *request.Request, position, bytes int) error {
	if bytes <= uncountedAnswerBytes {
		return nil
	}
	grant, err := b.pool.Acquire(ctx, r.Claimant(), int64(bytes))
	if err != nil {
		return err
	}
	b.mu.Lock()
	defer b.mu.Unlock()
	b.answers = append(b.answers, unsettled{r, position, grant, time.Now()})
	b.occupied.Wake()
	return nil
}

// Run makes room as answers are settled, until ctx ends.
func (b *Backlog) Run(ctx context.Context) {
	service.Loop(ctx, time.Hour, b.occupied, func(ctx context.Context) error {
		if backoff.Sleep(ctx, backlogInterval) && b.release(ctx) > 0 {
			b.occupied.Wake()
		}
		return nil
	})
}

func (b *Backlog) release(ctx context.Context) (left int) {
	b.mu.Lock()
	answers := b.answers
	b.answers = nil
	b.mu.Unlock()

	isSettled := b.lookUp(ctx, answers)
	answers = slices.DeleteFunc(answers, func(a unsettled) bool {
		done := isSettled(a) || time.Since(a.added) >= backlogTimeout
		if done {
			a.grant.Release()
		}
		return done
	})

	b.mu.Lock()
	defer b.mu.Unlock()
	b.answers = append(answers, b.answers...)
	return len(b.answers)
}

// lookUp spares the database while there is plenty of room. If it cannot be read, nothing is being settled either.
func (b *Backlog) lookUp(ctx context.Context, answers []unsettled) (isSettled func(unsettled) bool) {
	none := func(unsettled) bool { return false }
	if stats := b.pool.Stats(); stats.Waiting == 0 && stats.Used < stats.Capacity/4 {
		return none
	}
	keys := request.ChunkKeys{}
	for _, a := range answers {
		keys[a.request.Key(a.position)] = true
	}
	ctx, cancel := context.WithTimeout(ctx, backlogTimeout)
	defer cancel()
	states, err := b.states(ctx, keys)
	if err != nil {
		return none
	}
	return func(a unsettled) bool {
		outcome := states.Outcome(a.request, a.position)
		return outcome == nil || outcome.Delivery != request.Open
	}
}
