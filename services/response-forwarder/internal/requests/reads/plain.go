package reads

import (
	"context"
	"io"
	"sync/atomic"
	"time"

	"golang.org/x/sync/errgroup"

	"example.com/ncmp/internal/budget"
	"example.com/ncmp/internal/calls"
	"example.com/ncmp/pkg/dmi"
)

// readEach fetches the results by plain calls. Each has the whole plugin
// timeout from its own start, however long it waited for its turn.
func (j *job) readEach(ctx, inTime context.Context) error {
	limiter := j.limits.Adaptive[calls.BatchReads()]
	if j.Request.Single {
		limiter = j.limits.Adaptive[calls.SingleReads()]
	}
	var group errgroup.Group
	var unreachable atomic.Pointer[dmi.Error]
	next := 0
	for ; next < len(j.Open); next++ {
		slot, err := limiter.Acquire(j.wanted, j.Request.Claimant())
		if err != nil {
			break
		}
		if j.Request.IsBulk() {
			j.Backpressure.Wait(j.wanted)
			j.processors.Yield(j.wanted)
		}
		if unreachable.Load() != nil || j.wanted.Err() != nil {
			slot.Release(time.Now())
			break
		}
		index := next
		group.Go(func() error {
			// The slot is held until the answer is published, which bounds the answers that wait.
			defer func() { slot.Release(time.Now()) }()
			buffer, err := j.newCallBuffer(j.Handles[index : index+1])
			if err != nil {
				return j.expire(ctx, j.Open[index:index+1])
			}
			defer buffer.Release()
			answer, failure := j.read(inTime, index, slot, buffer)
			if failure == nil {
				return j.Publisher.Data(ctx, j.Request, j.Open[index], answer)
			}
			if failure.Kind == dmi.Unreachable && inTime.Err() == nil {
				unreachable.Store(failure)
			}
			return j.fail(ctx, j.Open[index:index+1], failure)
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

func (j *job) read(ctx context.Context, index int, slot *calls.Slot, buffer *budget.Buffer) (dmi.Answer, *dmi.Error) {
	ctx = dmi.WithReceiver(ctx, &answerWatcher{buffer: buffer, slot: slot})
	read := j.Request.ReadCall(j.Open[index], j.Handles[index])
	slot.Begin(time.Now())
	answer, failure := retry(ctx, func() (dmi.Answer, error) { return j.client.ReadInPieces(ctx, read, nil) })
	slot.End(failure, time.Now())
	return answer, failure
}

// An answerWatcher ends a slot's call at the answer's first byte, so that
// neither a long answer nor our wait for memory looks like a queue in the plugin.
type answerWatcher struct {
	buffer *budget.Buffer
	slot   *calls.Slot
	body   io.Reader
}

func (w *answerWatcher) Receive(ctx context.Context, body io.Reader, atMost int64, pause func() func()) ([]byte, error) {
	w.body = body
	return w.buffer.Receive(ctx, w, atMost, pause)
}

func (w *answerWatcher) Reserve(ctx context.Context, size int64) error {
	w.slot.End(nil, time.Now())
	return w.buffer.Reserve(ctx, size)
}

func (w *answerWatcher) Read(p []byte) (int, error) {
	n, err := w.body.Read(p)
	if n > 0 {
		w.slot.End(nil, time.Now())
	}
	return n, err
}
