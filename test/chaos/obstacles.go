package chaos

import (
	"github.com/IBM/sarama"

	"example.com/ncmp/pkg/kafka"
	"example.com/ncmp/test/chaos/history"
)

// heldResource is one that the steady plugin answers only once the client's topic is gone.
const heldResource = "held"

// doomNextTopic creates it well before its use, so that every broker knows it by then.
func (r *run) doomNextTopic() {
	if r.doomedTopic = r.newName("doomed"); !r.createTopic(kafka.TopicSpec{Name: r.doomedTopic}) {
		r.breakdown("cannot create %s", r.doomedTopic)
	}
}

// deleteTopic takes a client's topic away between a request and its results.
// If another fault gets timeouts there first, it tries again with a new topic.
func (c *client) deleteTopic() (topic string) {
	c.await(func() bool {
		topic = c.doomedTopic
		defer c.doomNextTopic()
		return c.deleteUnderRequest(topic).Counts.Undeliverable > 0
	})
	c.overtake("a deleted topic", func() bool { return true }, c.steady)
	return topic
}

func (c *client) deleteUnderRequest(topic string) (last status) {
	c.steady.hold.Lock()
	var doomed history.Request
	c.await(func() bool {
		b := batch{Request: history.Request{TopicDeleted: true}}
		c.addRead(&b, heldResource, some(c.dice, c.steady.handles, 100))
		doomed = c.submitBatch(b, topic)
		return !doomed.Refused
	})
	if !c.insist(sarama.ErrUnknownTopicOrPartition, func(admin sarama.ClusterAdmin) error { return admin.DeleteTopic(topic) }) {
		c.breakdown("cannot delete %s", topic)
	}
	c.steady.hold.Unlock()
	c.await(func() bool { last = c.status(doomed.ID); return last.State == "completed" })
	return last
}

// flood sends a huge batch that is never answered, and then more until one is shed. The
// first can drain only by timeouts, in minutes, so it outlasts any request that does not wait for it.
func (c *client) flood() string {
	const size = 45_000
	var ballast []string
	add := func() bool {
		b := batch{Request: history.Request{Ballast: true, Cancelled: true}}
		for range size / handlesPerPlugin {
			c.addRead(&b, unanswerable, c.tarpit.handles)
		}
		request := c.submitBatch(b, clientTopic)
		if !request.Refused {
			ballast = append(ballast, request.ID)
		}
		return !request.Refused
	}
	c.roomWanted.Store(true)
	added := c.await(add)
	if c.roomWanted.Store(false); added {
		c.overtake("a huge batch at a silent plugin", func() bool { return c.status(ballast[0]).Counts.Pending > 0 }, c.steady, c.tarpit)
	}

	// Replicas go by a count that can be a second old, so each may fill the room.
	flood := history.Flood{Limit: replicaCount * maxOpenTargets}
	clearAway := func() {
		open := 0
		for _, id := range ballast {
			open += c.status(id).Counts.Pending
			c.cancel(id)
		}
		flood.Open, ballast = max(flood.Open, open), nil
	}
	// A batch in doubt is sent until it is accepted, so room is made at the first 429.
	c.onShed = func() {
		flood.Shed, c.onShed = true, nil
		c.roomWanted.Store(true)
		clearAway()
	}
	c.await(func() bool { add(); return flood.Shed || len(ballast)*size > flood.Limit })
	c.onShed = nil
	c.roomWanted.Store(false)
	clearAway()
	c.record(func(h *history.History) { h.Floods = append(h.Floods, flood) })
	return c.tarpit.link.name
}

// overtake reads a device of each plugin, and records whether that ended while the obstacle stood.
func (c *client) overtake(obstacle string, stands func() bool, plugins ...*plugin) {
	for _, p := range plugins {
		var request history.Request
		ended := c.await(func() bool { request = c.submitRead(p.handles[0], false); return !request.Refused }) &&
			c.await(func() bool { return c.status(request.ID).State == "completed" })
		overtaking := history.Overtaking{Obstacle: obstacle, Passed: ended && stands()}
		c.record(func(h *history.History) { h.Overtakings = append(h.Overtakings, overtaking) })
	}
}
