package netconf

import (
	"os/user"
	"slices"
	"strings"
	"testing"

	"github.com/stretchr/testify/assert"
	"github.com/stretchr/testify/require"

	"example.com/ncmp/pkg/kafka"
	"example.com/ncmp/test/stack"
)

func TestAChangeMadeOnTheDeviceReachesSubscribers(t *testing.T) {
	r := startRig(t)
	me, err := user.Current()
	require.NoError(t, err)
	topic := r.Kafka.NewTopic(t)
	r.Do(t, post, stack.SubscriptionsPath, object{
		"subscriptionId": "s", "topic": topic.Name, "predicates": []object{stack.Predicate([]string{"router"}, "/"+system)},
	}).Expect(201)
	r.AwaitSubscription(t, "s", "ACCEPTED")
	change := func(location string) {
		r.editDirectly(t, `<system xmlns="urn:ietf:params:xml:ns:yang:ietf-system"><location>`+location+`</location></system>`)
		event := topic.Await(t, func(r kafka.Record) bool { return strings.Contains(string(r.Value), location) })
		assert.Equal(t, "router", string(event.Key))
		assert.Equal(t, me.Username, event.Header("ce_user"))
		assert.Contains(t, string(event.Value), `"target":"/ietf-system:system/location"`)
		assert.Contains(t, string(event.Value), `{\"ietf-system:location\":\"`+location+`\"}`)
	}
	types := func() (all []string) {
		for _, record := range stack.Keyed(topic.Records(), "router") {
			all = append(all, record.Header("ce_type"))
		}
		return all
	}

	change("Cork")
	r.device.Stop()
	require.NoError(t, r.device.Start(t.Context()))
	stack.Await(t, "the watch to be back", func() bool { return slices.Contains(types(), "org.onap.ncmp.watch.restored") })
	change("Galway")
	assert.Equal(t, []string{"org.onap.ncmp.watch.lost", "org.onap.ncmp.watch.restored"}, types()[1:3])
}

func TestThePluginPassesConformance(t *testing.T) {
	r := startRig(t)
	command := stack.Command("ncmpctl", r.Env, "conformance", r.pluginURL(), "--device", "checked", "--timeout", "90s",
		"--private", "address="+r.device.Address(), "--private", "login=lab", "--down-device", "down",
		"--down-private", "address="+stack.FreeAddress(), "--resource", system+"/hostname", "--missing", system+"/contact",
		"--write", "-", "--watch", "/"+system, "--rpc", "ietf-netconf-monitoring:get-schema", "--rpc-input", `{"input":{"identifier":"iana-if-type"}}`)
	command.Stdin = strings.NewReader(`{"ietf-system:hostname":"checked"}`)
	report, err := command.CombinedOutput()
	require.NoError(t, err, "%s", report)
	assert.Contains(t, string(report), "21 passed, 0 failed")
}
