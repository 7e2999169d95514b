// Package stream is the engine that change and graph events run on. A Pipeline
// decides what leaves a partition and when; Run connects pipelines to Kafka.
package stream

import (
	"bytes"
	"errors"
	"slices"
	"time"

	"example.com/ncmp/pkg/kafka"
	"example.com/ncmp/services/response-forwarder/internal/streams/order"
)

// HeaderLate marks a record that left after one with a later time.
const HeaderLate = "ncmp-late"

// What a Decode stage may return or wrap. Any other error means unreadable.
var (
	// ErrIgnored drops a record that is another stream's business.
	ErrIgnored = errors.New("not for this stream")
	ErrInvalid = errors.New("against the rules")
)

// An Output is cut here, so that an event with many subscribers cannot make it huge.
const maxOutputBytes = 2 << 20

// Stages are what one stream does differently from another. They do no I/O.
type Stages[T any] struct {
	// Decode reads an event, and when it happened: zero if the record does not say.
	Decode func(kafka.Record) (T, time.Time, error)
	// Route appends the records that an event becomes.
	Route func(to []kafka.Record, event T, now time.Time) []kafka.Record
}

// Output is work that a Pipeline hands over.
type Output struct {
	// Records have the partition and offset that they came from.
	Records []kafka.Record
	Letters []kafka.DeadLetter
	// Next may be committed once this Output and all before it are stored.
	Next      int64
	Watermark time.Time
	// Released counts events, and the others those among them that order.Released marks so.
	Released, Late, Early, Ahead int
}

// Pipeline is the stages decode, order and route, for one partition.
type Pipeline[T any] struct {
	stages    Stages[T]
	buffer    *order.Buffer[T]
	holds     bool
	partition int32
	letters   []kafka.DeadLetter
	// read and reported are the offset after the last record taken, and the last Output's Next.
	read, reported int64
	records        []kafka.Record
}

// NewPipeline returns a Pipeline in which events before watermark, which may be zero, are late.
func NewPipeline[T any](stages Stages[T], window order.Window, watermark time.Time) *Pipeline[T] {
	return &Pipeline[T]{stages: stages, holds: window.Hold > 0, buffer: order.NewBuffer[T](window, watermark)}
}

// Take decodes the partition's next records.
func (p *Pipeline[T]) Take(records []kafka.Record, now time.Time) {
	for _, record := range records {
		if p.read == 0 {
			p.partition, p.reported = record.Partition, record.Offset
		}
		p.read = record.Offset + 1
		if p.holds {
			// A record is a slice of its whole fetch, which would stay in memory with it.
			record.Key, record.Value = bytes.Clone(record.Key), bytes.Clone(record.Value)
		}
		if event, at, err := p.stages.Decode(record); err == nil {
			p.buffer.Add(order.Event[T]{Value: event, Time: at, Published: record.Time, Offset: record.Offset, Size: record.Size()}, now)
		} else if !errors.Is(err, ErrIgnored) {
			p.letters = append(p.letters, kafka.DeadLetter{Origin: record, Reason: reasonOf(err), Details: err.Error()})
		}
	}
}

func reasonOf(err error) kafka.Reason {
	if errors.Is(err, ErrInvalid) {
		return kafka.Invalid
	}
	return kafka.Unreadable
}

// Release returns work that is due, until there is none. An Output is valid until the next call.
func (p *Pipeline[T]) Release(now time.Time) (Output, bool) {
	return p.output(now, func() (order.Released[T], bool) { return p.buffer.Next(now) })
}

// Drain is Release for all that is held, due or not.
func (p *Pipeline[T]) Drain(now time.Time) (Output, bool) {
	return p.output(now, p.buffer.Drain)
}

// Due returns when Release has work next, unless more is taken first.
func (p *Pipeline[T]) Due() (at time.Time, holding bool) {
	return p.buffer.Due()
}

func (p *Pipeline[T]) output(now time.Time, next func() (order.Released[T], bool)) (Output, bool) {
	clear(p.records)
	out := Output{Records: p.records[:0], Letters: p.letters, Next: p.read}
	for size := 0; size < maxOutputBytes; {
		event, ok := next()
		if !ok {
			break
		}
		out.count(event.Late, event.Early, event.Ahead)
		before := len(out.Records)
		out.Records = p.stages.Route(out.Records, event.Value, now)
		for i := before; i < len(out.Records); i++ {
			record := &out.Records[i]
			record.Partition, record.Offset = p.partition, event.Offset
			if event.Late {
				record.Headers = append(slices.Clip(record.Headers), kafka.Header{Key: HeaderLate, Value: "true"})
			}
			size += record.Size()
		}
	}
	if oldest, holding := p.buffer.Oldest(); holding {
		out.Next = oldest
	}
	out.Watermark = p.buffer.Watermark()
	some := out.Released > 0 || len(out.Letters) > 0 || out.Next > p.reported
	p.records, p.letters, p.reported = out.Records, nil, out.Next
	return out, some
}

func (o *Output) count(late, early, ahead bool) {
	o.Released++
	if late {
		o.Late++
	}
	if early {
		o.Early++
	}
	if ahead {
		o.Ahead++
	}
}
