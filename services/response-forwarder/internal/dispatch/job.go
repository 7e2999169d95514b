package dispatch

import (
	"context"
	"net/http"
	"sync/atomic"
	"time"

	"github.com/rs/zerolog"
	"golang.org/x/sync/errgroup"
	"golang.org/x/sync/semaphore"

	"example.com/ncmp/pkg/backoff"
	"example.com/ncmp/pkg/dmi"
	"example.com/ncmp/pkg/events"
	dmiv1 "example.com/ncmp/proto/dmi/v1"
	"example.com/ncmp/services/response-forwarder/internal/ledger"
	"example.com/ncmp/services/response-forwarder/internal/results"
)

const (
	// attempts is how often a read is tried on a plugin that cannot be reached.
	attempts = 4
	// settleWithin is when results that the forwarder published itself count as lost.
	settleWithin = 30 * time.Second
)

// pools bound the calls to one plugin. A batch's reads have a pool of their
// own, so that its silent devices never keep another request from starting.
type pools struct {
	starts, batchReads *semaphore.Weighted
	users              atomic.Int64
}

func newPools(maxCalls int) *pools {
	return &pools{starts: semaphore.NewWeighted(int64(maxCalls)), batchReads: semaphore.NewWeighted(int64(maxCalls))}
}

// A job sends one chunk.
type job struct {
	ledger.Work
	*Dispatcher
	pools  *pools
	client dmi.Client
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
	inTime, cancel := context.WithDeadline(ctx, j.Request.Deadline)
	defer cancel()
	if !j.settings.wantsPlainCalls(j.Plugin) {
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
	if j.pools.starts.Acquire(inTime, 1) != nil {
		due, err = published(j.expire(ctx, j.Open))
		return due, true, err
	}
	defer j.pools.starts.Release(1)

	var sent time.Time
	answer, failure := retry(inTime, func() (dmi.Answer, error) {
		sent = time.Now()
		if j.Request.Single {
			return j.client.StartRead(inTime, &dmiv1.StartReadRequest{RequestId: j.Request.ID, Topic: j.Request.Topic, Read: j.read(0)})
		}
		return dmi.Answer{}, j.client.StartBatch(inTime, j.batch())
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
	var calls errgroup.Group
	var unreachable atomic.Pointer[dmi.Error]
	next := 0
	for ; next < len(j.Open) && pool.Acquire(inTime, 1) == nil; next++ {
		if unreachable.Load() != nil {
			pool.Release(1)
			break
		}
		read, position := j.read(next), j.Open[next]
		calls.Go(func() error {
			// The slot is held until the answer has left memory.
			defer pool.Release(1)
			answer, failure := retry(inTime, func() (dmi.Answer, error) { return j.client.Read(inTime, read) })
			if failure == nil {
				return j.publisher.Data(ctx, j.Request, position, answer)
			}
			if failure.Kind == dmi.Unreachable && inTime.Err() == nil {
				unreachable.Store(failure)
			}
			return j.fail(ctx, []int{position}, failure)
		})
	}
	calls.Go(func() error {
		if failure := unreachable.Load(); failure != nil {
			return j.fail(ctx, j.Open[next:], failure)
		}
		return j.expire(ctx, j.Open[next:])
	})
	return calls.Wait()
}

// expire ends the targets whose turn did not come in time.
func (j *job) expire(ctx context.Context, positions []int) error {
	if ctx.Err() != nil {
		return ctx.Err() // cut short by our shutdown, not by their deadline
	}
	return j.publisher.Fail(ctx, j.Request, positions, results.Verdict(events.Expired))
}

func (j *job) fail(ctx context.Context, positions []int, failure *dmi.Error) error {
	if ctx.Err() != nil {
		return ctx.Err() // our own shutdown is not the plugin's failure
	}
	level := zerolog.WarnLevel
	if len(positions) <= 1 && !j.Request.Single {
		level = zerolog.DebugLevel // one of up to 100,000
	}
	zerolog.Ctx(ctx).WithLevel(level).Err(failure).Str("plugin", j.Plugin).Int("targets", len(positions)).Msg("plugin call failed")
	return j.publisher.Fail(ctx, j.Request, positions, results.FailureOf(failure))
}

// retry repeats a read a few times while the connection is at fault.
func retry(ctx context.Context, call func() (dmi.Answer, error)) (dmi.Answer, *dmi.Error) {
	pace := backoff.Policy{Min: 150 * time.Millisecond, Max: time.Second}
	for attempt := 1; ; attempt++ {
		answer, err := call()
		if err == nil {
			return answer, nil
		}
		failure := dmi.AsError(err)
		if failure.Kind != dmi.Unreachable && failure.Kind != dmi.Interrupted || attempt == attempts || !pace.Wait(ctx, attempt) {
			return dmi.Answer{}, failure
		}
	}
}

// read is the call for the i-th open target.
func (j *job) read(i int) *dmiv1.ReadRequest {
	operation := j.Request.Operations[j.Request.Targets[j.Open[i]].Operation]
	return &dmiv1.ReadRequest{Handle: j.Handles[i], Resource: operation.Resource(), Accept: j.Request.Accept}
}

func (j *job) batch() *dmiv1.StartBatchRequest {
	r := j.Request
	batch := &dmiv1.StartBatchRequest{RequestId: r.ID, Topic: r.Topic, Accept: r.Accept}
	var current *dmiv1.BatchRead
	for i, position := range j.Open {
		if operation := r.Operations[r.Targets[position].Operation]; current == nil || current.GetOperationId() != operation.WireID {
			current = &dmiv1.BatchRead{OperationId: operation.WireID, Resource: operation.Resource()}
			batch.Reads = append(batch.Reads, current)
		}
		current.Handles = append(current.Handles, j.Handles[i])
	}
	return batch
}
