package e2e

import (
	"context"
	"fmt"
	"net"
	"slices"
	"strconv"
	"sync"
	"testing"
	"time"

	"github.com/stretchr/testify/assert"
	"github.com/stretchr/testify/require"
	"google.golang.org/grpc"
	"google.golang.org/grpc/codes"
	"google.golang.org/grpc/status"

	"example.com/ncmp/pkg/kafka"
	ncmpv1 "example.com/ncmp/proto/ncmp/v1"
	"example.com/ncmp/test/stack"
)

// A routeFeed stands in for the coordinator, with one route to a page.
type routeFeed struct {
	ncmpv1.UnimplementedRoutesServer

	mu      sync.Mutex
	history []*ncmpv1.Route
	down    bool
}

func (f *routeFeed) ListRoutes(_ context.Context, request *ncmpv1.ListRoutesRequest) (*ncmpv1.ListRoutesResponse, error) {
	f.mu.Lock()
	defer f.mu.Unlock()
	if f.down {
		return nil, status.Error(codes.Unavailable, "down")
	}
	from, _ := strconv.Atoi(request.GetCursor())
	to := min(from+1, len(f.history))
	return &ncmpv1.ListRoutesResponse{
		FromScratch: request.GetCursor() == "", Routes: f.history[from:to], Cursor: strconv.Itoa(to), More: to < len(f.history),
	}, nil
}

func (f *routeFeed) setDown(down bool) {
	f.mu.Lock()
	defer f.mu.Unlock()
	f.down = down
}

// put removes a subscription if it is given no paths.
func (f *routeFeed) put(id, topic, handle string, paths ...string) {
	f.mu.Lock()
	defer f.mu.Unlock()
	f.history = append(f.history, &ncmpv1.Route{
		SubscriptionId: id, Topic: topic, Removed: len(paths) == 0,
		Filters: []*ncmpv1.RouteFilter{{Handles: []*ncmpv1.RouteHandle{{Id: handle}}, Paths: paths}},
	})
}

func serveRoutes(t *testing.T) (feed *routeFeed, setting string) {
	listener, err := net.Listen("tcp", "127.0.0.1:0")
	require.NoError(t, err)
	server, feed := grpc.NewServer(), &routeFeed{}
	ncmpv1.RegisterRoutesServer(server, feed)
	go func() { _ = server.Serve(listener) }()
	t.Cleanup(server.Stop)
	return feed, "NCMP_COORDINATOR_ADDR=" + listener.Addr().String()
}

func TestChangesAreRouted(t *testing.T) {
	for mode, setting := range map[string]string{"window": "NCMP_CHANGES_HOLD=20ms", "transactions": "NCMP_CHANGES_EXACTLY_ONCE=true"} {
		t.Run(mode, func(t *testing.T) { testRouting(t, setting) })
	}
}

func testRouting(t *testing.T, setting string) {
	routes, address := serveRoutes(t)
	s := startStreams(t, address, setting)
	all, letters, feed := s.Kafka.Follow(t, s.Topics.ChangesOut), s.Kafka.Follow(t, s.Topics.DeadLetters), s.Kafka.Feed(t)
	change := func(id, handle string, targets ...string) kafka.Record {
		return changeOf(s, id, handle, time.Now(), targets...)
	}

	t.Run("a flood that nobody wants is skipped, but not the first change that is wanted", func(t *testing.T) {
		feed(slices.Repeat([]kafka.Record{change("unwanted", "z", "/node")}, 1500)...)
		s.Kafka.AwaitCommitted(t, "routing", s.Topics.ChangesIn)
		topic := s.Kafka.NewTopic(t)
		routes.put("first", topic.Name, "z", "/")
		feed(change("wanted", "z", "/node"))
		assert.Equal(t, []string{"wanted"}, changeIDs(topic.First(t, 1)))
	})

	t.Run("a subscription gets the changes on its handles and paths, once and whole", func(t *testing.T) {
		cells, everything := s.Kafka.NewTopic(t), s.Kafka.NewTopic(t)
		routes.put("cells", cells.Name, "a", "/node/cell", "//power")
		routes.put("everything", everything.Name, "a", "/")
		otherPath := change("other path", "a", "/alarms")
		wanted := change("wanted", "a", "/alarms", "/radio:node/cell=1/power", "/radio:node/cell=2")
		feed(change("other handle", "b", "/node/cell=1"), otherPath, wanted, change("last", "a", "/node"))

		assert.Equal(t, []string{"other path", "wanted", "last"}, changeIDs(everything.First(t, 3)))
		got := cells.First(t, 2)
		require.Equal(t, []string{"wanted", "last"}, changeIDs(got))
		assert.Equal(t, append(wanted.Headers, kafka.Header{Key: "ce_subscriptionid", Value: "cells"}), got[0].Headers)
		assert.Equal(t, []any{wanted.Key, wanted.Value}, []any{got[0].Key, got[0].Value})

		routes.put("cells", "", "")
		feed(change("after the delete", "a", "/node"))
		everything.First(t, 4)
		routes.put("again", cells.Name, "a", "/")
		feed(change("for the next", "a", "/node"))
		assert.Equal(t, []string{"wanted", "last", "for the next"}, changeIDs(cells.First(t, 3)))
	})

	t.Run("the first change after a new subscription is never missed", func(t *testing.T) {
		topic := s.Kafka.NewTopic(t)
		for i := range 10 {
			id := fmt.Sprint("quick-", i)
			routes.put(id, topic.Name, id, "/")
			feed(change(id, id, "/node"))
			assert.Equal(t, id, topic.First(t, i+1)[i].Header("ce_subscriptionid"))
		}
	})

	t.Run("routing pauses without the coordinator, while cm-events flows on", func(t *testing.T) {
		topic := s.Kafka.NewTopic(t)
		routes.setDown(true)
		routes.put("unseen", topic.Name, "c", "/")
		feed(change("in the outage", "c", "/node"))
		all.Await(t, func(r kafka.Record) bool { return r.Header("ce_id") == "in the outage" })
		stack.Await(t, "routing to pause", func() bool { return s.Forwarders.Metric("ncmp_routing_paused") == 1 })
		s.Forwarders.Stop()
		s.Forwarders.Start()
		routes.setDown(false)
		assert.Equal(t, []string{"in the outage"}, changeIDs(topic.First(t, 1)))
	})

	t.Run("a deleted topic costs only its own subscription", func(t *testing.T) {
		doomed, neighbour := s.Kafka.NewTopic(t), s.Kafka.NewTopic(t)
		routes.put("doomed", doomed.Name, "d", "/")
		routes.put("neighbour", neighbour.Name, "d", "/")
		feed(change("before", "d", "/node"))
		doomed.First(t, 1)
		s.Kafka.Delete(t, doomed.Name)
		feed(change("after", "d", "/node"))
		assert.Equal(t, []string{"before", "after"}, changeIDs(neighbour.First(t, 2)))
		letter := letters.First(t, 1)[0]
		assert.Equal(t, []string{"after", "doomed", "undeliverable", doomed.Name},
			[]string{letter.Header("ce_id"), letter.Header("ce_subscriptionid"), letter.Header("ncmp-reason"), letter.Header("ncmp-destination")})

		s.Kafka.Create(t, kafka.TopicSpec{Name: doomed.Name})
		feed(change("created again", "d", "/node"))
		assert.Equal(t, []string{"created again"}, changeIDs(s.Kafka.Follow(t, doomed.Name).First(t, 1)))
	})
}

func TestAWriteReachesTheTopicsOfItsSubscribers(t *testing.T) {
	s, client := startSubscribing(t)
	overKafka, overREST := s.Kafka.NewTopic(t), s.Kafka.NewTopic(t)
	enable := func(device, cell string) {
		s.Do(t, put, stack.DataPath(device, "radio:node/cell="+cell+"/enabled"), `{"radio:enabled":true}`).Expect(200)
	}
	client.Create(t, "one cell", stack.Predicate(targets("device-1"), "/radio:node/cell[id='2']"), "ce_destination", overKafka.Name)
	s.Do(t, post, stack.SubscriptionsPath, object{
		"subscriptionId": "all cells", "topic": overREST.Name, "predicates": []object{stack.Predicate(targets("device-1", "device-2"), "/node/cell")},
	})
	s.AwaitSubscription(t, "one cell", "ACCEPTED")
	s.AwaitSubscription(t, "all cells", "ACCEPTED")

	enable("device-2", "2")
	enable("device-1", "1")
	enable("device-1", "2")
	got := overKafka.First(t, 1)[0]
	assert.Equal(t, []string{"device-1", "one cell"}, []string{string(got.Key), got.Header("ce_subscriptionid")})
	assert.Contains(t, string(got.Value), "cell=2/enabled")
	assert.ElementsMatch(t, changeIDs(s.Kafka.Follow(t, s.Topics.ChangesOut).First(t, 3)), changeIDs(overREST.First(t, 3)))

	s.Coordinators.Kill()
	enable("device-1", "2")
	s.Kafka.Follow(t, s.Topics.ChangesOut).First(t, 4)
	s.Coordinators.Start()
	overKafka.First(t, 2)
}
