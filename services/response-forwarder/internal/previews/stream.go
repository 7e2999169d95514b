package previews

import (
	"context"
	"time"

	"example.com/ncmp/pkg/kafka"
	"example.com/ncmp/pkg/preview"
	"example.com/ncmp/pkg/trace"
	"example.com/ncmp/services/response-forwarder/internal/streams/order"
	"example.com/ncmp/services/response-forwarder/internal/streams/stream"
)

// Stream previews a stream as one partition that has had no event yet.
type Stream[T any] struct {
	Topic  string
	Window order.Window
	// Stages is asked once for each run.
	Stages func(context.Context, *preview.Run) (stream.Stages[T], error)
}

// Run is a preview.Program: decode, order and route.
func (s Stream[T]) Run(ctx context.Context, run *preview.Run) (err error) {
	p := &playback[T]{start: time.Now(), decode: trace.Of(ctx, preview.Decoding), order: trace.Of(ctx, preview.Order), route: trace.Of(ctx, preview.Route)}
	if text, given := run.Args["hold"]; given {
		if err := (*preview.Delay)(&s.Window.Hold).UnmarshalText([]byte(text)); err != nil {
			return preview.Faultf("preview.runtimeArgs.hold: %v.", err)
		}
	}
	if run.Mocks(preview.Order) {
		s.Window.Hold = 0
	}
	if p.arrivals, err = arrivalsOf(run, s.Topic, p.start); err != nil {
		return err
	}
	if p.stages, err = s.Stages(ctx, run); err != nil {
		return err
	}
	run.Infof("the window is %s", s.Window.Hold)
	p.pipeline = stream.NewPipeline(stream.Stages[numbered[T]]{Decode: p.decodeOne, Route: p.routeOne}, s.Window, time.Time{})
	p.order.Time(func() { p.play(ctx) })
	if p.order.Discount(p.inStages); p.early+p.ahead > 0 {
		run.Warnf("a full buffer released %d events early, and the times of %d were too far ahead to be believed", p.early, p.ahead)
	}
	return ctx.Err()
}

type numbered[T any] struct {
	event  T
	offset int64
}

// A playback feeds a production pipeline, and watches it from inside its stages.
type playback[T any] struct {
	stages               stream.Stages[T]
	pipeline             *stream.Pipeline[numbered[T]]
	decode, order, route *trace.Logger

	arrivals     []arrival
	start        time.Time
	now          time.Duration
	inStages     time.Duration
	early, ahead int
}

// timedEvent is an event by its place in the list.
type timedEvent struct {
	At     preview.Delay `json:"at"`
	Offset int64         `json:"offset"`
	Time   time.Time     `json:"time,omitzero"`
	Late   bool          `json:"late,omitempty"`
}

type offsetEvent struct {
	preview.Event
	Offset int64 `json:"offset"`
}

func (p *playback[T]) play(ctx context.Context) {
	for next := 0; ctx.Err() == nil; {
		due, holding := p.pipeline.Due()
		switch waiting := next < len(p.arrivals); {
		case holding && (!waiting || due.Sub(p.start) < p.arrivals[next].at):
			p.now = max(p.now, due.Sub(p.start))
		case waiting:
			// What arrives at one time is one fetch.
			var fetch []kafka.Record
			for p.now = p.arrivals[next].at; next < len(p.arrivals) && p.arrivals[next].at == p.now; next++ {
				fetch = append(fetch, p.arrivals[next].Record)
			}
			p.pipeline.Take(fetch, p.start.Add(p.now))
		default:
			return
		}
		for out, some := p.pipeline.Release(p.start.Add(p.now)); some && ctx.Err() == nil; out, some = p.pipeline.Release(p.start.Add(p.now)) {
			p.show(out)
		}
	}
}

func (p *playback[T]) timed(log *trace.Logger, work func()) {
	start := time.Now()
	log.Time(work)
	log.Reach(p.now)
	p.inStages += time.Since(start)
}

func (p *playback[T]) decodeOne(record kafka.Record) (n numbered[T], at time.Time, err error) {
	p.decode.Info(trace.In, func() any { return offsetEvent{preview.EventOf(record, preview.Delay(p.now)), record.Offset} })
	p.timed(p.decode, func() { n.event, at, err = p.stages.Decode(record) })
	if err != nil {
		return n, at, err
	}
	a := &p.arrivals[record.Offset]
	if n.offset = record.Offset; a.time.IsZero() {
		a.time = at
	}
	decoded := func() any { return timedEvent{At: preview.Delay(p.now), Offset: n.offset, Time: a.time.UTC()} }
	p.decode.Info(trace.Out, decoded)
	p.order.Info(trace.In, decoded)
	return n, a.time, nil
}

// routeOne puts a record without a topic first, which the pipeline marks like the others. So an event shows even if it goes nowhere.
func (p *playback[T]) routeOne(to []kafka.Record, n numbered[T], now time.Time) []kafka.Record {
	if to = append(to, kafka.Record{}); p.route.Enabled() {
		p.timed(p.route, func() { to = p.stages.Route(to, n.event, now) })
	}
	return to
}

func (p *playback[T]) show(out stream.Output) {
	at := preview.Delay(p.now)
	p.early, p.ahead = p.early+out.Early, p.ahead+out.Ahead
	for _, letter := range out.Letters {
		p.decode.Info(trace.Error, func() any {
			return map[string]any{"at": at, "offset": letter.Origin.Offset, "reason": letter.Reason, "details": letter.Details}
		})
	}
	for _, record := range out.Records {
		if record.Topic != "" {
			p.route.Info(trace.Out, func() any { return offsetEvent{preview.EventOf(record, at), record.Offset} })
			continue
		}
		released := func() any {
			return timedEvent{at, record.Offset, p.arrivals[record.Offset].time.UTC(), record.Header(stream.HeaderLate) != ""}
		}
		p.order.Reach(p.now)
		p.order.Info(trace.Out, released)
		p.route.Info(trace.In, released)
	}
}
