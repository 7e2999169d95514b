// Package order puts the events of one partition in the order of their times.
// It does no I/O, and is given the clock.
package order

import "time"

// Window says how long events are held, and how many.
type Window struct {
	// Hold is how long an event waits for earlier ones. Without it, events keep their order.
	Hold time.Duration
	// Skew is how far ahead of its record an event's time may be and still be believed.
	Skew time.Duration
	// MaxRecords and MaxBytes cap the oldest event still held and all added since, gone
	// or not. That bounds memory, and also what a crash repeats.
	MaxRecords, MaxBytes int
}

// Event is something to be ordered.
type Event[T any] struct {
	Value T
	// Time is when it happened, and Published when its record was written. Either may be zero.
	Time, Published time.Time
	Offset          int64
	Size            int
}

// Released is an event that has left the buffer.
type Released[T any] struct {
	Value  T
	Offset int64
	// Late: it came after an event with a later time had left.
	// Early: it left before its time to make room.
	// Ahead: its time was not believed.
	Late, Early, Ahead bool
}

// Buffer releases an event once it has waited for the window, and before it all
// that have an earlier time. So no event waits longer than the window, and
// events that arrive within a window of each other leave in order.
type Buffer[T any] struct {
	window Window

	// slots, from head on, are in order of arrival. The one at head is still held.
	slots []slot[T]
	head  int
	first int64 // the arrival number of slots[0]
	bytes int
	ranks ranks

	watermark int64
	postponed time.Duration
}

type slot[T any] struct {
	event Released[T]
	size  int
	due   time.Time
	// mark is where the event's release moves the watermark.
	mark int64
	gone bool
}

// NewBuffer returns an empty buffer. Events before watermark, which may be zero, are late.
func NewBuffer[T any](window Window, watermark time.Time) *Buffer[T] {
	b := &Buffer[T]{window: window}
	if known(watermark) {
		b.watermark = watermark.UnixNano()
	}
	return b
}

func known(t time.Time) bool {
	return t.After(time.Unix(0, 0))
}

// Add takes the next event of the partition.
func (b *Buffer[T]) Add(e Event[T], now time.Time) {
	s := slot[T]{event: Released[T]{Value: e.Value, Offset: e.Offset}, size: e.Size, due: now.Add(b.window.Hold - b.postponed)}
	if b.window.Hold > 0 {
		// Nothing happens after it was published, or read. A time past that
		// comes from a fast clock, which must not make others' events late.
		seen := now
		if known(e.Published) && e.Published.Before(now) {
			seen = e.Published
		}
		at := seen.UnixNano()
		if s.event.Ahead = e.Time.Sub(seen) > b.window.Skew; !s.event.Ahead {
			if known(e.Time) {
				at = e.Time.UnixNano()
			}
			s.event.Late, s.mark = at < b.watermark, min(at, seen.UnixNano())
		}
		b.ranks.push(rank{at, b.first + int64(len(b.slots))})
	}
	b.slots, b.bytes = append(b.slots, s), b.bytes+e.Size
}

// Next returns an event that is to leave now.
func (b *Buffer[T]) Next(now time.Time) (event Released[T], ok bool) {
	due, holding := b.Due()
	switch {
	case !holding:
		return event, false
	case !now.Before(due), b.window.Hold == 0, b.ranks[0].at < b.watermark:
		return b.Drain()
	case len(b.slots)-b.head > b.window.MaxRecords, b.bytes > b.window.MaxBytes:
		event, _ = b.Drain()
		event.Early = true
		return event, true
	}
	return event, false
}

// Drain returns the earliest event, due or not.
func (b *Buffer[T]) Drain() (event Released[T], ok bool) {
	if b.head == len(b.slots) {
		return event, false
	}
	s := &b.slots[b.head]
	if b.window.Hold > 0 {
		s = &b.slots[b.ranks.pop().arrival-b.first]
	}
	event, b.watermark = s.event, max(b.watermark, s.mark)
	*s = slot[T]{size: s.size, gone: true}
	for ; b.head < len(b.slots) && b.slots[b.head].gone; b.head++ {
		b.bytes -= b.slots[b.head].size
	}
	if b.head > len(b.slots)/2 {
		held := copy(b.slots, b.slots[b.head:])
		clear(b.slots[held:])
		b.slots, b.first, b.head = b.slots[:held], b.first+int64(b.head), 0
	}
	return event, true
}

// Due returns when the event that has waited longest is to leave.
func (b *Buffer[T]) Due() (at time.Time, holding bool) {
	if b.head == len(b.slots) {
		return at, false
	}
	return b.slots[b.head].due.Add(b.postponed), true
}

// Oldest returns the lowest offset that is held.
func (b *Buffer[T]) Oldest() (offset int64, holding bool) {
	if b.head == len(b.slots) {
		return 0, false
	}
	return b.slots[b.head].event.Offset, true
}

// Postpone gives what is held more time, for a spell in which nothing could be read.
func (b *Buffer[T]) Postpone(by time.Duration) {
	b.postponed += by
}

// Watermark returns the time before which events are late.
func (b *Buffer[T]) Watermark() time.Time {
	return time.Unix(0, b.watermark)
}
