package e2e

import (
	"path/filepath"
	"slices"
	"strings"
	"testing"

	"github.com/stretchr/testify/assert"
	"github.com/stretchr/testify/require"

	"example.com/ncmp/pkg/kafka"
	"example.com/ncmp/test/stack"
)

// awaitGap waits for the event that a watch is lost, and then for the one that it is back.
func awaitGap(t *testing.T, topic *stack.Topic, reason string) {
	t.Helper()
	stack.Await(t, "a watch to be lost and restored", func() bool {
		records := topic.Records()
		lost := slices.IndexFunc(records, func(r kafka.Record) bool {
			return r.Header("ce_type") == "org.onap.ncmp.watch.lost" && r.Header("ce_reason") == reason
		})
		return lost >= 0 && slices.ContainsFunc(records[lost:], func(r kafka.Record) bool {
			return r.Header("ce_type") == "org.onap.ncmp.watch.restored" && string(r.Key) == string(records[lost].Key)
		})
	})
}

func TestWhatRealDevicesNeedReachesTheClient(t *testing.T) {
	t.Parallel()
	s := stack.Start(t, stack.Options{Coordinators: true})
	for protocol, device := range map[string]string{"gRPC": "device-1", "REST": "device-2"} {
		cell := stack.DataPath(device, "radio:node/cell=1")
		const body = `{"cell":[{"id":1,"power-dbm":-77}]}`

		t.Run("validate-only changes nothing over "+protocol, func(t *testing.T) {
			topic := s.Kafka.NewTopic(t)
			const options = "(validate-only=true)"
			s.Do(t, put, cell+"&options="+options, body).Expect(200)
			assert.Equal(t, "200", topic.AwaitSingle(t, s.Do(t, put, cell+"&options="+options+"&topic="+topic.Name, body).RequestID()).Code)
			valid, confirmed := stack.Write("update", "radio:node/cell=1", body, device), stack.Write("patch", "radio:node/cell=1", body, device)
			valid["options"], confirmed["options"] = options, "(confirmed=60)"
			codes := map[string]string{}
			for _, result := range topic.Batch(t, s.Batch(t, topic, "", valid, confirmed).RequestID()).Complete() {
				codes[result.Operation] = result.Code
			}
			assert.Equal(t, map[string]string{"update": "0", "patch": "123"}, codes)
			assert.NotContains(t, s.Do(t, get, cell, nil).Expect(200).Body, "-77")
		})

		t.Run("an RPC gives its output or its errors over "+protocol, func(t *testing.T) {
			topic, rpc := s.Kafka.NewTopic(t), stack.DataPath(device, "ietf-netconf-monitoring:get-schema")
			const output, errors = `{"ietf-netconf-monitoring:output":{"data":"module radio {`, `"ietf-restconf:errors":{"error":[{"error-type":"application","error-tag":"invalid-value"`
			known, unknown := `{"ietf-netconf-monitoring:input":{"identifier":"radio"}}`, `{}`
			assert.Contains(t, s.Do(t, post, rpc, known).Expect(200).Body, output)
			assert.Contains(t, s.Do(t, post, rpc, unknown).Expect(502).Body, errors)
			for input, wanted := range map[string][2]string{known: {"200", output}, unknown: {"400", errors}} {
				result := topic.AwaitSingle(t, s.Do(t, post, rpc+"&topic="+topic.Name, input).RequestID())
				assert.Equal(t, wanted[0], result.Code)
				assert.Contains(t, string(result.Data), wanted[1])
			}
		})

		t.Run("an unreachable device is not in doubt over "+protocol, func(t *testing.T) {
			topic, changes := s.Kafka.NewTopic(t), s.Kafka.NewTopic(t)
			s.Do(t, post, "/ncmp/v1/subscriptions", object{
				"subscriptionId": device, "topic": changes.Name, "predicates": []object{stack.Predicate([]string{device}, "//cell[id='7']/band")},
			}).Expect(201)
			s.AwaitSubscription(t, device, "ACCEPTED")
			awaitTrust := func(level string) {
				stack.Await(t, "the trust level "+level, func() bool {
					return strings.Contains(s.Do(t, get, "/ncmp/v1/ch/"+device, nil).Body, `"trustLevel":"`+level+`"`)
				})
			}

			s.Stub.Behave(t, device, object{"unreachable": true})
			awaitTrust("NONE")
			refused := s.Do(t, put, cell, body).Expect(502).Body
			assert.Contains(t, refused, "did not send the request to the device")
			assert.NotContains(t, refused, "may have been applied")
			results := topic.Batch(t, s.Batch(t, topic, "", stack.Write("update", "radio:node/cell=1", body, device), stack.Read("read", "/", device)).RequestID()).Complete()
			assert.Len(t, results, 2)
			for _, result := range results {
				assert.Equal(t, "102", result.Code, result.Operation)
				assert.Contains(t, result.Data, "the device is set to be unreachable")
			}

			s.Stub.Behave(t, device, object{})
			awaitTrust("COMPLETE")
			awaitGap(t, changes, "the device is set to be unreachable")
			api := stack.LoadAsyncAPI(t)
			for _, record := range changes.Records() {
				_, err := api.Match("clientTopic", record)
				assert.NoError(t, err)
			}
		})
	}
}

func TestTheKitFollowsTheInventory(t *testing.T) {
	t.Parallel()
	dir, err := stack.Build("example.com/ncmp/test/e2e/testdata/probe")
	require.NoError(t, err)
	s := stack.Start(t, stack.Options{Coordinators: true})
	probe := s.NewService(filepath.Join(dir, "probe"), "NCMP_DATABASE_URL=", "NCMP_DMI_INVENTORY_INTERVAL=100ms", "NCMP_DMI_GATEWAY_URL=http://"+s.Gateways[0].HTTP)
	probe.Env = append(probe.Env, "NCMP_DMI_URLS=http://"+probe.HTTP)
	probe.Start().AwaitReady()
	s.AwaitState(t, "READY", "probe")
	awaitCalls := func(wanted string) {
		t.Helper()
		stack.AwaitValue(t, "the calls "+wanted, func() (string, bool) {
			calls := s.Do(t, get, stack.DataPath("probe", "calls"), nil).Body
			return calls, calls == wanted
		})
	}
	move := func(address string) {
		s.Register(t, object{"updatedCmHandles": []object{{"cmHandle": "box", "cmHandleProperties": object{"address": address}}}}).Expect(200)
	}
	assert.JSONEq(t, `[{"moduleName":"probe","revision":"2026-01-01","content":"module probe {}"}]`, s.Do(t, get, stack.DataPath("probe", "modules"), nil).Body)

	s.Do(t, put, stack.DataPath("probe", "box"), "{}").Expect(200)
	s.AwaitState(t, "READY", "box")
	topic := s.Kafka.NewTopic(t)
	s.Do(t, post, "/ncmp/v1/subscriptions", object{"subscriptionId": "box", "topic": topic.Name, "predicates": []object{stack.Predicate([]string{"box"}, "/a")}}).Expect(201)
	s.AwaitSubscription(t, "box", "ACCEPTED")
	move("second")
	awaitCalls(`["watch box at first","watch box at second"]`)
	awaitGap(t, topic, "the device's properties have changed")

	probe.Stop()
	move("third")
	probe.Start().AwaitReady()
	awaitCalls(`["watch box at third"]`)
	stack.AwaitValue(t, "a second gap", func() (types []string, _ bool) {
		for _, record := range topic.Records() {
			types = append(types, strings.TrimPrefix(record.Header("ce_type"), "org.onap.ncmp.watch."))
		}
		return types, slices.Equal(types, []string{"lost", "restored", "lost", "restored"})
	})

	s.Do(t, del, stack.DataPath("probe", "box"), nil).Expect(204)
	awaitCalls(`["watch box at third","unwatch box","forget box"]`)
}
