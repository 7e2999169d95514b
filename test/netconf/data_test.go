package netconf

import (
	"fmt"
	"net/url"
	"strings"
	"testing"

	"github.com/stretchr/testify/assert"

	"example.com/ncmp/test/stack"
)

func interfaceNamed(name, more string) string {
	return fmt.Sprintf(`{"ietf-interfaces:interface":[{"name":%q,%s"type":"iana-if-type:ethernetCsmacd"}]}`, name, more)
}

func yangPatch(edits ...string) string {
	return `{"ietf-yang-patch:yang-patch":{"patch-id":"p","edit":[` + strings.Join(edits, ",") + `]}}`
}

func TestReads(t *testing.T) {
	r := startRig(t)
	assert.JSONEq(t, interfaceNamed("ge-0/0/1", ""), r.read(t, interfaces+"/interface=ge-0%2F0%2F1"))
	assert.Contains(t, r.read(t, "/"), `"hostname":"router"`)
	assert.Contains(t, r.Do(t, get, "/ncmp/v1/ch/router/modules", nil).Body, `"ietf-interfaces"`)
	assert.Contains(t, r.Do(t, get, "/ncmp/v1/ch/router/modules/definitions?module-name=ietf-system", nil).Body, "module ietf-system {")

	for options, want := range map[string]string{
		"(fields=interface/name)": `{"ietf-interfaces:interfaces":{"interface":[{"name":"ge-0/0/1"}]}}`,
		"(depth=1)":               `{"ietf-interfaces:interfaces":{}}`,
	} {
		assert.JSONEq(t, want, r.Do(t, get, stack.DataPath("router", interfaces)+"&options="+url.QueryEscape(options), nil).Expect(200).Body)
	}

	state := stack.DataPath("router", "ietf-netconf-monitoring:netconf-state/statistics")
	assert.Contains(t, r.Do(t, get, state, nil).Expect(502).Body, `"http-code":404`)
	assert.Regexp(t, `"in-sessions":\d+`, r.Do(t, get, strings.Replace(state, "passthrough-running", "passthrough-operational", 1), nil).Expect(200).Body)

	assert.JSONEq(t, `{"ietf-system:hostname":"router"}`, r.write(t, stack.Read("read", system+"/hostname", "router")).Data)
	assert.Contains(t, r.Do(t, get, stack.DataPath("router", system+"/hostnam"), nil).Expect(502).Body, `unknown node`)
}

func TestWrites(t *testing.T) {
	for name, args := range map[string][]string{
		"candidate": {"--target=candidate"}, "writable running": {"--target=running"}, "startup": {"--target=candidate", "--with-startup=true"},
	} {
		t.Run(name, func(t *testing.T) {
			r := startRig(t, args...)
			r.checkFourWrites(t)
			r.checkYANGPatch(t)
			r.checkValidateOnly(t)

			r.device.Stop()
			assert.NoError(t, r.device.Start(t.Context()))
			assert.Contains(t, r.read(t, system), `"contact":"patched"`, "it outlasts a restart")
		})
	}
}

func (r *rig) checkFourWrites(t *testing.T) {
	for _, name := range []string{"ge-0/0/2", `a,b "c"`, "<&> é=%2F"} {
		entry := interfaces + "/interface=" + strings.ReplaceAll(url.QueryEscape(name), "+", "%20")
		r.Do(t, post, stack.DataPath("router", interfaces), interfaceNamed(name, "")).Expect(201)
		again := r.write(t, stack.Write("create", interfaces, interfaceNamed(name, ""), "router"))
		assert.Equal(t, "123", again.Code)
		assert.Contains(t, again.Data, `"error-tag":"data-exists"`)

		r.Do(t, patch, stack.DataPath("router", entry), interfaceNamed(name, `"description":"up",`)).Expect(200)
		assert.JSONEq(t, interfaceNamed(name, `"description":"up",`), r.read(t, entry))
		r.Do(t, put, stack.DataPath("router", entry), interfaceNamed(name, `"enabled":false,`)).Expect(200)
		assert.JSONEq(t, interfaceNamed(name, `"enabled":false,`), r.read(t, entry))

		r.Do(t, del, stack.DataPath("router", entry), nil).Expect(204)
		assert.Contains(t, r.Do(t, del, stack.DataPath("router", entry), nil).Expect(502).Body, `"error-tag":"data-missing"`)
		assert.Contains(t, r.Do(t, patch, stack.DataPath("router", entry), interfaceNamed(name, "")).Expect(502).Body, `"http-code":404`)
	}
	assert.JSONEq(t, interfaceNamed("ge-0/0/1", ""), r.read(t, interfaces+"/interface"))

	tooLow := r.write(t, stack.Write("update", interfaces+"/interface=ge-0%2F0%2F1/ietf-ip:ipv4", `{"ipv4":{"mtu":67}}`, "router"))
	assert.Equal(t, "123", tooLow.Code)
	assert.Contains(t, tooLow.Data, `"error-path":"/ietf-interfaces:interfaces/interface[name='ge-0/0/1']/ietf-ip:ipv4/mtu"`)
}

func (r *rig) checkYANGPatch(t *testing.T) {
	const contact = `{"edit-id":"first","operation":"merge","target":"/ietf-system:system/contact","value":{"contact":"patched"}}`
	create := func(name string) string {
		return `{"edit-id":"second","operation":"create","target":"/` + interfaces + `/interface=` + url.QueryEscape(name) + `","value":` + interfaceNamed(name, "") + `}`
	}
	before := r.read(t, "/")
	failed := r.write(t, stack.Write("patch", "/", yangPatch(contact, create("ge-0/0/1")), "router"))
	assert.Equal(t, "123", failed.Code)
	assert.Contains(t, failed.Data, `"error-tag":"data-exists"`)
	assert.JSONEq(t, before, r.read(t, "/"))

	// A commit would bring out what the failed patch left in the candidate.
	r.Do(t, put, stack.DataPath("router", system+"/location"), `{"location":"Cork"}`).Expect(200)
	assert.NotContains(t, r.read(t, system), "patched")

	r.Do(t, patch, stack.DataPath("router", "/"), yangPatch(contact, create("lo")), "Content-Type", "application/yang-patch+json").Expect(200)
	assert.Contains(t, r.read(t, system), "patched")
	assert.Contains(t, r.read(t, interfaces), `"lo"`)
}

func (r *rig) checkValidateOnly(t *testing.T) {
	before := r.read(t, "/")
	path := stack.DataPath("router", interfaces) + "&options=(validate-only=true)"
	r.Do(t, post, path, interfaceNamed("new", "")).Expect(201)
	assert.Contains(t, r.Do(t, post, path, interfaceNamed("lo", "")).Expect(502).Body, "data-exists")
	r.Do(t, put, stack.DataPath("router", system+"/location"), `{"location":"Cork"}`).Expect(200)
	assert.JSONEq(t, before, r.read(t, "/"))
}

func TestAnRPC(t *testing.T) {
	r := startRig(t)
	rpc := stack.DataPath("router", "ietf-netconf-monitoring:get-schema")
	assert.Contains(t, r.Do(t, post, rpc, `{"input":{"identifier":"iana-if-type"}}`).Expect(200).Body, "module iana-if-type {")
	assert.Contains(t, r.Do(t, post, rpc, `{"input":{"identifier":"none"}}`).Expect(502).Body, `"error-tag":`)
	r.Do(t, post, stack.DataPath("router", "ietf-netconf:discard-changes"), "{}").Expect(204)
}
