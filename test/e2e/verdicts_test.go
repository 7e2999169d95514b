package e2e

import (
	"slices"
	"testing"

	"github.com/stretchr/testify/assert"

	"example.com/ncmp/test/stack"
)

func subscribe(t *testing.T, s *stack.Stack, id string, predicate object, more ...any) {
	t.Helper()
	body := object{"subscriptionId": id, "predicates": []object{predicate}}
	for pair := range slices.Chunk(more, 2) {
		body[pair[0].(string)] = pair[1]
	}
	s.Do(t, post, stack.SubscriptionsPath, body).Expect(201)
}

func TestEachDeviceOfAFleetHasItsOwnVerdict(t *testing.T) {
	s, client := startSubscribing(t, "NCMP_SUBSCRIPTION_TIMEOUT=1h", "NCMP_SUBSCRIPTION_MAX_RESEND_DELAY=2s")
	fleet := s.CreateReady(t, "grpc://"+s.Stub.GRPC, stack.IDs("fleet", 3000)...)
	refusing, down := fleet[700], fleet[1900]
	s.Stub.Behave(t, refusing, object{"calls": "subscriptions", "failStatus": 400})
	s.Stub.Behave(t, down, object{"unreachable": true})
	allBut := func(ids ...string) []string {
		return slices.DeleteFunc(slices.Clone(fleet), func(id string) bool { return slices.Contains(ids, id) })
	}

	client.Create(t, "all", stack.Predicate(fleet, "/radio:node"))
	assertOutcome(t, client.Outcome(t, "all", 1), allBut(refusing, down), targets(refusing), targets(down))
	shown := s.AwaitShown(t, "all", "its verdicts", func(s stack.Subscription) bool { return s.Counts.Accepted == 2998 })
	assert.Equal(t, stack.SubscribedTarget{Target: refusing, State: "REJECTED", Reason: "the device is set to fail"}, shown.Target(refusing))
	assert.Equal(t, stack.SubscribedTarget{Target: down, State: "PENDING", Reason: "the device is set to be unreachable"}, shown.Target(down))

	s.Coordinators.Kill()
	s.Stub.Behave(t, down, object{})
	s.Coordinators.Start()
	assertOutcome(t, client.Outcome(t, "all", 2), allBut(refusing), targets(refusing), nil)
	assert.Equal(t, []string{"/radio:node"}, s.Stub.Watches(t, down))
	assert.Empty(t, s.Stub.Watches(t, refusing))

	t.Run("a rejected device is asked again", func(t *testing.T) {
		s.Gateways.AwaitOK(stack.SubscriptionPath("all"))
		assertRefused(t, s.Do(t, post, stack.SubscriptionPath("all")+"/retry", object{"targets": targets("nobody")}), 400, "no target")
		assertRefused(t, s.Do(t, post, stack.SubscriptionPath("all")+"/retry", object{"target": refusing}), 400, "target")
		s.Stub.Behave(t, refusing, object{})
		s.Do(t, post, stack.SubscriptionPath("all")+"/retry", nil).Expect(200)
		assertOutcome(t, client.Outcome(t, "all", 3), fleet, nil, nil)
	})

	t.Run("a silent device delays no other, and no delete", func(t *testing.T) {
		s.Stub.Behave(t, down, object{"silent": true})
		client.Create(t, "quiet", stack.Predicate(targets(down, refusing), "/quiet"))
		assertOutcome(t, client.Outcome(t, "quiet", 1), targets(refusing), nil, targets(down))
		client.Delete(t, "all")
		assertOutcome(t, client.Outcome(t, "all", 4), fleet, nil, nil)
	})
}

// Neither knows of verdicts, so one device still decides for all of its request.
func TestTheLastReleaseGivesAndTakesOneVerdict(t *testing.T) {
	t.Parallel()
	release := stack.LastRelease(t)
	for _, older := range []string{"plugin", "coordinator"} {
		t.Run(older, func(t *testing.T) {
			s := stack.New(t, stack.Options{Env: []string{"NCMP_SUBSCRIPTION_TIMEOUT=1h"}})
			for _, p := range map[string]stack.Replicas{"plugin": {s.Stub}, "coordinator": s.Coordinators}[older] {
				p.Release = release
			}
			stack.Replicas{s.Stub}.Start()
			slices.Concat(s.Gateways, s.Coordinators).Start()
			s.AwaitState(t, "READY", "device-1", "device-3")
			client, both := s.NewSubscriber(t), targets("device-1", "device-3")
			client.Create(t, "good", stack.Predicate(both, "/a"))
			assertOutcome(t, client.Outcome(t, "good", 1), both, nil, nil)
			s.Stub.Behave(t, "device-3", object{"failStatus": 400})
			client.Create(t, "bad", stack.Predicate(both, "/b"))
			assertOutcome(t, client.Outcome(t, "bad", 1), nil, both, nil)
			assert.Equal(t, []string{"/a"}, s.Stub.Watches(t, "device-1"))
		})
	}
}
