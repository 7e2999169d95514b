package stream

import (
	"context"
	"strconv"
	"time"

	"example.com/ncmp/internal/budget"
	"example.com/ncmp/pkg/kafka"
	"example.com/ncmp/pkg/service"
	"example.com/ncmp/services/response-forwarder/internal/streams/order"
)

const (
	// releaseTick gathers events that fall due one after another into one write.
	releaseTick = 10 * time.Millisecond
	// longestWrite is how much of a write counts against the window. The rest is
	// an outage, in which the events that the held ones wait for could not be read.
	longestWrite = 250 * time.Millisecond
	// windowGarbageBytes spaces collections out, since each must mark every event that a window holds.
	windowGarbageBytes = 24 << 20
)

// Engine is what all streams share.
type Engine struct {
	Cluster     *kafka.Cluster
	DeadLetters *kafka.DeadLetters
	Metrics     *Metrics
}

// Stream is one topic, and what becomes of its records.
type Stream[T any] struct {
	// Name is in the consumer group's name, and in the metrics.
	Name, Topic string
	Stages      Stages[T]
	// Window's caps are for all the partitions that this process has, together.
	Window order.Window
	// ExactlyOnce stores each Output with its offset in one transaction. It needs a window without Hold.
	ExactlyOnce bool
	// Gate, if set, is asked after each fetch.
	Gate Gate
	// Patience, if set, sends a failing topic's records to the dead letters. Without it they wait.
	Patience *kafka.Patience
}

// Run works on the stream's partitions that fall to this process, until ctx ends.
func (s Stream[T]) Run(ctx context.Context, engine Engine) {
	if s.Window.Hold > 0 {
		defer budget.AllowGarbage(windowGarbageBytes)()
	}
	counters := engine.Metrics.of(s.Name)
	engine.Cluster.Share(ctx, s.Name, s.Topic, func(ctx context.Context, claim *kafka.Claim) error {
		out := &sink{claim: claim, deadLetters: engine.DeadLetters, patience: s.Patience, exactlyOnce: s.ExactlyOnce, counters: counters}
		if s.ExactlyOnce {
			out.writer = engine.Cluster.NewTransactionalWriter(ctx, claim)
		} else {
			out.writer = engine.Cluster.NewWriter(ctx)
		}
		defer out.writer.Close()
		return s.work(ctx, claim, out)
	})
}

func (s Stream[T]) work(ctx context.Context, claim *kafka.Claim, out *sink) error {
	pipeline, err := s.resume(claim)
	if err != nil {
		return err
	}
	timer := time.NewTimer(0)
	defer timer.Stop()
	for batches, open := s.Gate.admitted(claim), true; open; {
		var batch []kafka.Record
		select {
		case batch, open = <-batches:
			pipeline.Take(batch, time.Now())
		case <-timer.C:
		}
		release, start := pipeline.Release, time.Now()
		if !open {
			release = pipeline.Drain
		}
		done := service.Watchdog(ctx, "delivering "+s.Name, service.StallAfter)
		for output, some := release(start); some; output, some = release(start) {
			if err = out.deliver(ctx, output); err != nil {
				break
			}
		}
		if done(); err != nil {
			return err
		}
		pipeline.buffer.Postpone(max(0, time.Since(start)-longestWrite))
		timer.Stop()
		if due, holding := pipeline.Due(); holding {
			timer.Reset(max(time.Until(due), releaseTick-time.Since(start)))
		}
	}
	if s.Gate != nil {
		s.Gate.skip(claim)
	}
	return nil
}

// resume starts from the watermark that the partition's last owner left beside its offset.
func (s Stream[T]) resume(claim *kafka.Claim) (*Pipeline[T], error) {
	window := s.Window
	window.MaxRecords, window.MaxBytes = max(1, window.MaxRecords/claim.Siblings), window.MaxBytes/claim.Siblings
	var watermark time.Time
	if window.Hold > 0 {
		note, err := claim.Note()
		if err != nil {
			return nil, err
		}
		// A new group has none, and neither has one whose offsets were reset for a replay.
		if nanos, err := strconv.ParseInt(note, 10, 64); err == nil {
			watermark = time.Unix(0, nanos)
		}
	}
	return NewPipeline(s.Stages, window, watermark), nil
}
