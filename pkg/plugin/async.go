package plugin

import (
	"context"
	"errors"
	"net/http"
	"sync"
	"time"

	"github.com/rs/zerolog"
	"golang.org/x/sync/semaphore"

	"example.com/ncmp/pkg/events"
	"example.com/ncmp/pkg/kafka"
	"example.com/ncmp/pkg/service"
	"example.com/ncmp/pkg/tracing"
)

const (
	// maxPending bounds the targets that have been accepted and not yet answered.
	maxPending = 200_000
	// At a stop, accepted reads get readGrace, and their results until publishGrace.
	readGrace    = 3 * time.Second
	publishGrace = 5 * time.Second
	// flushGrace is what changes, and then heartbeats, get.
	flushGrace = 2 * time.Second
)

// asyncReads runs accepted reads, and publishes their results.
type asyncReads struct {
	driver   BulkReader
	producer *kafka.Producer
	topic    string
	room     *semaphore.Weighted
	accepted chan acceptedReads
}

type acceptedReads struct {
	job     Job
	targets int64
	encode  encoder
	call    tracing.Parent
}

func newAsyncReads(driver BulkReader, producer *kafka.Producer, topic string) *asyncReads {
	return &asyncReads{driver, producer, topic, semaphore.NewWeighted(maxPending), make(chan acceptedReads)}
}

func (a *asyncReads) accept(ctx context.Context, reads Reads, encode encoder) error {
	job, err := a.driver.AcceptReads(ctx, reads)
	if err != nil {
		return err
	}
	targets := int64(len(reads.Targets))
	if !a.room.TryAcquire(targets) {
		return Errorf(http.StatusTooManyRequests, "the plugin has too many results to publish")
	}
	select {
	case a.accepted <- acceptedReads{job, targets, encode, tracing.Of(ctx)}:
		return nil
	case <-ctx.Done():
		a.room.Release(targets)
		return ctx.Err()
	}
}

func (a *asyncReads) run(ctx context.Context) {
	reading, stopReading := service.WithGrace(ctx, readGrace)
	defer stopReading()
	publishing, stopPublishing := service.WithGrace(ctx, publishGrace)
	defer stopPublishing()
	var jobs sync.WaitGroup
	defer jobs.Wait()
	for {
		select {
		case reads := <-a.accepted:
			jobs.Go(func() {
				defer a.room.Release(reads.targets)
				// NCMP times out what a panic leaves unanswered.
				_ = contain(ctx, func() error {
					reads.job(reading, func(results ...Result) { a.publish(publishing, reads, results) })
					return nil
				})
			})
		case <-ctx.Done():
			return
		}
	}
}

// publish sends code 112 for a result that the topic will not take. NCMP then fetches it by a plain read.
func (a *asyncReads) publish(ctx context.Context, reads acceptedReads, results []Result) {
	record := func(result Result) kafka.Record {
		data, failure := result.data(ctx)
		return reads.encode(a.topic, result.Target, data, failure).Traced(reads.call)
	}
	records := make([]kafka.Record, len(results))
	for i, result := range results {
		records[i] = record(result)
	}
	var again []kafka.Record
	for i, err := range a.producer.Send(ctx, records...) {
		if errors.Is(err, kafka.ErrTooLarge) {
			again = append(again, record(Result{Target: results[i].Target, Err: &Error{Status: http.StatusRequestEntityTooLarge, Message: events.TooLarge.Message()}}))
		} else if err != nil {
			again = append(again, records[i])
		}
	}
	if err := a.producer.Publish(ctx, again...); err != nil {
		zerolog.Ctx(ctx).Warn().Err(err).Msg("results were not published")
	}
}
