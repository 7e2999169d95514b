package previews

import (
	"cmp"
	"context"
	"slices"
	"time"

	"example.com/ncmp/internal/budget"
	"example.com/ncmp/internal/policy"
	"example.com/ncmp/pkg/events"
	"example.com/ncmp/pkg/trace"
	dmiv1 "example.com/ncmp/proto/dmi/v1"
	"example.com/ncmp/services/response-forwarder/internal/requests/request"
	"example.com/ncmp/services/response-forwarder/internal/requests/writes"
)

// A dispatch sends one request, alone in NCMP, on a simulated clock.
type dispatch struct {
	Operations
	plan    request.Plan
	script  script
	devices bool
	log     *trace.Logger
	client  *client
	// vetoes are by position.
	vetoes map[int]*policy.Veto

	now time.Duration
	// due are the results to come by their time, and times those times in order.
	due   map[time.Duration][]ending
	times []time.Duration

	writes    pendingWrites
	sent      []sentWrite
	allowance request.Allowance
	stopped   time.Time
	// cancelledAtStart says that its unknown targets alone reach maxFailures.
	cancelledAtStart bool
	assumed          int
}

// An ending is a target's result on its way to the client.
type ending struct {
	request.Placed
	// source is empty for a target that no plugin was asked about.
	source string
	// endWrite is set for a write that was sent, and frees its permit and its handle.
	endWrite func()
}

func (d *dispatch) run(ctx context.Context) (err error) {
	r := d.plan.Request
	d.due, d.allowance = map[time.Duration][]ending{}, r.Allowance()
	d.writes = pendingWrites{
		unsent: map[int]bool{}, next: map[int]int{}, last: map[string]int{}, ready: map[string][]int{},
		schedulers: map[string]*writes.Scheduler{}, memory: budget.NewPool(d.Memory.Stats().Capacity), largest: d.plan.LargestWrite(),
	}
	d.spend(request.Allowance{})
	d.cancelledAtStart = d.allowance.Spent()
	d.log.Time(func() {
		for number := range d.plan.Chunks {
			if d.start(ctx, number); ctx.Err() != nil {
				return
			}
		}
		for d.sendWrites(ctx); len(d.times) > 0 && ctx.Err() == nil; d.sendWrites(ctx) {
			wake := d.deadline()
			if len(d.writes.ready) > 0 {
				wake = min(wake, d.now+time.Second) // silence alone can raise a plugin's limit
			}
			if d.now < wake && wake < d.times[0] {
				d.now = wake
				continue
			}
			d.now, d.times = d.times[0], d.times[1:]
			endings := d.due[d.now]
			delete(d.due, d.now)
			d.finish(ctx, endings...)
		}
		d.showWrites(ctx)
	})
	d.log.Discount(d.client.elapsed)
	if err := cmp.Or(ctx.Err(), d.client.err); err != nil {
		return err
	}
	d.client.complete(d.now, d.stopped)
	return nil
}

func (d *dispatch) start(ctx context.Context, number int) {
	d.log.Info(trace.In, func() any { return chunkRecord(d.plan, number) })
	first, end := d.plan.Request.ChunkRange(number)
	positions := make([]int, end-first)
	for i := range positions {
		positions[i] = first + i
	}
	switch chunk := d.plan.Chunks[number]; {
	case chunk.Writes:
		for _, position := range positions {
			d.addWrite(position)
		}
	case chunk.Refused, d.cancelledAtStart:
		d.giveUp(ctx, positions, events.Cancelled)
	default:
		d.read(ctx, chunk, positions)
	}
}

// giveUp ends targets that are never sent. A refused one keeps its own code.
func (d *dispatch) giveUp(ctx context.Context, positions []int, verdict events.Code) {
	endings := make([]ending, len(positions))
	for i, position := range positions {
		endings[i].Placed = request.Placed{Position: position, Result: request.Verdict(cmp.Or(d.plan.Request.Targets.Refusal(position), verdict))}
	}
	d.finish(ctx, endings...)
}

func (d *dispatch) schedule(at time.Duration, e ending) {
	if place, known := slices.BinarySearch(d.times, at); !known {
		d.times = slices.Insert(d.times, place, at)
	}
	d.due[at] = append(d.due[at], e)
}

// finish takes results at the present time.
func (d *dispatch) finish(ctx context.Context, endings ...ending) {
	d.log.Reach(d.now)
	for _, e := range endings {
		succeeded := e.Result.Code.Succeeded()
		if !succeeded {
			d.log.Info(trace.Error, func() any { return resultRecord(d.plan, e, d.now) })
		}
		if e.source == "" {
			continue
		}
		plugin, _ := routeOf(d.plan, e.Position)
		usage := trace.Usage{Targets: 1, Failed: 1, Simulated: d.now}
		if succeeded {
			usage.Succeeded, usage.Failed = 1, 0
		}
		if d.log.Plugin(plugin, usage); e.source == assumed {
			d.assumed++
		}
		if e.endWrite != nil {
			e.endWrite()
			d.spend(request.SpentOnWrite(e.Result.Code))
		} else if !succeeded {
			d.spend(request.Allowance{Failures: 1})
		}
	}
	d.client.take(ctx, endings, d.now)
}

func (d *dispatch) spend(change request.Allowance) {
	d.allowance.Credit, d.allowance.Failures = d.allowance.Credit+change.Credit, d.allowance.Failures-change.Failures
	if d.stopped.IsZero() && d.allowance.Spent() {
		d.stopped = d.clock()
	}
}

func (d *dispatch) clock() time.Time {
	return d.plan.Request.Accepted.Add(d.now)
}

func (d *dispatch) deadline() time.Duration {
	return d.plan.Request.Deadline.Sub(d.plan.Request.Accepted)
}

func (d *dispatch) replyTo(position int) reply {
	plugin, handle := routeOf(d.plan, position)
	return d.script.reply(selection{d.plan.Request.OperationAt(position).ID, handle.GetId(), plugin})
}

// routeOf returns nothing for a refused target.
func routeOf(plan request.Plan, position int) (plugin string, handle *dmiv1.Handle) {
	number := plan.Request.ChunkOf(position)
	if chunk := plan.Chunks[number]; !chunk.Refused {
		return chunk.Plugin, chunk.Handles[position-plan.Request.ChunkStarts[number]]
	}
	return "", nil
}
