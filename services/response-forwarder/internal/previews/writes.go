package previews

import (
	"context"
	"slices"
	"time"

	"example.com/ncmp/pkg/dmi"
	"example.com/ncmp/pkg/events"
	"example.com/ncmp/pkg/trace"
	dmiv1 "example.com/ncmp/proto/dmi/v1"
	"example.com/ncmp/services/response-forwarder/internal/requests/request"
)

// writeLines stands in for the ledger's table of writes, in which each waits for the one before it on its handle.
type writeLines struct {
	maxCalls int
	plugins  []*writeLine
	byURL    map[string]*writeLine
	// behind has an entry for each handle that has a write ready or out.
	behind map[string][]waitingWrite
	sent   []sentWrite
}

type writeLine struct {
	load  *request.WriteLoad
	ready []int
}

type waitingWrite struct {
	position int
	line     *writeLine
}

type sentWrite struct {
	position int
	at       time.Duration
	source   string
}

func newWriteLines(maxCalls int) *writeLines {
	return &writeLines{maxCalls: maxCalls, byURL: map[string]*writeLine{}, behind: map[string][]waitingWrite{}}
}

func (w *writeLines) add(position int, plugin, handle string) {
	line := w.byURL[plugin]
	if line == nil {
		line = &writeLine{load: request.NewWriteLoad(w.maxCalls)}
		w.byURL[plugin], w.plugins = line, append(w.plugins, line)
	}
	if waiting, busy := w.behind[handle]; busy {
		w.behind[handle] = append(waiting, waitingWrite{position, line})
	} else {
		w.behind[handle], line.ready = nil, append(line.ready, position)
	}
}

func (w *writeLines) end(plugin, handle string, bodyBytes int) {
	w.byURL[plugin].load.Add("", -1, bodyBytes)
	if waiting := w.behind[handle]; len(waiting) > 0 {
		next := waiting[0]
		place, _ := slices.BinarySearch(next.line.ready, next.position)
		w.behind[handle], next.line.ready = waiting[1:], slices.Insert(next.line.ready, place, next.position)
	}
}

func (w *writeLines) takeUnsent() (positions []int) {
	for _, line := range w.plugins {
		positions, line.ready = append(positions, line.ready...), nil
	}
	for _, waiting := range w.behind {
		for _, write := range waiting {
			positions = append(positions, write.position)
		}
	}
	w.behind = nil
	slices.Sort(positions)
	return positions
}

func (d *dispatch) bodyBytes(position int) int {
	return len(d.plan.Bodies[d.plan.Request.Targets[position].Operation])
}

// sendWrites lets go all that their plugins and the request's budget have room for, or ends those that may no longer go.
func (d *dispatch) sendWrites(ctx context.Context) {
	if d.budget.Spent() {
		d.giveUp(ctx, d.writes.takeUnsent(), events.Cancelled)
	} else if d.now >= d.deadline() {
		d.giveUp(ctx, d.writes.takeUnsent(), events.Expired)
	}
	for _, line := range d.writes.plugins {
		if len(line.ready) == 0 {
			continue
		}
		count := line.load.Deal([]request.ReadyWrites{{Count: min(d.budget.Credit, len(line.ready)), BodyBytes: d.bodyBytes(line.ready[0])}})[0]
		for _, position := range line.ready[:count] {
			line.load.Add("", 1, d.bodyBytes(position))
			d.sendWrite(position)
		}
		line.ready, d.budget.Credit = line.ready[count:], d.budget.Credit-count
	}
}

func (d *dispatch) sendWrite(position int) {
	answer := d.replyTo(position).within(d.Calls.Timeout)
	result := request.Written(d.plan.Request.OperationAt(position).Write, answer.answer)
	if answer.failure != nil {
		result = request.WriteFailure(answer.failure, false)
	}
	d.writes.sent = append(d.writes.sent, sentWrite{position, d.now, answer.source})
	d.schedule(d.now+answer.after, ending{request.Placed{Position: position, Result: result}, answer.source})
}

// showWrites logs the calls. With devices, it reads the current value for those that are kept.
func (d *dispatch) showWrites(ctx context.Context) {
	r, current := d.plan.Request, map[int]reply{}
	if d.devices {
		var kept []int
		for _, write := range d.writes.sent[:min(len(d.writes.sent), d.log.Room(trace.Out))] {
			kept = append(kept, write.position)
		}
		d.fetch(ctx, kept, func(position int, handle *dmiv1.Handle) *dmiv1.ReadRequest {
			return &dmiv1.ReadRequest{Handle: handle, Resource: &dmiv1.Resource{Datastore: dmi.Running, Identifier: r.OperationAt(position).Identifier}}
		}, func(position int, answer reply) { current[position] = shortened(answer) })
	}
	for _, write := range d.writes.sent {
		plugin, handle := routeOf(d.plan, write.position)
		d.log.Plugin(plugin, trace.Usage{Calls: 1})
		d.log.Info(trace.Out, func() any {
			call := r.WriteCall(write.position, masked(handle)[0], d.plan.Bodies[r.Targets[write.position].Operation])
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
