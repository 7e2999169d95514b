package results

import (
	"context"
	"time"

	"github.com/google/uuid"

	"example.com/ncmp/pkg/events"
	"example.com/ncmp/pkg/kafka"
)

// A mark is an event without data that follows all that was published before
// its time. Once every partition's mark is settled, a result that is still
// missing was late, and not merely stuck in a backlog. End offsets cannot tell
// that: a consumer never sees the offsets that transactions use up.
const markType = "org.onap.ncmp.results.mark"

// Mark publishes a mark to each partition.
func (p *Publisher) Mark(ctx context.Context, partitions int, at time.Time) error {
	marks := make([]kafka.Record, partitions)
	for partition := range marks {
		event := events.CloudEvent{ID: uuid.NewString(), Source: events.SourceNCMP, Type: markType, Time: at}
		marks[partition] = kafka.Record{Topic: p.topic, Pinned: true, Partition: int32(partition), Headers: event.Headers()}
	}
	return p.producer.Publish(ctx, marks...)
}

// MarkTime returns the time of a record that is a mark.
func MarkTime(record kafka.Record) (at time.Time, isMark bool) {
	if record.Header(events.HeaderType) != markType {
		return time.Time{}, false
	}
	return events.ReadCloudEvent(record).Time, true
}
