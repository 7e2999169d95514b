package chaos

import (
	"context"
	"maps"
	"slices"
	"sync"
	"time"

	"github.com/google/uuid"

	"example.com/ncmp/pkg/events"
	"example.com/ncmp/pkg/kafka"
	"example.com/ncmp/test/chaos/history"
)

// A watcher is the plugins' side of subscriptions.
type watcher struct {
	mu      sync.Mutex
	watched map[history.Unit]bool
	// next is each partition's next offset, so that no request is applied again out of order.
	next map[int32]int64
}

func (r *run) watch() {
	r.watcher.watched, r.watcher.next = map[history.Unit]bool{}, map[int32]int64{}
	r.lasting.Go(func() {
		r.cluster.Consume(r.ctx, "subscriptions", r.topics.PluginSubscriptions, func(_ context.Context, records []kafka.Record) error {
			for _, record := range records {
				r.handleSubscription(record)
			}
			return nil
		})
	})
}

func (r *run) handleSubscription(record kafka.Record) {
	attributes := events.ReadCloudEvent(record)
	at := slices.IndexFunc(r.plugins, func(p *plugin) bool { return p.url() == events.AddresseeOf(attributes.CorrelationID) })
	request, err := events.DecodePluginSubscription(record.Value)
	if at < 0 || err != nil {
		r.breakdown("no plugin can use the subscription request %s", attributes.CorrelationID)
		return
	}
	p, w := r.plugins[at], &r.watcher
	w.mu.Lock()
	defer w.mu.Unlock()
	if record.Offset < w.next[record.Partition] {
		return
	}
	w.next[record.Partition] = record.Offset + 1
	// Of a silent plugin, nobody knows whether it did as it was asked.
	if mood(p.mood.Load()) == silent && p.answers.Add(1)%2 == 0 {
		return
	}
	for _, unit := range unitsOf(request.Predicates) {
		if w.watched[unit] = true; attributes.Type == events.SubscriptionDeleteRequest {
			delete(w.watched, unit)
		}
	}
	p.answerLater(func() []kafka.Record {
		return []kafka.Record{events.NewSubscriptionReply(true).Record(r.topics.PluginReplies, attributes, uuid.NewString(), time.Now())}
	})
}

func unitsOf(predicates []events.Predicate) (units []history.Unit) {
	for _, predicate := range predicates {
		for _, handle := range predicate.Targets {
			for _, path := range predicate.Scope.Paths {
				units = append(units, history.Unit{Handle: handle, Path: path})
			}
		}
	}
	return units
}

func (w *watcher) units() []history.Unit {
	w.mu.Lock()
	defer w.mu.Unlock()
	return slices.Collect(maps.Keys(w.watched))
}
