package netconf

import (
	"strings"
	"testing"
	"time"

	"github.com/stretchr/testify/assert"

	"example.com/ncmp/pkg/backoff"
	"example.com/ncmp/test/stack"
)

func setLocation(id, location, options string) object {
	operation := stack.Write("update", system+"/location", `{"location":"`+location+`"}`, id)
	operation["options"] = options
	return operation
}

// awaitSession waits until the plugin has read the host key that a test has added.
func (r *rig) awaitSession(t *testing.T, id string) {
	stack.Await(t, "a session", func() bool { return r.Do(t, get, stack.DataPath(id, system), nil).Status == 200 })
}

func TestAConfirmedCommit(t *testing.T) {
	r := startRig(t)
	awaitLocation := func(location string, pause time.Duration) {
		t.Helper()
		stack.AwaitValue(t, "the location "+location, func() (string, bool) {
			backoff.Sleep(t.Context(), pause)
			found := r.read(t, system)
			return found, strings.Contains(found, location)
		})
	}
	relay := r.throughRelay(t, "remote", r.hostKey(t))
	r.awaitSession(t, "remote")
	assert.Equal(t, "0", r.write(t, setLocation("remote", "confirmed", "(confirmed=30)")).Code)

	relay.RefuseNew()
	topic := r.Kafka.NewTopic(t)
	results := topic.Batch(t, r.Batch(t, topic, "", setLocation("remote", "cut off", "(confirmed=10)")).RequestID())
	awaitLocation("cut off", 0)
	relay.Cut()
	result := results.Complete()[0]
	assert.Equal(t, "122", result.Code, "the plugin has not seen the device undo it")
	assert.Contains(t, result.Data, "not-confirmed")
	awaitLocation("confirmed", 2*time.Second) // netconfd looks at its timers only after an idle second

	relay.Restore()
	r.awaitSession(t, "remote")
	relay.RefuseNew()
	result = r.write(t, setLocation("remote", "locked out", "(confirmed=10)"))
	assert.Equal(t, "123", result.Code)
	assert.Contains(t, result.Data, "the change was undone")
	assert.Contains(t, r.read(t, system), "confirmed")
}

func TestAWrongHostKey(t *testing.T) {
	r := startRig(t)
	r.throughRelay(t, "impostor", r.clientKey(t).PublicKey())
	stack.Await(t, "the refusal of the key", func() bool {
		return strings.Contains(r.Do(t, get, stack.DataPath("impostor", system), nil).Expect(502).Body, "host key is not the known one")
	})
	assert.Equal(t, "102", r.write(t, setLocation("impostor", "elsewhere", "")).Code)
	assert.NotContains(t, r.read(t, system), "elsewhere")
}

func TestADeviceThatIsDownLosesItsTrustAndRegainsIt(t *testing.T) {
	r := startRig(t)
	r.read(t, system)
	r.device.Stop()
	result := r.write(t, setLocation("router", "Cork", ""))
	assert.Equal(t, "102", result.Code)
	assert.NotContains(t, result.Data, r.device.Address(), "the address is private")
	r.awaitTrust(t, "router", "NONE")
	assert.NoError(t, r.device.Start(t.Context()))
	r.awaitTrust(t, "router", "COMPLETE")
}

func TestSessionsEndWithTheirHandle(t *testing.T) {
	r := startRig(t)
	r.read(t, system)
	sessions := func() float64 { return stack.Replicas{r.plugin}.Metric("ncmp_netconf_sessions") }
	assert.Positive(t, sessions())
	r.Register(t, object{"dmiPlugin": r.pluginURL(), "removedCmHandles": []string{"router"}}).Expect(200)
	stack.Await(t, "the sessions to close", func() bool { return sessions() == 0 })
}
