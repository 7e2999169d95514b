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
	missingTopicPatience = 300 * time.Millisecond
	failingTopicPatience = 20 * time.Second
	// A failure this long after the last starts a new run.
	troubleGap = time.Minute
	// No more than this counts between two failures, since the process may have been frozen, or busy elsewhere.
	longestStep = 5 * time.Second
)

// Patience decides when Writers and Deliver stop waiting for a client's topic.
type Patience struct {
	probe func(context.Context) error

	mu      sync.Mutex
	trouble map[place]trouble
	swept   time.Time
}

// trouble is a run of failures on one partition.
type trouble struct {
	latest time.Time
	lasted time.Duration
	// missing says that the topic was not there at the latest, and missingFor how long that has been so.
	missing    bool
	missingFor time.Duration
}

// after adds a failure.
func (t trouble) after(now time.Time, missing bool) trouble {
	if now.Sub(t.latest) > troubleGap {
		return trouble{latest: now, missing: missing}
	}
	step := min(now.Sub(t.latest), longestStep)
	next := trouble{latest: now, lasted: t.lasted + step, missing: missing}
	if missing && t.missing {
		next.missingFor = t.missingFor + step
	}
	return next
}

func (t trouble) tooLong() bool {
	return t.lasted > failingTopicPatience || t.missingFor > missingTopicPatience
}

// NewPatience takes a probe that fails in an outage, which is waited out however long it lasts.
func NewPatience(probe func(context.Context) error) *Patience {
	return &Patience{probe: probe, trouble: map[place]trouble{}}
}

// restore notes a success.
func (p *Patience) restore(at place) {
	if p != nil {
		p.mu.Lock()
		defer p.mu.Unlock()
		delete(p.trouble, at)
	}
}

// exhausted notes a failure, and tells whether they have gone on for long enough.
func (p *Patience) exhausted(ctx context.Context, at place, cause error) bool {
	if p == nil || ctx.Err() != nil {
		return false
	}
	outage, now := p.probe(ctx) != nil, time.Now()
	p.mu.Lock()
	defer p.mu.Unlock()
	if outage {
		clear(p.trouble)
		return false
	}
	if now.Sub(p.swept) > time.Second {
		p.swept = now
		maps.DeleteFunc(p.trouble, func(_ place, t trouble) bool { return now.Sub(t.latest) > troubleGap })
	}
	p.trouble[at] = p.trouble[at].after(now, errors.Is(cause, ErrUnknownTopic))
	return p.trouble[at].tooLong()
}
