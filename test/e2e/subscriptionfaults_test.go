package e2e

import (
	"errors"
	"slices"
	"strconv"
	"strings"
	"syscall"
	"testing"
	"time"

	"github.com/IBM/sarama"
	"github.com/stretchr/testify/assert"
	"github.com/stretchr/testify/require"

	"example.com/ncmp/pkg/events"
	"example.com/ncmp/pkg/kafka"
	"example.com/ncmp/test/stack"
)

func TestASilentPluginIsReportedAtTheTimeoutAndCaughtUpLater(t *testing.T) {
	s, client := startSubscribing(t, "NCMP_SUBSCRIPTION_TIMEOUT=10s", "NCMP_SUBSCRIPTION_MAX_RESEND_DELAY=5s")
	third := s.AddStub()
	s.CreateReady(t, "grpc://"+third.GRPC, "far")
	replies, all := s.Kafka.Follow(t, s.Topics.PluginReplies), targets("device-1", "device-2", "far")
	// The plugins must have joined their groups before a timer runs.
	client.Create(t, "warm", stack.Predicate(all, "/warm"))
	s.AwaitSubscription(t, "warm", "ACCEPTED")

	for _, killed := range []bool{false, true} {
		id := "killed=" + strconv.FormatBool(killed)
		third.Behave(t, "", object{"silent": true})
		if killed { // the replies then come while no coordinator runs
			s.Stub.Signal(syscall.SIGSTOP)
		}
		client.Create(t, id, stack.Predicate(all, "/"+id))
		client.Requests.Nth(t, id, 3)
		if killed {
			s.Coordinators.Kill()
			s.Stub.Signal(syscall.SIGCONT)
			for _, request := range stack.Keyed(client.Requests.Records(), id)[:3] {
				if !strings.HasSuffix(request.Header("ce_correlationid"), third.GRPC) {
					replies.Nth(t, request.Header("ce_id"), 1)
				}
			}
			s.Coordinators.Start()
		}

		partial := client.Outcome(t, id, 1)
		assertOutcome(t, partial, all[:2], nil, all[2:])
		assertResponded(t, partial, "result", "2 of 3 is 66")
		elapsed, err := strconv.Atoi(partial.Header("ce_elapsedms"))
		require.NoError(t, err)
		assert.GreaterOrEqual(t, elapsed, 10_000)
		assert.NotContains(t, third.Watches(t, "far"), "/"+id)

		third.Behave(t, "", object{})
		complete := client.Outcome(t, id, 2)
		assertOutcome(t, complete, all, nil, nil)
		assertResponded(t, complete, "result", "3 of 3 is 100")
		assert.Contains(t, third.Watches(t, "far"), "/"+id)
	}
	assert.Len(t, stack.Keyed(client.Outcomes.All(t), "killed=false"), 2)
	assert.Empty(t, s.Stub.Watches(t, "far"), "a plugin has taken another's request")
	assert.Empty(t, third.Watches(t, "device-1"), "a plugin has taken another's request")

	t.Run("an id that timed out gets a timer again", func(t *testing.T) {
		third.Behave(t, "", object{"silent": true})
		client.Delete(t, "killed=false")
		deleted := client.Outcome(t, "killed=false", 3)
		assert.Equal(t, "subscriptionDeleteResponse", deleted.Header("ce_type"))
		assertOutcome(t, deleted, all[:2], nil, all[2:])
		third.Behave(t, "", object{})
		assertOutcome(t, client.Outcome(t, "killed=false", 4), all, nil, nil)
		assert.NotContains(t, third.Watches(t, "far"), "/killed=false")
	})
}

func TestSubscriptionsFollowTheInventory(t *testing.T) {
	s, client := startSubscribing(t, "NCMP_SUBSCRIPTION_TIMEOUT=1h")
	plugin := "http://" + s.Stub.HTTP
	remove := func(ids ...string) {
		s.Register(t, object{"dmiPlugin": plugin, "removedCmHandles": ids}).Expect(200)
	}
	all := s.CreateReady(t, plugin, "kept", "removed", "missed", "reborn")
	client.Create(t, "s", stack.Predicate(all, "/a"))
	client.Outcome(t, "s", 1)

	remove("removed")
	outcome := client.Outcome(t, "s", 2)
	assertOutcome(t, outcome, targets("kept", "missed", "reborn"), targets("removed"), nil)
	assert.Equal(t, "the cm handle was removed", outcome.Header("ce_reason"))

	s.Coordinators.Stop()
	remove("missed", "reborn")
	s.CreateReady(t, plugin, "reborn")
	s.Coordinators.Start()
	assertOutcome(t, client.Outcome(t, "s", 3), all[:1], all[1:], nil)
	stack.Await(t, "the plugin to drop them", func() bool {
		return !slices.ContainsFunc(all[1:], func(id string) bool { return len(s.Stub.Watches(t, id)) > 0 })
	})
	assert.Len(t, s.Stub.Watches(t, "kept"), 1)

	t.Run("a request waits for a gateway, and a delete needs none", func(t *testing.T) {
		s.Gateways.Stop()
		client.Delete(t, "s")
		assertOutcome(t, client.Outcome(t, "s", 4), all, nil, nil)
		client.Create(t, "patient", stack.Predicate(targets("reborn"), "/a"))
		stack.Await(t, "a failed look-up", func() bool {
			return slices.ContainsFunc(s.Coordinators, func(p *stack.Process) bool { return strings.Contains(p.Log(), "will handle the request again") })
		})
		s.Gateways.Start()
		assertOutcome(t, client.Outcome(t, "patient", 1), targets("reborn"), nil, nil)
	})
}

// The test plays the plugins here, which only read Kafka.
func TestPluginsWithTheirOwnTopicsAndForms(t *testing.T) {
	t.Parallel()
	s := stack.New(t, stack.Options{})
	shared, small, homeless, oslo := deadPlugin("http"), deadPlugin("http"), deadPlugin("http"), deadPlugin("http")
	own, missing := s.Kafka.NewTopicLike(t, kafka.TopicSpec{MaxRecordBytes: 4096, Partitions: 4}), s.Topics.PluginSubscriptions+"-missing"
	services := slices.Concat(s.Gateways, s.Coordinators)
	for _, p := range services {
		p.Env = append(p.Env, "NCMP_SUBSCRIPTION_TIMEOUT=1h", "NCMP_SUBSCRIPTION_MAX_RESEND_DELAY=1h",
			"NCMP_PLUGIN_TOPICS="+small+"="+own.Name+","+homeless+"="+missing, "NCMP_PLUGIN_FORMS="+oslo+"=merging")
	}
	services.Start()
	client, dead := s.NewSubscriber(t), s.Kafka.Follow(t, s.Topics.DeadLetters)
	accept := func(request kafka.Record, key string) {
		reply := events.NewSubscriptionReply(true).Record(s.Topics.PluginReplies, events.ReadCloudEvent(request), "reply", time.Now())
		reply.Key = []byte(key)
		s.Kafka.Publish(t, reply)
	}
	s.Create(t, shared, "", "on-shared")

	t.Run("a large request is split, and each part needs its own reply", func(t *testing.T) {
		ids := stack.IDs("small", 200)
		s.Create(t, small, "", ids...)
		client.Create(t, "split", stack.Predicate(ids, "/a"))
		client.Create(t, "next", stack.Predicate(ids[:1], "/b"))
		own.Nth(t, "next", 1)
		var parts []kafka.Record
		stack.Await(t, "all parts", func() bool {
			var named []string
			parts = stack.Keyed(own.Records(), "split")
			for _, part := range parts {
				body, err := events.DecodePluginSubscription(part.Value)
				require.NoError(t, err)
				named = append(named, body.Predicates[0].Targets...)
			}
			return slices.Equal(ids, named)
		})
		require.Greater(t, len(parts), 2)
		for _, record := range own.Records() {
			assert.Equal(t, parts[0].Partition, record.Partition)
		}
		assert.Empty(t, client.Requests.All(t), "the shared topic shows this plugin's private properties")

		accept(parts[0], "ambiguous")
		assert.Contains(t, dead.Nth(t, "ambiguous", 1).Header(kafka.HeaderDetails), "several open requests")
		for _, part := range parts[1:] {
			accept(part, part.Header("ce_id"))
			accept(part, part.Header("ce_id"))
		}
		s.Kafka.AwaitCommitted(t, "subscription-replies", s.Topics.PluginReplies)
		s.AwaitSubscription(t, "split", "PENDING")
		accept(parts[0], "no longer ambiguous")
		assertOutcome(t, client.Outcome(t, "split", 1), ids, nil, nil)
		assert.Len(t, dead.All(t), 1, "a repeated reply is no dead letter")
	})

	t.Run("a plugin whose topic is missing delays no other", func(t *testing.T) {
		s.Create(t, homeless, "", "on-homeless")
		client.Create(t, "waiting", stack.Predicate(targets("on-homeless", "on-shared"), "/a"))
		request := client.Requests.Nth(t, "waiting", 1)
		accept(request, request.Header("ce_id"))

		s.Kafka.Admin(t, func(_ sarama.Client, admin sarama.ClusterAdmin) {
			require.NoError(t, admin.CreateTopic(missing, &sarama.TopicDetail{NumPartitions: 1, ReplicationFactor: 1}, false))
		})
		request = s.Kafka.Follow(t, missing).Nth(t, "waiting", 1)
		accept(request, request.Header("ce_id"))
		assertOutcome(t, client.Outcome(t, "waiting", 1), targets("on-homeless", "on-shared"), nil, nil)
	})

	t.Run("a form that the plugin does not read is rejected at once", func(t *testing.T) {
		master := s.AddStub("NCMP_STUB_SUBSCRIPTION_FORM=data-job")
		s.Create(t, "grpc://"+master.GRPC, "", "on-master")
		s.Register(t, object{"dmiPlugin": oslo, "createdCmHandles": []object{{"cmHandle": "on-oslo", "alternateId": "/Node=oslo"}}}).Expect(200)
		client.Job(t, "dataJobCreated", "by setting", `/Node[id="oslo"]`)
		assert.Equal(t, "the plugin "+oslo+" does not read data-job subscriptions", client.Outcome(t, "by setting", 1).Header("ce_reason"))

		// A request waits only a moment for a description, which a loaded machine can exceed.
		tries := 0
		stack.Await(t, "the plugin's description to count", func() bool {
			tries++
			body := object{"subscriptionId": strconv.Itoa(tries), "predicates": []object{stack.Predicate(targets("on-master"), "/a")}}
			return strings.Contains(s.Do(t, post, stack.SubscriptionsPath, body).Expect(201).Body, "does not read merging subscriptions")
		})
	})
}

// Timers wait for replies that are not handled yet, here for longer than the test would.
func TestATransactionsMarkerDelaysNoTimeout(t *testing.T) {
	s, client := startSubscribing(t, "NCMP_SUBSCRIPTION_TIMEOUT=1s", "NCMP_KAFKA_SESSION_TIMEOUT=50s")
	config := sarama.NewConfig()
	config.Net.MaxOpenRequests, config.Producer.RequiredAcks, config.Producer.Idempotent = 1, sarama.WaitForAll, true
	config.Producer.Return.Successes, config.Producer.Transaction.ID = true, s.Topics.PluginReplies
	producer, err := sarama.NewSyncProducer([]string{s.Kafka.Address}, config)
	require.NoError(t, err)
	defer producer.Close()
	require.NoError(t, producer.BeginTxn())
	_, _, err = producer.SendMessage(&sarama.ProducerMessage{Topic: s.Topics.PluginReplies, Value: sarama.StringEncoder("{}")})
	require.NoError(t, errors.Join(err, producer.CommitTxn()))

	s.Stub.Behave(t, "", object{"silent": true})
	client.Create(t, "late", stack.Predicate(targets("device-1"), "/a"))
	assertOutcome(t, client.Outcome(t, "late", 1), nil, nil, targets("device-1"))
}
