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
		r.editDirectly(t, locationConfig(location))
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

func locationConfig(location string) string {
	return `<system xmlns="urn:ietf:params:xml:ns:yang:ietf-system"><location>` + location + `</location></system>`
}

func TestWatchMissesNoChangeWhileTheGatewayRestarts(t *testing.T) {
	r := startRig(t)
	watch, all := stack.StartWatch(t, r.Gateways[0], "router", "--path", "/"+system, "--idle-timeout", "2m"), r.Kafka.Follow(t, r.Topics.ChangesOut)
	r.editDirectly(t, locationConfig("Cork"))
	first := watch.Printed(t, 1)[0]
	assert.Equal(t, "router /ietf-system:system/location", first.CmHandleID+" "+first.Path)
	assert.NotEmpty(t, first.User)

	r.Gateways.Kill()
	r.editDirectly(t, locationConfig("Galway"))
	all.Nth(t, "router", 2)
	r.Gateways.Start()
	r.editDirectly(t, locationConfig("Sligo"))
	var values []string
	for _, event := range watch.Printed(t, 3) {
		values = append(values, string(event.Value))
	}
	assert.Equal(t, []string{`{"ietf-system:location":"Cork"}`, `{"ietf-system:location":"Galway"}`, `{"ietf-system:location":"Sligo"}`}, values)
	assert.NotContains(t, watch.Log(), "warning")
}

func TestADeviceThatIsDownStaysPendingUntilItIsBack(t *testing.T) {
	r := startRig(t)
	relay := r.throughRelay(t, "far", r.hostKey(t))
	relay.Cut()
	r.Do(t, post, stack.SubscriptionsPath, object{"subscriptionId": "s", "predicates": []object{stack.Predicate([]string{"router", "far"}, "/"+system)}}).Expect(201)
	r.AwaitShown(t, "s", "both verdicts", func(s stack.Subscription) bool { return s.Counts.Accepted == 1 && s.Counts.Unreachable == 1 })
	relay.Restore()
	r.AwaitSubscription(t, "s", "ACCEPTED")
	relay.Cut()
	shown := r.AwaitShown(t, "s", "a lost watch", func(s stack.Subscription) bool { return s.Counts.Lost == 1 })
	assert.NotEmpty(t, shown.Target("far").WatchLost.Reason)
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
	assert.Contains(t, string(report), "23 passed, 0 failed")
}
