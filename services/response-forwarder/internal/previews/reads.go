package previews

import (
	"context"
	"sync"
	"time"

	"golang.org/x/sync/errgroup"

	"example.com/ncmp/pkg/dmi"
	"example.com/ncmp/pkg/trace"
	dmiv1 "example.com/ncmp/proto/dmi/v1"
	"example.com/ncmp/services/response-forwarder/internal/requests/request"
)

// realReads is how many reads of real devices one preview has open.
const realReads = 16

// read sends a chunk of reads. Real ones take no simulated time, and are handed on as they come.
func (d *dispatch) read(ctx context.Context, chunk request.Chunk, positions []int) {
	r := d.plan.Request
	plain := d.PlainCalls(chunk.Plugin)
	if !plain {
		d.log.Plugin(chunk.Plugin, trace.Usage{Calls: 1})
		d.log.Info(trace.Out, func() any { return batchRecord(chunk.Plugin, r.BatchCall(positions, masked(chunk.Handles...))) })
	}
	var live []int
	for i, position := range positions {
		answer := d.replyTo(position).within(min(d.Calls.Timeout, d.deadline()))
		if d.devices && answer.source == assumed {
			answer.source, live = fetched, append(live, position)
		} else {
			d.schedule(answer.after, readEnding(position, answer))
		}
		if plain {
			d.log.Plugin(chunk.Plugin, trace.Usage{Calls: 1})
			d.log.Info(trace.Out, func() any {
				return readRecord(chunk.Plugin, r.OperationAt(position).ID, r.ReadCall(position, masked(chunk.Handles[i])[0]), answer.source)
			})
		}
	}
	d.fetch(ctx, live, r.ReadCall, func(position int, answer reply) { d.finish(ctx, readEnding(position, answer)) })
}

func readEnding(position int, r reply) ending {
	if r.failure != nil {
		return ending{Placed: request.Placed{Position: position, Result: request.ReadFailure(r.failure)}, source: r.source}
	}
	return ending{Placed: request.Placed{Position: position, Result: request.Answered(r.answer)}, source: r.source}
}

// fetch reads real devices side by side, and calls take for one at a time.
func (d *dispatch) fetch(ctx context.Context, positions []int, callOf func(int, *dmiv1.Handle) *dmiv1.ReadRequest, take func(int, reply)) {
	var reads errgroup.Group
	var taking sync.Mutex
	reads.SetLimit(min(realReads, d.Calls.MaxCalls))
	for _, position := range positions {
		if ctx.Err() != nil {
			break
		}
		reads.Go(func() error {
			plugin, handle := routeOf(d.plan, position)
			start, buffer := time.Now(), d.plan.Request.NewAnswerBuffer(d.Memory)
			defer buffer.Release()
			answer, err := d.Read(dmi.WithReceiver(ctx, buffer), plugin, callOf(position, handle))
			d.log.Plugin(plugin, trace.Usage{RealReads: 1, Elapsed: time.Since(start)})
			r := reply{source: fetched, answer: answer}
			if err != nil {
				r.failure = dmi.AsError(err)
			}
			taking.Lock()
			defer taking.Unlock()
			take(position, r)
			return nil
		})
	}
	_ = reads.Wait() // a failure is a result
}
