package changestream

import (
	"context"
	"errors"
	"io"
	"slices"
	"time"

	"example.com/ncmp/internal/budget"
	"example.com/ncmp/pkg/backoff"
	"example.com/ncmp/pkg/kafka"
	"example.com/ncmp/pkg/service"
)

const (
	// HeartbeatInterval is the longest that a stream is silent.
	HeartbeatInterval = 5 * time.Second
	maxQueueBytes     = 8 << 20
	// catchUpCost is the memory for a fetch from each of a few brokers, as it came and as events.
	catchUpBytes, catchUpCost = 2 << 20, 12 << 20
	// catchUpTimeout is how long a turn and memory are waited for.
	catchUpTimeout = 2 * time.Second
)

// ErrInterrupted ends a stream that its reader should resume.
var ErrInterrupted = errors.New("the stream was interrupted")

var errDeleted = errors.New("the subscription was deleted")

// Stream is one reader's. It is not safe for concurrent use.
type Stream struct {
	hub    *Hub
	source *source
	id     string
	number uint64
	owner  budget.Owner
	slot   *budget.Grant
	wake   service.Signal

	// written is the position after all that Next has returned, and lastText the memory of its latest text.
	written  position
	lastText []*budget.Grant
	// gap is why changes are missing at the start, until that has been said.
	gap     string
	started bool

	// The rest is under the hub's lock. The queue has all that matches from queueStart on, unless that is nil.
	queueStart []int64
	queue      []item
	queueBytes int
	queueHolds []*budget.Grant
	ended      error
}

// Next waits for the next server-sent events, and returns their text. After a silence that is only an id.
// Beside the last text it returns io.EOF.
func (s *Stream) Next(ctx context.Context) (text []byte, err error) {
	if !s.started {
		if s.started = true; s.gap != "" {
			text = event{Type: gapType, Time: time.Now().UTC(), Reason: s.gap}.lines()
		}
		return s.endEvent(text), nil
	}
	heartbeat := time.NewTimer(HeartbeatInterval)
	defer heartbeat.Stop()
	for {
		releaseAll(&s.lastText)
		items, reached, behind, ended := s.take()
		if behind != nil && ended == nil {
			if items, err = s.catchUp(ctx, behind); err != nil {
				return nil, err
			}
			reached = behind
			// Once the stream has ended, the table lacks its route, or has another's under its id.
			if ended = s.endedBy(); ended != nil {
				items, reached = nil, nil
			}
		}
		text = s.render(items)
		s.written.advance(reached)
		switch {
		case errors.Is(ended, errDeleted):
			return s.endEvent(append(text, event{Type: endType, Time: time.Now().UTC(), Reason: ended.Error()}.lines()...)), io.EOF
		case len(text) > 0:
			return text, nil
		case ended != nil:
			return nil, ended
		case behind != nil:
			s.wake.Wake()
		}
		select {
		case <-s.wake:
		case <-heartbeat.C:
			s.skipToHead()
			return s.endEvent(nil), nil
		case <-ctx.Done():
			return nil, ctx.Err()
		}
	}
}

// take empties the queue, and says how far that reaches. If records before the queue are still to be fetched, it returns only their spans.
func (s *Stream) take() (items []item, reached, behind []kafka.Span, ended error) {
	s.hub.mu.Lock()
	defer s.hub.mu.Unlock()
	if s.queueStart == nil {
		s.queueStart = slices.Clone(s.source.head.next)
	}
	if spans, some := s.written.spansTo(s.queueStart); some {
		return nil, nil, spans, s.ended
	}
	items, s.lastText = s.queue, append(s.lastText, s.queueHolds...)
	s.queue, s.queueBytes, s.queueHolds = nil, 0, nil
	if s.ended == nil { // or the head has passed what was not queued
		reached, _ = s.source.head.spansTo(s.source.head.next)
	}
	return items, reached, nil, s.ended
}

func (s *Stream) endedBy() error {
	s.hub.mu.Lock()
	defer s.hub.mu.Unlock()
	return s.ended
}

// skipToHead passes over the records that did not match, so that a reader who resumes need not fetch them.
func (s *Stream) skipToHead() {
	s.hub.mu.Lock()
	defer s.hub.mu.Unlock()
	if s.queueStart == nil || len(s.queue) > 0 || s.ended != nil {
		return
	}
	if _, behind := s.written.spansTo(s.queueStart); !behind {
		reached, _ := s.source.head.spansTo(s.source.head.next)
		s.written.advance(reached)
	}
}

// catchUp moves the spans past one fetch. While Kafka or memory is short, it leaves them as they are.
func (s *Stream) catchUp(ctx context.Context, spans []kafka.Span) (items []item, err error) {
	waiting, cancel := context.WithTimeout(ctx, catchUpTimeout)
	defer cancel()
	if s.hub.catchUps.Acquire(waiting, 1) != nil {
		return nil, ctx.Err()
	}
	defer s.hub.catchUps.Release(1)
	memory, err := s.hub.config.Memory.Acquire(waiting, s.owner, catchUpCost)
	if err != nil {
		s.hub.mu.Lock()
		defer s.hub.mu.Unlock()
		s.detach() // queues may be what holds the memory
		return nil, ctx.Err()
	}
	s.lastText = append(s.lastText, memory)
	fetched, err := s.source.catchUp.Fetch(spans, catchUpBytes)
	fetched.Each(s.hub.table.Has, func(record kafka.Record) {
		match(&s.hub.table, record, func(id string, i item) {
			if id == s.id {
				items = append(items, i)
			}
		})
	})
	memory.Shrink(int64(2 * sizeOf(items)))
	if errors.Is(err, kafka.ErrOutOfRange) {
		return nil, ErrInterrupted // its reader is told of the gap when it resumes
	} else if fetched.Empty() {
		_, _ = s.source.catchUp.TopicID() // for the new leader, if there is one
		backoff.Sleep(ctx, 2*fetchInterval)
	}
	return items, nil
}

// render gives each event the position after it. Within a record that is the position before the record, so none of its edits is missed.
func (s *Stream) render(items []item) (text []byte) {
	for n, i := range items {
		if i.offset < s.written.next[i.partition] { // it has resumed from a gateway that was ahead of this one
			continue
		}
		s.written.next[i.partition] = i.offset
		if last := n+1 == len(items) || items[n+1].offset != i.offset || items[n+1].partition != i.partition; last {
			s.written.next[i.partition]++
		}
		text = s.endEvent(append(text, i.lines...))
	}
	return text
}

func (s *Stream) endEvent(text []byte) []byte {
	return append(s.written.appendTo(append(text, "id: "...)), "\n\n"...)
}

// enqueue needs the hub's lock.
func (s *Stream) enqueue(items []item) {
	defer s.wake.Wake()
	if s.queueStart == nil {
		return
	}
	size := sizeOf(items)
	// The text that is made of the items takes as much again.
	if memory, admitted := s.hub.config.Memory.TryAcquire(s.owner, int64(2*size)); admitted {
		s.queue, s.queueBytes, s.queueHolds = append(s.queue, items...), s.queueBytes+size, append(s.queueHolds, memory)
		if s.queueBytes <= maxQueueBytes {
			return
		}
	}
	s.hub.overflows.Inc()
	s.detach()
}

// detach drops the queue, and so has the stream catch up. It needs the hub's lock.
func (s *Stream) detach() {
	releaseAll(&s.queueHolds)
	s.queueStart, s.queue, s.queueBytes = nil, nil, 0
	s.wake.Wake()
}

// Close frees all that the stream holds.
func (s *Stream) Close() {
	h := s.hub
	h.mu.Lock()
	defer h.mu.Unlock()
	s.detach()
	releaseAll(&s.lastText)
	s.slot.Release()
	if sub := h.subscriptions[s.id]; sub != nil && sub.streams[s] {
		if delete(sub.streams, s); len(sub.streams) == 0 {
			h.drop(s.id, nil)
		}
	}
}

func sizeOf(items []item) (size int) {
	for _, i := range items {
		size += len(i.lines)
	}
	return size
}

func releaseAll(grants *[]*budget.Grant) {
	for _, grant := range *grants {
		grant.Release()
	}
	*grants = nil
}
