package kafka

import (
	"context"
	"errors"
	"maps"
	"sync"
	"time"
)

// How long a client's topic may fail, while NCMP's own topics work, before
// its records become dead letters. Other clients wait that long, once.
const (
	missingTopicTimeout = 300 * time.Millisecond
	failingTopicTimeout = 20 * time.Second
	// A failure this long after the last starts a new streak.
	streakGap = time.Minute
	// No more than this counts between two failures, since the process may have been frozen, or busy elsewhere.
	longestStep = 5 * time.Second
)

// Patience is a retry timeout for each partition: it decides when Writers and
// Deliver stop waiting for a client's topic.
type Patience struct {
	probe func(context.Context) error

	mu      sync.Mutex
	streaks map[topicPartition]failureStreak
	swept   time.Time
}

// A failureStreak is consecutive failures on one partition.
type failureStreak struct {
	latest time.Time
	lasted time.Duration
	// missing says that the topic was not there at the latest, and missingFor how long that has been so.
	missing    bool
	missingFor time.Duration
}

// after adds a failure.
func (t failureStreak) after(now time.Time, missing bool) failureStreak {
	if now.Sub(t.latest) > streakGap {
		return failureStreak{latest: now, missing: missing}
	}
	step := min(now.Sub(t.latest), longestStep)
	next := failureStreak{latest: now, lasted: t.lasted + step, missing: missing}
	if missing && t.missing {
		next.missingFor = t.missingFor + step
	}
	return next
}

func (t failureStreak) tooLong() bool {
	return t.lasted > failingTopicTimeout || t.missingFor > missingTopicTimeout
}

// NewPatience takes a probe that fails in an outage, which is waited out however long it lasts.
func NewPatience(probe func(context.Context) error) *Patience {
	return &Patience{probe: probe, streaks: map[topicPartition]failureStreak{}}
}

// succeeded notes a success.
func (p *Patience) succeeded(at topicPartition) {
	if p != nil {
		p.mu.Lock()
		defer p.mu.Unlock()
		delete(p.streaks, at)
		delete(p.streaks, topicPartition{at.topic, unknownPartition}) // the topic can be looked up again
	}
}

// exhausted notes a failure, and tells whether they have gone on for long enough.
func (p *Patience) exhausted(ctx context.Context, at topicPartition, cause error) bool {
	if p == nil || ctx.Err() != nil {
		return false
	}
	outage, now := p.probe(ctx) != nil, time.Now()
	p.mu.Lock()
	defer p.mu.Unlock()
	if outage {
		clear(p.streaks)
		return false
	}
	if now.Sub(p.swept) > time.Second {
		p.swept = now
		maps.DeleteFunc(p.streaks, func(_ topicPartition, t failureStreak) bool { return now.Sub(t.latest) > streakGap })
	}
	p.streaks[at] = p.streaks[at].after(now, errors.Is(cause, ErrUnknownTopic))
	return p.streaks[at].tooLong()
}
