package e2e

import (
	"fmt"
	"slices"
	"testing"

	"github.com/stretchr/testify/assert"
	"github.com/stretchr/testify/require"

	"example.com/ncmp/pkg/kafka"
	"example.com/ncmp/test/stack"
)

func inCork(paths ...string) object {
	return object{"targetQuery": stack.SearchBody(stack.Condition("hasAllProperties", "site", "Cork")), "scopeFilter": object{"xpathFilter": paths}}
}

func TestDevicesJoinAndLeaveASubscriptionByQuery(t *testing.T) {
	s, client := startSubscribing(t, "NCMP_SUBSCRIPTION_MAX_UNITS=3")
	plugin := "grpc://" + s.Stub.GRPC
	place := func(list, site string, ids ...string) {
		var handles []object
		for _, id := range ids {
			handles = append(handles, object{"cmHandle": id, "publicCmHandleProperties": object{"site": site}})
		}
		s.Register(t, object{"dmiPlugin": plugin, list: handles}).Expect(200)
	}
	awaitMembers := func(ids ...string) {
		t.Helper()
		s.AwaitShown(t, "cork", fmt.Sprint(ids), func(s stack.Subscription) bool {
			return s.Counts.Accepted == len(ids) && len(s.Targets) == len(ids) && !slices.ContainsFunc(ids, func(id string) bool { return s.Target(id).State == "" })
		})
	}
	place("createdCmHandles", "Cork", "a")
	place("createdCmHandles", "Lund", "b")
	topic := s.Kafka.NewTopic(t)
	client.Create(t, "cork", inCork("/radio:node"), "ce_destination", topic.Name)
	assertOutcome(t, client.Outcome(t, "cork", 1), targets("a"), nil, nil)
	stream := s.Gateways[0].Changes(t, "cork")

	place("createdCmHandles", "Cork", "c")
	assertOutcome(t, client.Outcome(t, "cork", 2), targets("a", "c"), nil, nil)
	s.AwaitState(t, "READY", "c")
	s.Do(t, del, stack.DataPath("c", "radio:node/cell=1"), nil).Expect(204)
	topic.Await(t, func(r kafka.Record) bool { return string(r.Key) == "c" })
	assert.Equal(t, "c", stream.AtLeast(t, 1)[0].CmHandleID)

	place("updatedCmHandles", "Cork", "b")
	place("updatedCmHandles", "Lund", "a")
	awaitMembers("b", "c")
	s.Register(t, object{"dmiPlugin": plugin, "removedCmHandles": targets("c")}).Expect(200)
	awaitMembers("b")
	stack.Await(t, "the plugin to drop those that left", func() bool { return len(append(s.Stub.Watches(t, "a"), s.Stub.Watches(t, "c")...)) == 0 })

	s.Coordinators.Kill()
	place("createdCmHandles", "Cork", "c")
	s.Coordinators.Start()
	awaitMembers("b", "c")
	assert.Len(t, s.Stub.Watches(t, "c"), 1)
	s.Gateways.AwaitOK(stack.SubscriptionPath("cork"))
	s.Do(t, post, stack.SubscriptionsPath, object{"subscriptionId": "cork", "topic": topic.Name, "predicates": []object{inCork("/radio:node")}}).Expect(200)

	t.Run("past a limit it says so, and follows again once it can", func(t *testing.T) {
		place("createdCmHandles", "Cork", "d", "e")
		shown := s.AwaitShown(t, "cork", "a warning", func(s stack.Subscription) bool { return len(s.Warnings) > 0 })
		assert.Contains(t, shown.Warnings[0], "NCMP_SUBSCRIPTION_MAX_UNITS")
		assertRefused(t, s.Do(t, post, stack.SubscriptionsPath, object{"subscriptionId": "x", "predicates": []object{inCork("/")}}), 413, "NCMP_SUBSCRIPTION_MAX_UNITS")
		place("updatedCmHandles", "Lund", "e")
		awaitMembers("b", "c", "d")
		s.AwaitShown(t, "cork", "no warning", func(s stack.Subscription) bool { return len(s.Warnings) == 0 })
	})

	t.Run("bad queries are refused", func(t *testing.T) {
		for cause, predicates := range map[string][]object{
			"conditionName":          {{"targetQuery": stack.SearchBody(stack.Condition("nonsense", "a", "b")), "scopeFilter": object{"xpathFilter": targets("/")}}},
			"cmHandleQueryParameter": {{"targetQuery": object{"cmHandleQueryParameter": []object{}}, "scopeFilter": object{"xpathFilter": targets("/")}}},
			"either every predicate": {inCork("/"), stack.Predicate(targets("a"), "/")},
		} {
			assertRefused(t, s.Do(t, post, stack.SubscriptionsPath, object{"subscriptionId": "x", "predicates": predicates}), 400, cause)
		}
		require.Equal(t, 404, s.Do(t, get, stack.SubscriptionPath("x"), nil).Status)
	})
}
