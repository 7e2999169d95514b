package previews

import (
	"context"
	"maps"
	"slices"
	"time"

	"example.com/ncmp/internal/budget"
	"example.com/ncmp/pkg/dmi"
	"example.com/ncmp/pkg/events"
	"example.com/ncmp/pkg/trace"
	dmiv1 "example.com/ncmp/proto/dmi/v1"
	"example.com/ncmp/services/response-forwarder/internal/requests/request"
	"example.com/ncmp/services/response-forwarder/internal/requests/writes"
)

// pendingWrites are a request's writes that are not sent yet. The production Scheduler decides when each goes.
type pendingWrites struct {
	unsent map[int]bool
	// next leads from a write to the following one on its handle, and last from a handle to its last write.
	next map[int]int
	last map[string]int
	// ready holds the sorted positions, for each plugin that has any, of the writes whose handle is free.
	ready      map[string][]int
	schedulers map[string]*writes.Scheduler
	memory     *budget.Pool
	// largest is the plan's LargestWrite.
	largest int
}

type sentWrite struct {
	position int
	at       time.Duration
	source   string
}

func (d *dispatch) addWrite(position int) {
	handle := d.plan.Request.Targets.Name(position)
	if before, busy := d.writes.last[handle]; busy {
		d.writes.next[before] = position
	} else {
		d.makeReady(position)
	}
	d.writes.last[handle], d.writes.unsent[position] = position, true
}

func (d *dispatch) makeReady(position int) {
	plugin, _ := routeOf(d.plan, position)
	place, _ := slices.BinarySearch(d.writes.ready[plugin], position)
	d.writes.ready[plugin] = slices.Insert(d.writes.ready[plugin], place, position)
	if d.writes.schedulers[plugin] == nil {
		d.writes.schedulers[plugin] = writes.NewScheduler(d.Calls, d.writes.memory, nil)
	}
}

// sendWrites sends all that the schedulers and the request's allowance permit, or ends those that may no longer go.
func (d *dispatch) sendWrites(ctx context.Context) {
	if d.allowance.Spent() || d.now >= d.deadline() {
		verdict, unsent := events.Expired, slices.Sorted(maps.Keys(d.writes.unsent))
		if d.allowance.Spent() {
			verdict = events.Cancelled
		}
		d.writes = pendingWrites{}
		d.giveUp(ctx, unsent, verdict)
	}
	for _, plugin := range slices.Sorted(maps.Keys(d.writes.ready)) {
		scheduler, ready := d.writes.schedulers[plugin], d.writes.ready[plugin]
		scheduler.Advance(d.clock())
		queue := []request.ReadyWrites{{Owner: d.plan.Request.Claimant(), Count: min(d.allowance.Credit, len(ready)), Bytes: d.writes.largest}}
		for _, permit := range scheduler.Deal(queue, d.clock())[0] {
			d.sendWrite(ready[0], permit)
			ready = ready[1:]
		}
		d.writes.ready[plugin] = ready
		if len(ready) == 0 {
			delete(d.writes.ready, plugin)
		}
	}
}

func (d *dispatch) sendWrite(position int, permit writes.Permit) {
	delete(d.writes.unsent, position)
	d.allowance.Credit--
	release := func() {
		permit.Release(d.clock())
		if next, found := d.writes.next[position]; found {
			d.makeReady(next)
		}
	}
	if veto := d.vetoes[position]; veto != nil {
		d.schedule(d.now, ending{Placed: request.Placed{Position: position, Result: request.NotAllowed(veto)}, source: vetoed, endWrite: release})
		return
	}
	answer := d.replyTo(position).within(d.Calls.Timeout)
	result := request.Written(d.plan.Request.OperationAt(position).Write, answer.answer)
	if answer.failure != nil {
		result = request.WriteFailure(answer.failure, false)
	}
	permit.Begin(d.clock())
	d.sent = append(d.sent, sentWrite{position, d.now, answer.source})
	d.schedule(d.now+answer.after, ending{Placed: request.Placed{Position: position, Result: result}, source: answer.source, endWrite: func() {
		permit.End(answer.failure, d.clock())
		release()
	}})
}

// showWrites logs the calls. With devices, it reads the current value for those that are kept.
func (d *dispatch) showWrites(ctx context.Context) {
	r, current := d.plan.Request, map[int]reply{}
	if d.devices {
		var kept []int
		for _, write := range d.sent[:min(len(d.sent), d.log.Room(trace.Out))] {
			kept = append(kept, write.position)
		}
		d.fetch(ctx, kept, func(position int, handle *dmiv1.Handle) *dmiv1.ReadRequest {
			return &dmiv1.ReadRequest{Handle: handle, Resource: &dmiv1.Resource{Datastore: dmi.Running, Identifier: r.OperationAt(position).Identifier}}
		}, func(position int, answer reply) { current[position] = shortened(answer) })
	}
	for _, write := range d.sent {
		plugin, handle := routeOf(d.plan, write.position)
		d.log.Plugin(plugin, trace.Usage{Calls: 1})
		d.log.Info(trace.Out, func() any {
			call := r.WriteCall(write.position, masked(handle)[0], d.plan.Bodies[r.Targets.Operation(write.position)])
			return writeRecord(plugin, r.OperationAt(write.position).ID, call, write, current[write.position])
		})
	}
}

// shortened drops what is too large to hold for each of thousands of records.
func shortened(r reply) reply {
	const maxBytes = 32 << 10
	if r.failure != nil {
		r.failure.Body = slices.Clone(r.failure.Body[:min(len(r.failure.Body), maxBytes)])
	} else if len(r.answer.Body) > maxBytes {
		r.answer.Body = append(slices.Clone(r.answer.Body[:maxBytes]), "..."...)
	}
	return r
}
