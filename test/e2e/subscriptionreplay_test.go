package e2e

import (
	"strings"
	"testing"

	"github.com/IBM/sarama"

	"example.com/ncmp/test/stack"
)

// A lost offset stands for a coordinator that crashed before its commit, or was frozen with the record in hand.
func TestACreateThatIsReadAgainDoesNotUndoItsDelete(t *testing.T) {
	s, client := startSubscribing(t)
	client.Create(t, "once", stack.Predicate(targets("device-1"), "/once"))
	client.Outcome(t, "once", 1)
	s.Do(t, "DELETE", stack.SubscriptionPath("once"), nil).Expect(202)
	client.Outcome(t, "once", 2)

	s.Coordinators.Stop()
	prefix, _, _ := strings.Cut(s.Topics.Subscriptions, ".")
	s.Kafka.Admin(t, func(_ sarama.Client, admin sarama.ClusterAdmin) {
		stack.Await(t, "the group to be deleted", func() bool { return admin.DeleteConsumerGroup(prefix+"-subscriptions") == nil })
	})
	s.Coordinators.Start()

	s.Kafka.AwaitCommitted(t, "subscriptions", s.Topics.Subscriptions)
	s.Do(t, get, stack.SubscriptionPath("once"), nil).Expect(404)
}
