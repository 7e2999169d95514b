package reads

import (
	"context"
	"errors"
	"net/http"
	"time"

	"example.com/ncmp/internal/budget"
	"example.com/ncmp/internal/calls"
	"example.com/ncmp/pkg/dmi"
	"example.com/ncmp/pkg/events"
	dmiv1 "example.com/ncmp/proto/dmi/v1"
	"example.com/ncmp/services/response-forwarder/internal/requests/ledger"
	"example.com/ncmp/services/response-forwarder/internal/requests/request"
)

// settleWithin is when results that the forwarder published itself count as lost.
const settleWithin = 30 * time.Second

// A job sends one chunk.
type job struct {
	ledger.Work
	*Config
	limits     *calls.Limits
	processors *budget.Processors
	client     dmi.Client
	// wanted ends with the request's deadline or cancellation. No call starts after that.
	wanted context.Context
}

// run returns the time by which the chunk's results must be on the result topic.
func (j *job) run(ctx context.Context, running *running) (due time.Time, err error) {
	if !time.Now().Before(j.Request.Deadline) {
		// Taken over too late. Its last owner may have sent it, so it is not reported as unsent.
		return j.Request.Deadline, nil
	}
	if j.Cancelled {
		return published(j.Publisher.Fail(ctx, j.Request, j.Open, request.Verdict(events.Cancelled)))
	}
	if j.client, err = j.Plugins.At(j.Plugin); err != nil {
		return published(j.fail(ctx, j.Open, dmi.AsError(err)))
	}
	ctx = j.Plugins.WithSealedToken(ctx, j.Request.SealedToken, j.Request.ID)
	inTime, cancel := context.WithDeadline(ctx, j.Request.Deadline)
	defer cancel()
	wanted, done := running.add(inTime, j)
	defer done()
	j.wanted = wanted
	if !j.Refetch && !j.Settings.WantsPlainCalls(j.Plugin) {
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
	// A plugin answers this call without asking a device, so the limit need not adapt.
	call, err := j.limits.Fixed.Acquire(j.wanted, j.Request.Claimant(), 1)
	if err != nil {
		due, err = published(j.expire(ctx, j.Open))
		return due, true, err
	}
	defer call.Release()
	buffer, err := j.newCallBuffer(j.Handles)
	if err != nil {
		due, err = published(j.expire(ctx, j.Open))
		return due, true, err
	}
	defer buffer.Release()

	var sent time.Time
	answer, failure := retry(inTime, func() (dmi.Answer, error) {
		sent = time.Now()
		if j.Request.Single {
			read := j.Request.ReadCall(j.Open[0], j.Handles[0])
			start := &dmiv1.StartReadRequest{RequestId: j.Request.ID, Topic: j.Request.PluginsTopic(), Read: read}
			return j.client.StartRead(dmi.WithReceiver(inTime, buffer), start)
		}
		return dmi.Answer{}, j.client.StartBatch(inTime, j.Request.BatchCall(j.Open, j.Handles))
	})
	switch {
	case failure == nil && answer.Status != 0:
		due, err = published(j.Publisher.Data(ctx, j.Request, j.Open[0], answer))
	case failure == nil, failure.Kind == dmi.TimedOut:
		// A plugin that never answered the call may have published results all the same.
		due = sent.Add(j.Calls.Timeout)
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

// newCallBuffer waits for the memory for a call about some handles. An answer then takes its place.
func (j *job) newCallBuffer(handles []*dmiv1.Handle) (*budget.Buffer, error) {
	buffer := j.Request.NewAnswerBuffer(j.Memory)
	return buffer, buffer.Grow(j.wanted, request.CallBytes(handles), time.Until(j.Request.Deadline))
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

// expire ends the targets whose turn did not come while they were wanted.
func (j *job) expire(ctx context.Context, positions []int) error {
	if ctx.Err() != nil {
		return ctx.Err() // cut short by our shutdown, not by their deadline
	}
	verdict := events.Expired
	if errors.Is(context.Cause(j.wanted), errCancelled) {
		verdict = events.Cancelled
	}
	return j.Publisher.Fail(ctx, j.Request, positions, request.Verdict(verdict))
}

func (j *job) fail(ctx context.Context, positions []int, failure *dmi.Error) error {
	if ctx.Err() != nil {
		return ctx.Err() // our own shutdown is not the plugin's failure
	}
	j.Request.LogFailure(ctx, len(positions)).Err(failure).Str("plugin", j.Plugin).Int("targets", len(positions)).Msg("plugin call failed")
	return j.Publisher.Fail(ctx, j.Request, positions, request.ReadFailure(failure))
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
