package console

import (
	"io"
	"net"
	"net/http"
	"net/url"
	"os"
	"strconv"
	"testing"

	"github.com/stretchr/testify/assert"
	"github.com/stretchr/testify/require"

	"example.com/ncmp/internal/netconfd"
	"example.com/ncmp/test/stack"
)

func bodyOf(t *testing.T, response *http.Response, err error) string {
	require.NoError(t, err)
	defer response.Body.Close()
	body, err := io.ReadAll(response.Body)
	require.NoError(t, err)
	require.Equal(t, http.StatusOK, response.StatusCode, "%s", body)
	return string(body)
}

func submit(t *testing.T, action string, form url.Values) string {
	response, err := http.PostForm(action, form)
	return bodyOf(t, response, err)
}

func download(t *testing.T, b *browser) string {
	response, err := http.Get(b.evaluate(`document.querySelector("a[download]").href`))
	return bodyOf(t, response, err)
}

func TestARolloutFromPlanToUndo(t *testing.T) {
	s, b := start(t)
	s.CreateReady(t, "grpc://"+s.Stub.GRPC, stack.IDs("node", 200)...)
	b.open("/ui/inventory?text=node")
	b.press("[name=all]")
	b.sees(`New roll-out to 200 devices`)
	b.evaluate(`(document.querySelector("[name=data]").value = '{"cell":[{"id":1,"power-dbm":20}]', document.querySelector("[name=approval]").value = "each")`)
	b.enter("[name=resource]", "radio:node/cell=1")
	b.sees(`The data is not JSON`)
	b.looks("rollout-form")
	b.evaluate(`document.querySelector("[name=data]").value += "}"`)
	b.enter("[name=comment]", "<i>ticket</i> 7")
	b.sees(`planned .* <i>ticket</i> 7 .* Nothing has been written.* 200 devices would change .* /radio:node/cell=1/power-dbm \d+ or .* 20 Waves`)
	b.looks("rollout-plan")

	path := b.evaluate("location.pathname")
	b.origin = s.Gateways[len(s.Gateways)-1].URL()
	b.open(path)
	b.confirm("start", `This writes to 200 devices, in 3 waves`)
	b.sees(`awaiting approval .* Wave 1 of 3`)
	approve := b.evaluate(`document.querySelector("#approve form").action`)
	b.confirm("approve", `Wave 2 then writes to up to 19 devices`)
	b.sees(`Wave 2 of 3: awaiting approval`)
	assert.Contains(t, submit(t, approve, nil), "Wave 2 of 3: awaiting approval", "a late second click approves no further wave")
	b.confirm("pause", `holds back 180 devices not yet written`)
	b.sees(`paused by`)
	b.looks("rollout")
	b.confirm("resume", `goes on with 180 devices`)
	b.sees(`Wave 2 of 3: awaiting approval`)
	b.confirm("approve", `up to 180 devices`)
	b.sees(`completed .* 200 devices changed`)
	b.confirm("undo", `up to 200 devices held before`)
	b.sees(`undone .* 200 devices restored .* /radio:node/cell=1/power-dbm 20 \d+`)

	b.follow(`a[href$="/devices"]`)
	b.sees(`node-1 1 restored /radio:node/cell=1/power-dbm \d+ 20 .* 100 of 200`)
	b.looks("rollout-devices")
	b.follow(`nav a[href$=rollouts]`)
	b.sees(`undone patch .* 1 in all`)
	b.looks("rollouts")
	s.Do(t, http.MethodPost, "/ncmp/v1/data?keep=true&comment=night+check", object{"operations": []object{stack.Read("cells", "radio:node", append(stack.IDs("node", 200), stack.IDs("gone", 12)...)...)}}).RequestID()
	b.open("/ui")
	b.sees(`completed read radio:node`)
	b.looks("overview")
}

func TestADeviceAndItsFleet(t *testing.T) {
	s, b := start(t)
	s.Do(t, http.MethodPost, "/ncmp/v1/subscriptions", object{"subscriptionId": "radios", "predicates": []object{stack.Predicate([]string{"device-1"}, "/radio:node")}}).Expect(201)
	s.AwaitSubscription(t, "radios", "ACCEPTED")
	b.open("/ui/handle?id=device-1")
	b.press("#data form[method=post] button")
	b.sees(`Version 1 of the copy, read .* radio:node cell=1 id 1 .* name device-1`)
	s.Do(t, http.MethodPut, stack.Configurations+"/baselines/names", object{
		"targetQuery": object{}, "rules": []object{{"resource": "radio:node", "mustNotHave": object{"name": "=<i>1+1"}}},
	}).Expect(201)

	b.follow("#subscriptions tbody a")
	b.sees(`Changes listening`)
	s.Do(t, http.MethodPut, stack.DataPath("device-1", "radio:node/name")+"&comment=renamed", `{"radio:name":"=<i>1+1"}`).Expect(200)
	b.sees(`device-1 update /radio:node/name .*=<i>1\+1`)
	b.looks("subscription")
	stack.Await(t, "the verdict", func() bool {
		var found struct {
			Counts []struct{ Compliant, Deviating int }
		}
		s.Do(t, http.MethodGet, stack.Configurations+"/baselines/names?samples=1", nil).Into(&found)
		return len(found.Counts) == 1 && found.Counts[0].Deviating == 1 && found.Counts[0].Compliant == 9
	})

	b.open("/ui/handle?id=device-1&find=name")
	b.sees(`Version 2 of the copy.* name =<i>1\+1 .* History .* 2 .* 1 change .* Deviations .* names /radio:node/name .* Requests .* update radio:node/name .*renamed.* Subscriptions .* radios accepted`)
	b.looks("handle")
	b.follow("#history tbody a")
	b.sees(`/radio:node/name device-1 =<i>1\+1`)
	b.looks("difference")
	b.follow(`a[href*=history]`)
	b.sees(`History of device-1 .* 2 in all`)
	b.looks("history")

	b.open("/ui/queries?leaves=name")
	b.enter("[name=path]", "/node[")
	b.sees(`The cps-path is wrong`)
	b.enter("[name=path]", "/node")
	b.sees(`From the copies of 10 devices.* device-1 \S+ =<i>1\+1 .* 10 in all`)
	b.looks("queries")
	assert.Regexp(t, `^Device,Node,name,Read at,Problem\n(.*\n)*device-1,\S+,'=<i>1\+1,`, download(t, b))

	b.open("/ui/audits?resource=radio:node")
	b.enter("[name=data]", `{"name":"device-2"}`)
	b.sees(`names 1 9 1 0 .* 1 compliant 9 deviating`)
	b.looks("audits")
	b.follow(`a[href$="/audits/names"]`)
	b.sees(`by the minute, up to 1.* 9 compliant 1 deviating .* device-1 /radio:node/name must not have`)
	b.looks("baseline")
	assert.Equal(t, "100", b.evaluate(`document.querySelector(".plot rect").getAttribute("height")`))
	assert.Contains(t, download(t, b), `,'=<i>1+1,`)
	b.press("form[method=post] button")
	b.sees(`planned .* 1 device would change such as device-1`)
	assert.Equal(t, "0", b.count("main i"))

	s.Forwarders.Stop()
	b.open("/ui/handle?id=device-1")
	b.sees(`Version 2 of the copy.* Requests (A service did not answer|The response forwarder is unavailable).* radios accepted`)
	b.open("/ui")
	b.sees(`10 ready .* Results (A service did not answer|The response forwarder is unavailable).* Roll-outs .* planned .* up 5`)
	s.ConfigManagers.Stop()
	b.open("/ui/handle?id=device-1&live=running")
	b.sees(`Read from the device .* History (A service did not answer|config-manager is unavailable).* radios accepted`)

	b.open("/ui/subscription?id=radios")
	s.Do(t, http.MethodDelete, stack.SubscriptionPath("radios"), nil)
	b.sees(`It has been deleted`)
}

func TestARealDevicesOwnReasons(t *testing.T) {
	if err := netconfd.Installed(); err != nil && os.Getenv("NCMP_TEST_DEVICES") != "1" {
		t.Skip(err)
	}
	s, b := start(t)
	_, port, _ := net.SplitHostPort(stack.FreeAddress())
	device := &netconfd.Device{Dir: t.TempDir(), Name: "router"}
	device.Port, _ = strconv.Atoi(port)
	logins, err := netconfd.WriteLogins(device)
	require.NoError(t, err)
	require.NoError(t, device.Start(t.Context()))
	t.Cleanup(device.Stop)
	plugin := s.NewService("dmi-plugin-netconf", "NCMP_NETCONF_LOGINS_FILE="+logins, "NCMP_DATABASE_URL=")
	plugin.Env = append(plugin.Env, "NCMP_DMI_URLS=grpc://"+plugin.GRPC)
	plugin.Start().AwaitReady()
	s.Register(t, object{"dmiPlugin": "grpc://" + plugin.GRPC, "createdCmHandles": []object{
		{"cmHandle": "router", "cmHandleProperties": object{"address": device.Address(), "login": netconfd.Login}},
	}}).Expect(200)
	s.AwaitState(t, "READY", "router")

	const interfaces = "ietf-interfaces:interfaces"
	create := stack.Write("create", interfaces, `{"interface":[{"name":"eth0","type":"iana-if-type:ethernetCsmacd"}]}`, "router")
	id := s.Do(t, http.MethodPost, "/ncmp/v1/data?keep=true", object{"operations": []object{
		create, create, stack.Write("delete", interfaces+"/interface=eth9", "", "router"),
	}}).RequestID()
	b.open("/ui/requests/" + id)
	b.sees(`1 succeeded 2 failed .* refused 123 data-exists: .* 1 router refused 123 data-missing: .* 1 router`)
	b.looks("request-reasons")
	b.follow(`#failures tbody a`)
	b.sees(`router create refused 123 data-exists: .* 1 in all`)
	b.open("/ui/handle?id=router&live=running&resource=" + interfaces)
	b.sees(`interface=eth0 name eth0`)
	b.open("/ui/handle?id=router&live=running&resource=" + interfaces + "/interface%3Deth9")
	b.sees(`The plugin's status is 404`)
}
