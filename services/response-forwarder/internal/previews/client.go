package previews

import (
	"context"
	"fmt"
	"slices"
	"time"

	"example.com/ncmp/pkg/events"
	"example.com/ncmp/pkg/preview"
	"example.com/ncmp/pkg/trace"
	"example.com/ncmp/services/response-forwarder/internal/requests/request"
	"example.com/ncmp/services/response-forwarder/internal/requests/results"
	"example.com/ncmp/services/response-forwarder/internal/requests/settle"
)

// A client is the stage forward: it settles results in memory, and logs what a client would get.
type client struct {
	plan    request.Plan
	states  *request.ChunkStates
	log     *trace.Logger
	offset  int64
	elapsed time.Duration
	err     error
}

func newClient(plan request.Plan, storage int64, log *trace.Logger) *client {
	r, states := plan.Request, request.NewChunkStates()
	states.FreeBytes[r], states.SharedFreeBytes = storage, storage
	for number := range plan.Chunks {
		first, end := r.ChunkRange(number)
		states.Chunks[r.Key(first)] = &request.ChunkState{Sent: true, Outcomes: make(request.Outcomes, end-first)}
	}
	return &client{plan: plan, states: states, log: log}
}

// take gives a read's data a record of its own, as plugins do, and NCMP's own results one together.
func (c *client) take(ctx context.Context, endings []ending, now time.Duration) {
	const mostTogether = 500
	if !c.log.Enabled() {
		return
	}
	start := time.Now()
	defer func() { c.elapsed += time.Since(start) }()
	c.log.Time(func() {
		var own []request.Placed
		for _, e := range endings {
			if ctx.Err() != nil {
				return
			}
			c.log.Info(trace.In, func() any { return resultRecord(c.plan, e, now) })
			if e.Result.FromPlugin && !c.plan.Request.OperationAt(e.Position).IsWrite() {
				c.settle([]request.Placed{e.Placed}, now)
			} else {
				own = append(own, e.Placed)
			}
		}
		for some := range slices.Chunk(own, mostTogether) {
			c.settle(some, now)
		}
	})
}

func (c *client) settle(placed []request.Placed, now time.Duration) {
	r := c.plan.Request
	record := results.Record("", r, placed, r.Accepted.Add(now))
	record.Offset, c.offset = c.offset, c.offset+1
	answer, err := settle.Decode(record)
	var match settle.Match
	if err == nil {
		match, err = settle.MatchTargets(answer, r)
	}
	if err != nil {
		c.err = fmt.Errorf("settling a result: %w", err)
		return
	}
	for i, part := range match.Parts {
		match.Parts[i].Stored = part.Large != nil && c.states.Reserve(r, len(part.Large.Body))
	}
	c.log.Reach(now)
	for _, delivery := range settle.Decide(match, c.states, r.Accepted.Add(now)).Deliveries {
		c.log.Info(trace.Out, func() any { return preview.EventOf(delivery.Record, preview.Delay(now)) })
	}
	for _, kept := range c.states.Kept[r] {
		for _, position := range kept.Positions {
			c.log.Info("kept", func() any { return keptRecord(r, position, kept) })
		}
	}
	delete(c.states.Kept, r)
}

// complete logs the last status. stopped is when maxFailures was reached, or zero.
func (c *client) complete(now time.Duration, stopped time.Time) {
	r := c.plan.Request
	var tally request.Tally
	for position := range min(r.Targets.Len(), r.Expected) {
		tally.Add(*c.states.Outcome(r, position), r.Targets.Mentions(position))
	}
	stamp := func(t time.Time) time.Time { return t.UTC().Truncate(time.Millisecond) }
	status := events.RequestStatus{
		RequestID: r.ID, State: "completed", Topic: r.Topic, Keep: r.Keep,
		AcceptedAt: stamp(r.Accepted), Deadline: stamp(r.Deadline), FinishedAt: stamp(r.Accepted.Add(now)),
		Counts: events.Counts{
			Total: int32(r.Expected), Succeeded: int32(tally.Succeeded), Failed: int32(tally.Failed), Cancelled: int32(tally.Cancelled), Unknown: int32(tally.Unknown),
		},
	}
	if !stopped.IsZero() && tally.Cancelled > 0 {
		status.State, status.CancelledAt, status.CancelledBy = "cancelled", stamp(stopped), "maxFailures"
	}
	if c.log.Info("status", func() any { return status }); r.Completion {
		c.log.Info(trace.Out, func() any { return preview.EventOf(status.Completion(), preview.Delay(now)) })
	}
}
