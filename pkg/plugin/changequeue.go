package plugin

import (
	"context"
	"encoding/json"
	"errors"
	"sync"
	"time"

	"github.com/rs/zerolog"

	"example.com/ncmp/pkg/backoff"
	"example.com/ncmp/pkg/groupcommit"
	"example.com/ncmp/pkg/kafka"
	"example.com/ncmp/pkg/service"
)

const (
	// publishTurn is how long the publisher sends before it notes what Kafka has taken.
	publishTurn = 10 * time.Second
	// leaseRetry is the pause while another replica is publishing.
	leaseRetry = 20 * time.Millisecond
)

// sendFunc is kafka.Producer.Send.
type sendFunc = func(context.Context, ...kafka.Record) []error

// changeQueue stores events, and then publishes each at least once, and those of a device in order.
type changeQueue struct {
	store   changeStore
	commits *groupcommit.Group[[]byte]
	send    sendFunc
	topic   string
	wake    service.Signal
}

func newChangeQueue(store changeStore, send sendFunc, topic string) *changeQueue {
	return &changeQueue{store, groupcommit.New(eventsPerTurn, store.append), send, topic, service.NewSignal()}
}

// add waits for the database, and for room in it, until ctx ends.
func (q *changeQueue) add(ctx context.Context, event changeEvent) error {
	encoded, err := json.Marshal(event)
	if err != nil {
		return err
	}
	defer q.wake.Wake()
	for failures := 1; ; failures++ {
		if err := q.commits.Do(ctx, encoded); err == nil || !backoff.Outage().Wait(ctx, failures) {
			return err
		}
	}
}

// run goes on for a moment after ctx ends, since the next start may be long in coming.
func (q *changeQueue) run(ctx context.Context) {
	var committing sync.WaitGroup
	defer committing.Wait()
	committing.Go(func() { q.commits.Run(ctx) })
	flushing(ctx, time.Second, q.wake, q.publishAll)
}

// flushing is service.Loop with one more turn, within a grace period, after ctx has ended.
func flushing(ctx context.Context, interval time.Duration, wake service.Signal, turn func(context.Context) error) {
	grace, stop := service.WithGrace(ctx, flushGrace)
	defer stop()
	service.Loop(ctx, interval, wake, func(context.Context) error { return turn(grace) })
	if err := turn(grace); err != nil {
		zerolog.Ctx(ctx).Warn().Err(err).Msg("not all was published before the stop")
	}
}

func (q *changeQueue) publishAll(ctx context.Context) error {
	for started := time.Now(); time.Since(started) < publishTurn; {
		claimed, err := q.store.claim(ctx)
		if errors.Is(err, errLeaseHeld) && backoff.Sleep(ctx, leaseRetry) {
			continue
		}
		if err != nil || len(claimed) == 0 {
			return err
		}
		published, err := q.publish(ctx, claimed)
		// At a stop too, or the others would wait for the lease, and repeat these.
		noting, cancel := service.WithGrace(ctx, time.Second)
		err = errors.Join(err, q.store.remove(noting, published))
		if cancel(); err != nil {
			return err
		}
	}
	q.wake.Wake() // a turn that never ended would be logged as stalled
	return nil
}

// publish sends one event of each device at a time, since Kafka can fail a record and take the next.
func (q *changeQueue) publish(ctx context.Context, claimed []storedEvent) (published []int64, failure error) {
	ctx, cancel := context.WithTimeout(ctx, publishTurn)
	defer cancel()
	lines := byDevice(claimed)
	for started := time.Now(); len(lines) > 0 && time.Since(started) < publishTurn/2; {
		records := make([]kafka.Record, len(lines))
		for i, line := range lines {
			records[i] = line[0].record(q.topic)
		}
		var open [][]storedEvent
		for i, err := range q.send(ctx, records...) {
			line := lines[i]
			switch smaller, canShrink := line[0].smaller(); {
			case err == nil:
				published, line = append(published, line[0].key), line[1:]
			case !errors.Is(err, kafka.ErrTooLarge):
				failure, line = err, nil
			case canShrink:
				line[0].changeEvent = smaller
			default:
				zerolog.Ctx(ctx).Error().Err(err).Msg("dropped a change whose device id or own id is too large for the topic")
				published, line = append(published, line[0].key), line[1:]
			}
			if len(line) > 0 {
				open = append(open, line)
			}
		}
		lines = open
	}
	return published, failure
}

func byDevice(all []storedEvent) (lines [][]storedEvent) {
	index := map[string]int{}
	for _, event := range all {
		i, known := index[event.Device]
		if !known {
			i, index[event.Device], lines = len(lines), len(lines), append(lines, nil)
		}
		lines[i] = append(lines[i], event)
	}
	return lines
}
