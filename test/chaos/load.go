package chaos

import (
	"context"
	"fmt"
	"net/http"
	"slices"
	"strings"
	"sync"
	"time"

	"example.com/ncmp/pkg/backoff"
	"example.com/ncmp/pkg/events"
	"example.com/ncmp/pkg/kafka"
	"example.com/ncmp/test/chaos/history"
	"example.com/ncmp/test/stack"
)

// nameResource is one that the stub has. The scripted plugins answer as it does.
const nameResource = "radio:node/name"

// startLoad starts the clients. Each ends with ctx, once it knows the fate of its last request.
func (r *run) startLoad(ctx context.Context) *sync.WaitGroup {
	var clients sync.WaitGroup
	every := func(interval time.Duration, step func(*client)) {
		c := r.newClient()
		clients.Go(func() {
			for backoff.Sleep(ctx, c.about(interval)) {
				step(c)
			}
		})
	}
	for lane := range 4 {
		every(900*time.Millisecond, (*client).readMany)
		every(600*time.Millisecond, func(c *client) { c.write(lane) })
	}
	for range 2 {
		every(500*time.Millisecond, (*client).probe)
		every(500*time.Millisecond, (*client).readOne)
		every(time.Second, new(subscriber).overREST)
		every(4*time.Second, (*client).readSlowly)
	}
	every(time.Second, new(subscriber).overKafka)
	every(time.Second, (*client).readByMessage)
	every(time.Second, (*client).writeByMessage)
	every(4*time.Second, (*client).readLarge)
	every(400*time.Millisecond, (*client).readNow)
	every(time.Second, new(registrar).step)
	every(200*time.Millisecond, func(c *client) { c.publishChanges(1 + c.IntN(60)) })
	every(time.Second, (*client).litter)
	every(time.Second, (*client).writeCopied)
	return &clients
}

// someHandles are of one plugin. Those that are read a call or a record at a time come in smaller numbers.
func (c *client) someHandles() []string {
	if c.oneIn(10) {
		return some(c.dice, c.stubHandles, 30)
	}
	p := pick(c.dice, append([]*plugin{c.steady, c.steady, c.steady}, c.moody...))
	if p.plain {
		return some(c.dice, p.handles, 10)
	}
	return some(c.dice, p.handles, handlesPerPlugin)
}

func (c *client) readMany() {
	if c.roomWanted.Load() {
		return
	}
	b := batch{Request: history.Request{Completion: c.oneIn(3), Cancelled: c.oneIn(12)}}
	for range 2 + c.IntN(24) {
		c.addRead(&b, nameResource, c.someHandles())
	}
	if c.oneIn(5) {
		c.addRead(&b, nameResource, []string{"nobody"})
	}
	c.send(b)
}

// send gives some requests a deadline that may well pass, and cancels those that are meant to be.
func (c *client) send(b batch) {
	query := ""
	if c.oneIn(15) {
		query = "&timeout=2s"
	}
	if request := c.submitBatch(b, clientTopic+query); b.Cancelled && !request.Refused {
		c.cancel(request.ID)
	}
}

// write keeps to the handles of its lane, so the order of their writes is known. They are few, so that writes queue.
func (c *client) write(lane int) {
	const width = 12
	handles := pick(c.dice, append([]*plugin{c.steady, c.steady}, c.moody...)).handles[lane*width : (lane+1)*width]
	if c.oneIn(3) {
		target := history.Target{Operation: c.newName("write"), Handle: pick(c.dice, handles)}
		c.submit(history.Request{Targets: []history.Target{target}, Write: true, Single: true},
			call{method: http.MethodPut, path: stack.DataPath(target.Handle, target.Operation) + "&topic=" + clientTopic, body: stack.Object{"name": target.Operation}})
		return
	}
	b := batch{Request: history.Request{Completion: c.oneIn(3), Cancelled: c.oneIn(8)}}
	for range 1 + c.IntN(5) {
		c.addWrite(&b, some(c.dice, handles, width))
	}
	c.send(b)
}

func (c *client) readOne() {
	c.submitRead(c.someHandles()[0], false)
}

func (c *client) probe() {
	c.submitRead(pick(c.dice, c.steady.handles), true)
}

func (c *client) submitRead(handle string, probe bool) history.Request {
	return c.submit(history.Request{Targets: []history.Target{{Operation: c.newName("read"), Handle: handle}}, Single: true, Probe: probe},
		call{method: http.MethodGet, path: stack.DataPath(handle, nameResource) + "&topic=" + clientTopic})
}

func (c *client) readByMessage() {
	var b batch
	c.addRead(&b, nameResource, c.someHandles())
	c.sendMessage(b)
}

// writeByMessage takes its handles in turn, since messages on different partitions have no order.
func (c *client) writeByMessage() {
	var b batch
	handles := c.steady.handles[100:400]
	next := int(c.messageWrites.Add(1)) % len(handles)
	c.addWrite(&b, handles[next:next+1])
	c.sendMessage(b)
}

// sendMessage records the message's id as the request's, which is how its results name it.
func (c *client) sendMessage(b batch) {
	b.ID, b.ByMessage = c.newName("message"), true
	attributes := events.CloudEvent{ID: b.ID, Source: "chaos", Type: "request", Destination: clientTopic}
	if c.publish(kafka.Record{Topic: c.topics.Requests, Key: []byte(b.ID), Headers: attributes.Headers(), Value: encode(stack.Object{"operations": b.operations})}) {
		c.note(b.Request)
	}
}

func (c *client) readNow() {
	handle := pick(c.dice, c.steady.handles)
	c.do(call{route: history.ReadRoute, method: http.MethodGet, path: stack.DataPath(handle, nameResource), flaw: isOf(handle)})
}

func isOf(handle string) (flaw func(answer) string) {
	return func(a answer) string {
		var data deviceData
		if a.status == http.StatusOK && (!a.into(&data) || data.Name != handle) {
			return fmt.Sprintf("%.200s is not the data of %s", a.body, handle)
		}
		return ""
	}
}

// changingHandles report changes. The first half of them are routed to a subscription's topic.
func (r *run) changingHandles() []string {
	return r.steady.handles[handlesPerPlugin-20:]
}

func (c *client) publishChanges(count int) {
	const body = `{"data":{"push-change-update":{"datastore-changes":{"ietf-yang-patch:yang-patch":` +
		`{"patch-id":%q,"edit":[{"edit-id":"1","operation":"replace","target":"/node/cell=1"}]}}}}}`
	records := make([]kafka.Record, count)
	for i := range records {
		attributes := events.CloudEvent{ID: c.newName("change"), Source: "chaos", Type: "org.onap.cps.ncmp.events.avc1_0_0.AvcEvent", Time: time.Now()}
		records[i] = kafka.Record{
			Topic: c.topics.ChangesIn, Key: []byte(pick(c.dice, c.changingHandles())), Headers: attributes.Headers(), Value: fmt.Appendf(nil, body, attributes.ID),
		}
	}
	c.publish(records...)
}

// litter puts rubbish on a topic that NCMP reads.
func (c *client) litter() {
	t := c.topics
	topic := pick(c.dice, []string{t.Results, t.Requests, t.Subscriptions, t.PluginReplies, t.ChangesIn, t.Heartbeats})
	value := pick(c.dice, []string{"", "{", "[]", "\xff\x00", `{"data":7}`, strings.Repeat("[", 20_000)})
	c.poison(kafka.Record{Topic: topic, Key: []byte(c.newName("litter")), Value: []byte(value)})
}

// takeOne removes an item at random.
func takeOne[T any](d dice, items *[]T) T {
	at := d.IntN(len(*items))
	item := (*items)[at]
	*items = slices.Delete(*items, at, at+1)
	return item
}
