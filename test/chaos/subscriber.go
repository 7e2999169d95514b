package chaos

import (
	"net/http"
	"slices"

	"example.com/ncmp/pkg/events"
	"example.com/ncmp/pkg/kafka"
	"example.com/ncmp/test/chaos/history"
	"example.com/ncmp/test/stack"
)

// A subscriber makes and deletes subscriptions that share units with those of others.
type subscriber struct {
	// deletable took one attempt. Any other may yet be made again by a gateway that was frozen.
	deletable []string
}

type subscription struct {
	history.Subscription
	predicates []events.Predicate
}

func (c *client) newSubscription(handles []string, paths ...string) subscription {
	predicates := []events.Predicate{{Targets: handles, Scope: events.Scope{Datastore: stack.Running, Paths: paths}}}
	return subscription{history.Subscription{ID: c.newName("subscription"), Units: unitsOf(predicates)}, predicates}
}

func (s *subscriber) step(c *client, create func(subscription) (once bool), remove func(id string)) {
	if len(s.deletable) > c.IntN(8) {
		id := takeOne(c.dice, &s.deletable)
		remove(id)
		c.record(func(h *history.History) {
			h.Subscriptions[slices.IndexFunc(h.Subscriptions, func(s history.Subscription) bool { return s.ID == id })].Deleted = true
		})
		return
	}
	// The handles in use move on, so that the subscriptions that stay do not come to cover them all.
	first := int(c.targets.Load()/4000) % (handlesPerPlugin - 30)
	handles := slices.Concat(some(c.dice, pick(c.dice, c.moody).handles[first:first+10], 4), some(c.dice, c.steady.handles[first:first+10], 4))
	made := c.newSubscription(handles, some(c.dice, []string{"/a", "/b", "/c", "/d"}, 2)...)
	if create(made) {
		s.deletable = append(s.deletable, made.ID)
	}
	c.record(func(h *history.History) { h.Subscriptions = append(h.Subscriptions, made.Subscription) })
}

func (s *subscriber) overREST(c *client) {
	s.step(c, func(made subscription) bool {
		_, once := c.persist(call{route: history.SubscriptionRoute, method: http.MethodPost, path: stack.SubscriptionsPath,
			body: stack.Object{"subscriptionId": made.ID, "predicates": made.predicates}})
		return once
	}, func(id string) {
		c.persist(call{route: history.SubscriptionRoute, method: http.MethodDelete, path: stack.SubscriptionPath(id)})
	})
}

func (s *subscriber) overKafka(c *client) {
	send := func(kind, id string, data stack.Object) {
		data["subscriptionId"] = id
		attributes := events.CloudEvent{ID: c.newName("event"), Source: "chaos", Type: kind}
		record := kafka.Record{Topic: c.topics.Subscriptions, Key: []byte(id), Headers: attributes.Headers(), Value: encode(stack.Object{"data": data})}
		c.publish(record)
	}
	s.step(c, func(made subscription) bool {
		send(events.SubscriptionCreateRequest, made.ID, stack.Object{"predicates": made.predicates})
		return true
	}, func(id string) { send(events.SubscriptionDeleteRequest, id, stack.Object{}) })
}

// subscriptions returns the state of each.
func (c *client) subscriptions() map[string]string {
	states := map[string]string{}
	for _, s := range list[struct{ SubscriptionID, State string }](c, history.SubscriptionRoute, stack.SubscriptionsPath+"?limit=500") {
		states[s.SubscriptionID] = s.State
	}
	return states
}
