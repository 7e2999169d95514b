package kafka

import (
	"cmp"
	"context"
	"slices"
	"strconv"
	"strings"

	"github.com/prometheus/client_golang/prometheus"
	"github.com/prometheus/client_golang/prometheus/promauto"
	"github.com/rs/zerolog"
)

// The headers that a dead letter has beside the record's own.
const (
	HeaderReason          = "ncmp-reason"
	HeaderDetails         = "ncmp-details"
	HeaderOriginTopic     = "ncmp-origin-topic"
	HeaderOriginPartition = "ncmp-origin-partition"
	HeaderOriginOffset    = "ncmp-origin-offset"
	// HeaderDestination is the topic that an undeliverable record was meant for.
	HeaderDestination = "ncmp-destination"
	// HeaderTruncated is the size of a record that had to be cut to fit.
	HeaderTruncated = "ncmp-truncated"
)

// Reason is why a record could not be handled. It is a metric label too.
type Reason string

// The reasons.
const (
	Unreadable    Reason = "unreadable"
	Unmatched     Reason = "unmatched"
	Undeliverable Reason = "undeliverable"
	// Invalid is for a record that could be read, but broke a rule.
	Invalid Reason = "invalid"
)

const maxDetailsBytes = 1000

// DeadLetter is a record that could not be handled.
type DeadLetter struct {
	// Origin is the record that was read.
	Origin Record
	// Outgoing, if set, was made from Origin and is kept in its place.
	Outgoing *Record
	Reason   Reason
	Details  string
}

// DeadLetters writes to the dead-letter topic.
type DeadLetters struct {
	producer *Producer
	topic    string
	written  *prometheus.CounterVec
}

// NewDeadLetters returns the one DeadLetters of a service.
func NewDeadLetters(producer *Producer, topic string, metrics promauto.Factory) *DeadLetters {
	written := metrics.NewCounterVec(prometheus.CounterOpts{
		Name: "ncmp_dead_letters_total",
		Help: "Records written to the dead-letter topic, by reason.",
	}, []string{"reason"})
	for _, reason := range []Reason{Unreadable, Unmatched, Undeliverable, Invalid} {
		written.WithLabelValues(string(reason)) // an alert sees no increase in a series' first value
	}
	return &DeadLetters{producer: producer, topic: topic, written: written}
}

// Write makes one attempt, and returns nil only if every letter is stored.
func (d *DeadLetters) Write(ctx context.Context, letters ...DeadLetter) error {
	if len(letters) == 0 {
		return nil
	}
	records, err := d.Records(ctx, letters)
	if err != nil {
		return err
	}
	if err := cmp.Or(d.producer.Send(ctx, records...)...); err != nil {
		return err
	}
	d.Written(ctx, letters)
	return nil
}

// Records returns letters as records, for a caller that writes them itself, as
// in a transaction. It calls Written once they are stored.
func (d *DeadLetters) Records(ctx context.Context, letters []DeadLetter) ([]Record, error) {
	info, err := d.producer.catalog.Describe(ctx, d.topic)
	if err != nil {
		return nil, err
	}
	records := make([]Record, len(letters))
	for i, letter := range letters {
		records[i] = letter.record(d.topic, info.MaxRecordBytes)
	}
	return records, nil
}

// Written counts and logs letters that are stored.
func (d *DeadLetters) Written(ctx context.Context, letters []DeadLetter) {
	if len(letters) == 0 {
		return
	}
	for _, letter := range letters {
		d.written.WithLabelValues(string(letter.Reason)).Inc()
	}
	first := letters[0]
	zerolog.Ctx(ctx).Warn().Int("records", len(letters)).Str("reason", string(first.Reason)).Str("details", first.Details).
		Str("topic", first.Origin.Topic).Int32("partition", first.Origin.Partition).Int64("offset", first.Origin.Offset).
		Msg("dead-lettered")
}

func (l DeadLetter) record(topic string, maxBytes int) Record {
	ours := []Header{
		{HeaderReason, string(l.Reason)},
		{HeaderDetails, strings.ToValidUTF8(l.Details[:min(len(l.Details), maxDetailsBytes)], "")},
		{HeaderOriginTopic, l.Origin.Topic},
		{HeaderOriginPartition, strconv.Itoa(int(l.Origin.Partition))},
		{HeaderOriginOffset, strconv.FormatInt(l.Origin.Offset, 10)},
	}
	kept := l.Origin
	if l.Outgoing != nil {
		kept = *l.Outgoing
		ours = append(ours, Header{HeaderDestination, kept.Topic})
	}
	record := Record{Topic: topic, Key: kept.Key, Value: kept.Value, Headers: slices.Concat(kept.Headers, ours)}
	if record.Size() <= maxBytes {
		return record
	}
	// A compressed source can outgrow any limit. The origin still leads to the whole record.
	cut := Record{Topic: topic, Headers: append(ours, Header{HeaderTruncated, strconv.Itoa(kept.Size())})}
	cut.Value = kept.Value[:min(len(kept.Value), max(0, maxBytes-cut.Size()))]
	return cut
}
