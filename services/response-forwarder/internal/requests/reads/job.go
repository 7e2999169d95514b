package reads

import (
	"context"
	"errors"
	"net/http"
	"sync/atomic"
	"time"

	"golang.org/x/sync/errgroup"
	"golang.org/x/sync/semaphore"

	"example.com/ncmp/pkg/dmi"
	"example.com/ncmp/pkg/events"
	dmiv1 "example.com/ncmp/proto/dmi/v1"
	"example.com/ncmp/services/response-forwarder/internal/requests/calls"
	"example.com/ncmp/services/response-forwarder/internal/requests/ledger"
	"example.com/ncmp/services/response-forwarder/internal/requests/request"
)

const (
	// settleWithin is when results that the forwarder published itself count as lost.
	settleWithin = 30 * time.Second
	// largeAnswers is how many answers of over 1 MiB one plugin may have in memory.
	largeAnswers = 4
)

// pools bound the calls to one plugin. A batch's reads have a pool of their
// own, so that its silent devices never keep another request from starting.
type pools struct {
	starts, batchReads, large *semaphore.Weighted
	users                     atomic.Int64
}

func newPools(maxCalls int) *pools {
	return &pools{starts: semaphore.NewWeighted(int64(maxCalls)), batchReads: semaphore.NewWeighted(int64(maxCalls)), large: semaphore.NewWeighted(largeAnswers)}
}

// A slot is a place in a pool that a call may come to need.
type slot struct {
	pool *semaphore.Weighted
	held bool
}

func (s *slot) acquire(ctx context.Context) (err error) {
	if !s.held {
		err = s.pool.Acquire(ctx, 1)
		s.held = err == nil
	}
	return err
}

func (s *slot) release() {
	if s.held {
		s.pool.Release(1)
	}
}

// A job sends one chunk.
type job struct {
	ledger.Work
	*Dispatcher
	pools  *pools
	client dmi.Client
	// wanted ends with the request's deadline or cancellation. No call starts after that.
	wanted context.Context
}

// run returns the time by which the chunk's results must be on the result topic.
func (j *job) run(ctx context.Context) (due time.Time, err error) {
	if !time.Now().Before(j.Request.Deadline) {
		// Taken over too late. Its last owner may have sent it, so it is not reported as unsent.
		return j.Request.Deadline, nil
	}
	if j.client, err = j.plugins.At(j.Plugin); err != nil {
		return published(j.fail(ctx, j.Open, dmi.AsError(err)))
	}
	ctx = j.plugins.WithSealedToken(ctx, j.Request.SealedToken, j.Request.ID)
	inTime, cancel := context.WithDeadline(ctx, j.Request.Deadline)
	defer cancel()
	wanted, done := j.running.add(inTime, j)
	defer done()
	j.wanted = wanted
	if !j.Refetch && !j.settings.WantsPlainCalls(j.Plugin) {
		if due, supported, err := j.startAsync(ctx, inTime); supported {
			return due, err
		}
	}
	return published(j.readEach(ctx, inTime))
}

func published(err error) (due time.Time, _ error) {
	return time.Now().Add(settleWithin), err
}

// startAsync asks the plugin to publish the results itself.
func (j *job) startAsync(ctx, inTime context.Context) (due time.Time, supported bool, err error) {
	if j.pools.starts.Acquire(j.wanted, 1) != nil {
		due, err = published(j.expire(ctx, j.Open))
		return due, true, err
	}
	defer j.pools.starts.Release(1)

	var sent time.Time
	answer, failure := retry(inTime, func() (dmi.Answer, error) {
		sent = time.Now()
		if j.Request.Single {
			read := j.Request.ReadCall(j.Open[0], j.Handles[0])
			return j.client.StartRead(inTime, &dmiv1.StartReadRequest{RequestId: j.Request.ID, Topic: j.Request.PluginsTopic(), Read: read})
		}
		return dmi.Answer{}, j.client.StartBatch(inTime, j.Request.BatchCall(j.Open, j.Handles))
	})
	switch {
	case failure == nil && answer.Status != 0:
		due, err = published(j.publisher.Data(ctx, j.Request, j.Open[0], answer))
	case failure == nil, failure.Kind == dmi.TimedOut:
		// A plugin that never answered the call may have published results all the same.
		due = sent.Add(j.calls.Timeout)
		if j.Request.Deadline.Before(due) {
			due = j.Request.Deadline
		}
	case j.lacksSupport(failure):
		return time.Time{}, false, nil
	default:
		due, err = published(j.fail(ctx, j.Open, failure))
	}
	return due, true, err
}

// lacksSupport is never remembered: asking costs one call per chunk, and a 500 may be passing.
func (j *job) lacksSupport(failure *dmi.Error) bool {
	switch failure.Status {
	case http.StatusMethodNotAllowed, http.StatusNotImplemented:
		return true
	case http.StatusNotFound, http.StatusInternalServerError:
		return !j.Request.Single // for a single read, these speak of the device
	default:
		return false
	}
}

// readEach fetches the results by plain calls. Each has the whole plugin
// timeout from its own start, however long it waited for its turn.
func (j *job) readEach(ctx, inTime context.Context) error {
	pool := j.pools.batchReads
	if j.Request.Single {
		pool = j.pools.starts
	}
	var group errgroup.Group
	var unreachable atomic.Pointer[dmi.Error]
	next := 0
	for ; next < len(j.Open) && pool.Acquire(j.wanted, 1) == nil; next++ {
		if unreachable.Load() != nil {
			pool.Release(1)
			break
		}
		position := j.Open[next]
		read := j.Request.ReadCall(position, j.Handles[next])
		group.Go(func() error {
			// The slots are held until the answer has left memory.
			defer pool.Release(1)
			large := &slot{pool: j.pools.large}
			defer large.release()
			answer, failure := retry(inTime, func() (dmi.Answer, error) { return j.client.ReadInPieces(inTime, read, large.acquire) })
			if failure == nil {
				return j.publisher.Data(ctx, j.Request, position, answer)
			}
			if failure.Kind == dmi.Unreachable && inTime.Err() == nil {
				unreachable.Store(failure)
			}
			return j.fail(ctx, []int{position}, failure)
		})
	}
	group.Go(func() error {
		if failure := unreachable.Load(); failure != nil {
			return j.fail(ctx, j.Open[next:], failure)
		}
		return j.expire(ctx, j.Open[next:])
	})
	return group.Wait()
}

// expire ends the targets whose turn did not come while they were wanted.
func (j *job) expire(ctx context.Context, positions []int) error {
	if ctx.Err() != nil {
		return ctx.Err() // cut short by our shutdown, not by their deadline
	}
	verdict := events.Expired
	if errors.Is(context.Cause(j.wanted), errCancelled) {
		verdict = events.Cancelled
	}
	return j.publisher.Fail(ctx, j.Request, positions, request.Verdict(verdict))
}

func (j *job) fail(ctx context.Context, positions []int, failure *dmi.Error) error {
	if ctx.Err() != nil {
		return ctx.Err() // our own shutdown is not the plugin's failure
	}
	calls.LogFailure(ctx, j.Request, len(positions)).Err(failure).Str("plugin", j.Plugin).Int("targets", len(positions)).Msg("plugin call failed")
	return j.publisher.Fail(ctx, j.Request, positions, request.ReadFailure(failure))
}

// retry repeats a read a few times while the connection is at fault.
func retry(ctx context.Context, call func() (dmi.Answer, error)) (dmi.Answer, *dmi.Error) {
	for attempt := 1; ; attempt++ {
		answer, err := call()
		if err == nil {
			return answer, nil
		}
		failure := dmi.AsError(err)
		if failure.Kind != dmi.Unreachable && failure.Kind != dmi.Interrupted || !calls.WaitToRetry(ctx, attempt) {
			return dmi.Answer{}, failure
		}
	}
}
