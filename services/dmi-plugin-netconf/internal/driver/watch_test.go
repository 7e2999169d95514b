package driver

import (
	"testing"

	"github.com/stretchr/testify/assert"
	"github.com/stretchr/testify/require"

	"example.com/ncmp/pkg/plugin"
	"example.com/ncmp/services/dmi-plugin-netconf/internal/netconf"
)

const eventNamespace = ` xmlns="urn:ietf:params:xml:ns:yang:ietf-netconf-notifications"`

func configChange(operation, target string) string {
	return `<netconf-config-change` + eventNamespace + `><changed-by><username>ann</username></changed-by>` +
		`<edit><target xmlns:x="urn:example:switch">` + target + `</target><operation>` + operation + `</operation></edit></netconf-config-change>`
}

func confirmEvent(event string) string {
	return `<netconf-confirmed-commit` + eventNamespace + `><confirm-event>` + event + `</confirm-event></netconf-confirmed-commit>`
}

func TestNotificationsBecomeChanges(t *testing.T) {
	r := startRig(t, append(candidate, netconf.Notifications), answering(nil))
	require.NoError(t, r.Subscribe(t.Context(), r.device, []plugin.Watch{{Path: "/switch:ports"}}))

	r.server.Notify(configChange("replace", "/x:ports/x:port[x:name='a']/x:speed"))
	r.await(t, `update /switch:ports/port=a/speed {"switch:speed":1} by ann`)
	r.server.Notify(configChange("delete", "/x:ports/x:port[x:name='ge-0/0/1']"))
	r.await(t, `delete /switch:ports/port=ge-0%2F0%2F1  by ann`)

	// The device says nothing of what its rollback changes.
	r.server.Notify(confirmEvent("start"))
	r.server.Notify(configChange("create", "/x:ports/x:port[x:name='b']"))
	r.server.Notify(confirmEvent("timeout"))
	r.await(t, `delete /switch:ports/port=b  by `)

	r.server.Notify(`<netconf-config-change` + eventNamespace + `/>`)
	r.await(t, "lost: "+errUnspecifiedChange.Error())
	r.await(t, "restored")

	r.server.DropSessions()
	r.await(t, "lost: the session to the device broke")
	r.await(t, "restored")
	r.server.Notify(configChange("create", "/x:ports/x:port[x:name='a']"))
	r.await(t, `create /switch:ports/port=a {"switch:port":[{"name":"a","speed":1}]} by ann`)

	require.NoError(t, r.Subscribe(t.Context(), r.device, nil))
	assert.Equal(t, 1, r.OpenSessions(), "only the one that read the values stays")
}

func TestADeviceWithoutNotificationsRejectsAWatch(t *testing.T) {
	r := startRig(t, candidate, answering(nil))
	assert.ErrorContains(t, r.Subscribe(t.Context(), r.device, []plugin.Watch{{Path: "/"}}), "sends no NETCONF notifications")
	assert.Zero(t, r.OpenSessions())
}
