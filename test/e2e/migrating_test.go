package e2e

import (
	"os"
	"slices"
	"strings"
	"testing"

	"github.com/stretchr/testify/assert"
	"github.com/stretchr/testify/require"

	"example.com/ncmp/pkg/kafka"
	"example.com/ncmp/test/stack"
)

func TestTheSettingsForASwitchFromONAP(t *testing.T) {
	t.Parallel()
	file, err := os.ReadFile(stack.Path("deployments", "upstream.env"))
	require.NoError(t, err)
	env := slices.DeleteFunc(strings.Split(string(file), "\n"), func(line string) bool { return line == "" || line[0] == '#' })
	s := stack.New(t, stack.Options{Env: env, OwnBroker: true})
	output, err := stack.Command("ncmpctl", s.Env, "topics", "ensure").CombinedOutput()
	require.NoError(t, err, "%s", output)
	assert.Contains(t, string(output), "created subscription\n")
	assert.Contains(t, string(output), "created subscription-response\n")

	s.Kafka.Publish(t, heartbeatOf(s, "history", "NONE"))
	slices.Concat(s.Forwarders, s.Gateways, stack.Replicas{s.Stub}).Start()
	s.AwaitState(t, "READY", "device-9")
	s.Kafka.AwaitCommitted(t, "heartbeats", s.Topics.Heartbeats)
	assert.Empty(t, s.Kafka.Follow(t, s.Topics.DeadLetters).All(t), "the old heartbeat was read")
	s.Kafka.Publish(t, heartbeatOf(s, "device-9", "NONE"))
	s.Kafka.Follow(t, s.Topics.Trust).Await(t, func(r kafka.Record) bool { return string(r.Key) == "device-9" })

	id := s.Do(t, get, stack.DataPath("device-9", "radio:node/name")+"&topic=on-demand", nil).RequestID()
	s.Kafka.Follow(t, "on-demand").Await(t, func(r kafka.Record) bool { return strings.Contains(string(r.Value), id) })
}
