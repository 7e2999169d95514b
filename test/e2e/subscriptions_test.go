package e2e

import (
	"encoding/json"
	"fmt"
	"net/url"
	"strings"
	"testing"

	"github.com/stretchr/testify/assert"
	"github.com/stretchr/testify/require"

	"example.com/ncmp/pkg/kafka"
	"example.com/ncmp/test/stack"
)

// startSubscribing gives a test a stack with coordinators, and a client of it.
func startSubscribing(t *testing.T, env ...string) (*stack.Stack, *stack.Subscriber) {
	t.Parallel()
	s := stack.Start(t, stack.Options{Env: env, Coordinators: true})
	return s, s.NewSubscriber(t)
}

func targets(names ...string) []string {
	return append([]string{}, names...)
}

func assertOutcome(t *testing.T, outcome stack.Outcome, accepted, rejected, pending []string) {
	t.Helper()
	assert.Equal(t, [][]string{targets(accepted...), targets(rejected...), targets(pending...)}, [][]string{outcome.Accepted, outcome.Rejected, outcome.Pending},
		"accepted, rejected and pending; the reason is %q", outcome.Header("ce_reason"))
}

func assertResponded(t *testing.T, outcome stack.Outcome, step, share string) {
	t.Helper()
	assert.Equal(t, step+": "+share, fmt.Sprintf("%s: %s of %s is %s",
		outcome.Header("ce_step"), outcome.Header("ce_dmiresponded"), outcome.Header("ce_dmitotal"), outcome.Header("ce_percentresponded")))
}

func selectorOf(device, below string) string {
	return `/SubNetwork[id="Lab"]/ManagedElement[id="` + device + `"]` + below
}

// Each subtest has devices or paths of its own. No timer runs out, so every outcome is one that did not wait for it.
func TestSubscribing(t *testing.T) {
	s, client := startSubscribing(t, "NCMP_SUBSCRIPTION_TIMEOUT=1h", "NCMP_SUBSCRIPTION_MAX_RESEND_DELAY=1h")
	overGRPC, overREST := "grpc://"+s.Stub.GRPC, "http://"+s.Stub.HTTP

	t.Run("one outcome states the whole subscription", func(t *testing.T) {
		s.Register(t, object{"dmiPlugin": overREST, "createdCmHandles": []object{
			{"cmHandle": "whole", "alternateId": "/Net=whole", "cmHandleProperties": object{"password": "hunter2"}},
		}}).Expect(200)
		client.Create(t, "a#b", stack.Predicate(targets("device-1", "nobody", "/Net=whole"), "/whole"))

		outcome := client.Outcome(t, "a#b", 1)
		assert.JSONEq(t, `{"data":{"subscriptionId":"a#b","acceptedTargets":["device-1","/Net=whole"],"rejectedTargets":["nobody"],"pendingTargets":[]}}`, string(outcome.Value))
		assertResponded(t, outcome, "result", "2 of 2 is 100")
		for header, want := range map[string]string{
			"ce_specversion": "1.0", "ce_source": "NCMP", "ce_type": "subscriptionCreateResponse", "ce_correlationid": "a#b",
			"ce_dataschema": "urn:cps:org.onap.ncmp.events.subscription:1.0.0", "ce_dmiplugins": overGRPC + "," + overREST, "ce_reason": "cm handle not found",
		} {
			assert.Equal(t, want, outcome.Header(header), header)
		}
		assert.Regexp(t, `^\d+$`, outcome.Header("ce_elapsedms"))

		request := client.Requests.Await(t, func(r kafka.Record) bool { return r.Header("ce_correlationid") == "a#b#"+overREST })
		assert.Equal(t, "a#b", string(request.Key))
		assert.JSONEq(t, `{"data":{"cmHandles":[{"cmhandleId":"whole","privateProperties":{"password":"hunter2"}}],
			"predicates":[{"targetFilter":["whole"],"scopeFilter":{"datastore":"`+stack.Running+`","xpathFilter":["/whole"]}}]}}`, string(request.Value))
		assert.Len(t, stack.Keyed(client.Requests.All(t), "a#b"), 2)
		assert.NotContains(t, s.AwaitSubscription(t, "a#b", "PARTLY_ACCEPTED").Body, "hunter2")

		t.Run("as upstream's schemas have it", func(t *testing.T) {
			stack.RequireValid(t, stack.UpstreamSchema(t, "oslo/dmi-in-event-schema-1.0.0.json"), request.Value)
			schema := stack.UpstreamSchema(t, "oslo/ncmp-out-event-schema-1.0.0.json")
			for _, list := range []string{"acceptedTargets", "rejectedTargets", "pendingTargets"} {
				stack.At(schema, "definitions", "Data", "properties", list)["type"] = "array" // it says object, for a Java collection
			}
			stack.RequireValid(t, schema, outcome.Value)
			stack.RequireValid(t, stack.UpstreamSchema(t, "oslo/dmi-out-event-schema-1.0.0.json"), s.Kafka.Follow(t, s.Topics.PluginReplies).Nth(t, request.Header("ce_id"), 1).Value)
		})
	})

	t.Run("two steps", func(t *testing.T) {
		client.Create(t, "steps", stack.Predicate(targets("device-1", "device-2"), "/steps"), "ce_responsemode", "two-step")
		ack, result := client.Outcome(t, "steps", 1), client.Outcome(t, "steps", 2)
		assertOutcome(t, ack, nil, nil, targets("device-1", "device-2"))
		assertResponded(t, ack, "ack", "0 of 2 is 0")
		assert.Equal(t, overGRPC+","+overREST, ack.Header("ce_dmiplugins"))
		assertOutcome(t, result, targets("device-1", "device-2"), nil, nil)
		assertResponded(t, result, "result", "2 of 2 is 100")
	})

	t.Run("plugins get only what is new, and drop only what the last subscriber leaves", func(t *testing.T) {
		both := targets("device-3", "device-4")
		client.Create(t, "first", stack.Predicate(both, "/a"))
		client.Outcome(t, "first", 1)
		client.Create(t, "same", stack.Predicate(both, "/a"))
		assertResponded(t, client.Outcome(t, "same", 1), "result", "0 of 0 is 100")
		client.Send(t, "more", object{"data": object{"subscriptionId": "more", "predicates": []object{
			stack.Predicate(both, "/a"), stack.Predicate(targets("device-3"), "/a", "/b"),
		}}}, stack.Event("subscriptionCreateRequest")...)
		assertResponded(t, client.Outcome(t, "more", 1), "result", "1 of 1 is 100")
		assert.Contains(t, string(client.Requests.Nth(t, "more", 1).Value), `"xpathFilter":["/b"]}}]`)
		assert.Equal(t, []string{"/a", "/b"}, s.Stub.Watches(t, "device-3"))

		// One plugin has something to drop, and the other holds only what is shared.
		client.Delete(t, "more")
		deleted := client.Outcome(t, "more", 2)
		assert.Equal(t, "subscriptionDeleteResponse", deleted.Header("ce_type"))
		assertOutcome(t, deleted, both, nil, nil)
		client.Delete(t, "first")
		assertResponded(t, client.Outcome(t, "first", 2), "result", "0 of 0 is 100")
		assert.Equal(t, []string{"/a"}, s.Stub.Watches(t, "device-3"))
		client.Delete(t, "same")
		assertResponded(t, client.Outcome(t, "same", 2), "result", "2 of 2 is 100")
		assert.Empty(t, append(s.Stub.Watches(t, "device-3"), s.Stub.Watches(t, "device-4")...))

		client.Delete(t, "same")
		again := client.Outcome(t, "same", 3)
		assertOutcome(t, again, nil, nil, nil)
		assert.Equal(t, "no subscription has this id", again.Header("ce_reason"))
	})

	t.Run("a redelivered create gets its outcome again, and another body is rejected", func(t *testing.T) {
		for n := 1; n <= 2; n++ {
			client.Create(t, "twice", stack.Predicate(targets("device-1"), "/twice"))
			assertOutcome(t, client.Outcome(t, "twice", n), targets("device-1"), nil, nil)
		}
		client.Create(t, "twice", stack.Predicate(targets("device-2"), "/twice"))
		other := client.Outcome(t, "twice", 3)
		assertOutcome(t, other, nil, targets("device-2"), nil)
		assert.Contains(t, other.Header("ce_reason"), "another subscription has this id")
		assert.Len(t, stack.Keyed(client.Requests.All(t), "twice"), 1)
		s.AwaitSubscription(t, "twice", "ACCEPTED")
	})

	t.Run("a data job gets outcomes, and an unknown device does not stop the rest", func(t *testing.T) {
		cell, lost := selectorOf("device-5", `/node/cell[id="1"]`), selectorOf("nobody", "")
		client.Job(t, "dataJobCreated", "job", lost+" OR "+cell, "&& a comment", "//cell")
		assertOutcome(t, client.Outcome(t, "job", 1), targets(cell), targets(lost, "//cell"), nil)
		quoted, _ := json.Marshal(cell)
		body := `{"data":{"cmHandles":[{"cmhandleId":"device-5","privateProperties":{}}],
			"productionJobDefinition":{"targetSelector":{"dataNodeSelector":` + string(quoted) + `},"dataSelector":%s}}}`
		request := client.Requests.Nth(t, "job", 1)
		assert.JSONEq(t, fmt.Sprintf(body, `{"notificationTypes":["notifyMOIChanges"],"notificationFilter":""}`), string(request.Value))

		// The same text in the other form is not merged with it.
		client.Create(t, "not a job", stack.Predicate(targets("device-5"), cell))
		assertResponded(t, client.Outcome(t, "not a job", 1), "result", "1 of 1 is 100")

		client.Job(t, "dataJobDeleted", "job")
		assertOutcome(t, client.Outcome(t, "job", 2), targets(lost, cell, "//cell"), nil, nil)
		assert.JSONEq(t, fmt.Sprintf(body, `{}`), string(client.Requests.Nth(t, "job", 2).Value))
		assert.Len(t, s.Stub.Watches(t, "device-5"), 1)

		t.Run("as upstream's schema has it", func(t *testing.T) {
			schema := stack.UpstreamSchema(t, "master/ncmp/datajobs.subscription/data-job-subscription-dmi-in-event-schema-1.0.0.json")
			delete(stack.At(schema, "definitions"), "required") // misplaced there
			stack.RequireValid(t, schema, request.Value)
		})
	})

	t.Run("a rejection frees the target's other paths", func(t *testing.T) {
		client.Create(t, "holder", stack.Predicate(targets("device-6"), "/held"))
		client.Outcome(t, "holder", 1)
		s.Stub.Behave(t, "device-6", object{"calls": "subscriptions", "failStatus": 400})
		client.Create(t, "refused", stack.Predicate(targets("device-6", "device-7"), "/held", "/new"))
		outcome := client.Outcome(t, "refused", 1)
		assertOutcome(t, outcome, targets("device-7"), targets("device-6"), nil)
		assert.Equal(t, "the device is set to fail", outcome.Header("ce_reason"))

		s.Stub.Behave(t, "device-6", object{})
		client.Delete(t, "holder")
		client.Outcome(t, "holder", 2)
		assert.Empty(t, s.Stub.Watches(t, "device-6"))
	})

	t.Run("an invalid request is rejected, or without an id dead-lettered", func(t *testing.T) {
		dead := s.Kafka.Follow(t, s.Topics.DeadLetters)
		client.Create(t, "cached", object{"targetFilter": targets("device-1"), "scopeFilter": object{"datastore": "ncmp-datastore:operational"}})
		client.Create(t, "loop", stack.Predicate(targets("device-1"), "/"), "ce_destination", s.Topics.ChangesIn)
		client.Create(t, "typo", stack.Predicate(targets("device-1"), "/"), "ce_destination", "no-such-topic")
		client.Send(t, "appold", `{"data":{"subscription":{"clientID":"app","name":"old"},"predicates":{"targets":["device-1"]}}}`, stack.Event("subscriptionCreated")...)
		for id, cause := range map[string]string{
			"cached": "predicates[0].scopeFilter.datastore", "loop": "reserved", "typo": "not on the broker", "appold": "subscriptionCreateRequest",
		} {
			outcome := client.Outcome(t, id, 1)
			assertOutcome(t, outcome, nil, targets("device-1"), nil)
			assert.Contains(t, outcome.Header("ce_reason"), cause)
			s.Do(t, get, stack.SubscriptionPath(id), nil).Expect(404)
		}
		client.Send(t, "garbage", "{")
		assert.Contains(t, dead.Nth(t, "garbage", 1).Header(kafka.HeaderDetails), "not JSON")
		s.Kafka.Publish(t, kafka.Record{Topic: s.Topics.PluginReplies, Key: []byte("empty reply"), Value: []byte("{}")})
		assert.Contains(t, dead.Nth(t, "empty reply", 1).Header(kafka.HeaderDetails), "statusCode")
	})

	t.Run("the stub reports writes to subscribed paths, and no others", func(t *testing.T) {
		changes := s.Kafka.Follow(t, s.Topics.ChangesIn)
		client.Create(t, "cell", stack.Predicate(targets("device-8"), "/radio:node/cell[id='2']"))
		client.Outcome(t, "cell", 1)
		for _, resource := range []string{"radio:node/cell=1", "stores:bookstore", "radio:node/cell=2"} {
			s.Do(t, del, stack.DataPath("device-8", resource), nil).Expect(204)
			s.Do(t, del, stack.DataPath("device-10", resource), nil).Expect(204)
		}
		events := changes.All(t)
		require.Len(t, events, 1)
		assert.Equal(t, "device-8", string(events[0].Key))
		assert.Contains(t, string(events[0].Value), `"operation":"delete","target":"/radio:node/cell=2"`)
	})

	t.Run("REST", func(t *testing.T) {
		body := object{"subscriptionId": "z/1", "predicates": []object{stack.Predicate(targets("device-9", "nobody"), "/radio:node/name")}}
		created := s.Do(t, post, stack.SubscriptionsPath, body).Expect(201)
		assert.Equal(t, stack.SubscriptionsPath+"/z%2F1", created.Header.Get("Location"))
		assertOutcome(t, client.Outcome(t, "z/1", 1), targets("device-9"), targets("nobody"), nil)
		var shown struct{ Plugins, Targets []object }
		s.Do(t, post, stack.SubscriptionsPath, object{"data": body}).Expect(200).Into(&shown)
		replied := shown.Plugins[0]["repliedAt"]
		assert.NotEmpty(t, replied)
		assert.Equal(t, []object{{"plugin": overGRPC, "asked": true, "state": "ACCEPTED", "repliedAt": replied}}, shown.Plugins)
		assert.Equal(t, []object{
			{"target": "device-9", "cmHandleId": "device-9", "plugin": overGRPC, "state": "ACCEPTED", "repliedAt": replied},
			{"target": "nobody", "state": "REJECTED", "reason": "cm handle not found"},
		}, shown.Targets)

		for _, id := range []string{"z2", "z3"} {
			s.Do(t, post, stack.SubscriptionsPath, object{"subscriptionId": id, "dataNodeSelector": selectorOf("nobody", "")}).Expect(201)
		}
		var listed []string
		for after, pages := "y", 0; after != ""; pages++ {
			var page struct {
				Subscriptions []struct{ SubscriptionID string }
				Next          string
			}
			s.Do(t, get, stack.SubscriptionsPath+"?limit=2&cursor="+url.QueryEscape(after), nil).Expect(200).Into(&page)
			require.Len(t, page.Subscriptions, 2-pages)
			for _, subscription := range page.Subscriptions {
				listed = append(listed, subscription.SubscriptionID)
			}
			after = page.Next
		}
		assert.ElementsMatch(t, []string{"z/1", "z2", "z3"}, listed)

		assertRefused(t, s.Do(t, post, stack.SubscriptionsPath, object{"subscriptionId": "z/1", "dataNodeSelector": "/a"}), 409, "another subscription")
		assertRefused(t, s.Do(t, post, stack.SubscriptionsPath, object{"subscriptionId": "z4", "predicates": 7}), 400, "predicates cannot be a JSON number")
		assertRefused(t, s.Do(t, post, stack.SubscriptionsPath, object{"subscriptionId": "z4", "dataNodeSelector": "/" + strings.Repeat("a", 5000)}), 413, "4096")
		assertRefused(t, s.Do(t, get, stack.SubscriptionsPath+"?limit=many", nil), 400, "limit")
		assertRefused(t, s.Do(t, get, stack.SubscriptionsPath+"?cursor=%01", nil), 400, "cursor")
		s.Do(t, get, stack.SubscriptionPath("\x00"), nil).Expect(404)
		s.Do(t, del, stack.SubscriptionPath("\xff"), nil).Expect(400)

		assert.Contains(t, s.Do(t, del, stack.SubscriptionPath("z2"), nil).Expect(200).Body, `"state":"DELETED"`)
		assert.Contains(t, s.Do(t, del, stack.SubscriptionPath("z/1"), nil).Expect(202).Body, `"state":"DELETING"`)
		assertOutcome(t, client.Outcome(t, "z/1", 3), targets("device-9", "nobody"), nil, nil)
		s.Do(t, del, stack.SubscriptionPath("z/1"), nil).Expect(404)

		s.Coordinators.Stop()
		assertRefused(t, s.Do(t, post, stack.SubscriptionsPath, body), 503, "Nothing was done")
	})
}
