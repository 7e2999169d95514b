// Package netconf tests the NETCONF plugin behind NCMP, against netconfd.
package netconf

import (
	"bufio"
	"fmt"
	"net"
	"net/http"
	"os"
	"os/user"
	"path/filepath"
	"strconv"
	"strings"
	"testing"

	"github.com/stretchr/testify/require"
	"golang.org/x/crypto/ssh"

	"example.com/ncmp/internal/netconfd"
	"example.com/ncmp/test/stack"
)

type object = stack.Object

const (
	get, put, post, patch, del = http.MethodGet, http.MethodPut, http.MethodPost, http.MethodPatch, http.MethodDelete

	system     = "ietf-system:system"
	interfaces = "ietf-interfaces:interfaces"
)

func TestMain(m *testing.M) {
	stack.Main(m)
}

func needDevices(t *testing.T) {
	t.Parallel()
	if err := netconfd.Installed(); err != nil && os.Getenv("NCMP_TEST_DEVICES") != "1" {
		t.Skip(err)
	}
}

// rig is an NCMP with the plugin, and one device whose handle is "router".
type rig struct {
	*stack.Stack
	plugin *stack.Process
	device *netconfd.Device
}

func startRig(t *testing.T, deviceArgs ...string) *rig {
	return startRigWith(t, stack.Options{}, deviceArgs...)
}

func startRigWith(t *testing.T, options stack.Options, deviceArgs ...string) *rig {
	needDevices(t)
	_, port, _ := net.SplitHostPort(stack.FreeAddress())
	r := &rig{device: &netconfd.Device{Dir: t.TempDir(), Name: "router", Args: deviceArgs}}
	r.device.Port, _ = strconv.Atoi(port)
	logins, err := netconfd.WriteLogins(r.device)
	require.NoError(t, err)
	require.NoError(t, r.device.Start(t.Context()))
	t.Cleanup(r.device.Stop)

	options.Coordinators, options.Env = true, []string{"NCMP_SUBSCRIPTION_MAX_RESEND_DELAY=2s"}
	r.Stack = stack.Start(t, options)
	r.plugin = r.NewService("dmi-plugin-netconf", "NCMP_NETCONF_LOGINS_FILE="+logins, "NCMP_DATABASE_URL=",
		"NCMP_DMI_GATEWAY_URL=http://"+r.Gateways[0].HTTP, "NCMP_DMI_INVENTORY_INTERVAL=200ms")
	r.plugin.Env = append(r.plugin.Env, "NCMP_DMI_URLS="+r.pluginURL())
	r.plugin.Start().AwaitReady()
	r.register(t, "router", r.device.Address())
	return r
}

// addDevice starts a further one.
func (r *rig) addDevice(t *testing.T, id string) {
	_, port, _ := net.SplitHostPort(stack.FreeAddress())
	device := &netconfd.Device{Dir: r.device.Dir, Name: id}
	device.Port, _ = strconv.Atoi(port)
	_, err := netconfd.WriteLogins(r.device, device)
	require.NoError(t, err)
	require.NoError(t, device.Start(t.Context()))
	t.Cleanup(device.Stop)
	r.register(t, id, device.Address())
	r.awaitSession(t, id)
}

func (r *rig) pluginURL() string {
	return "grpc://" + r.plugin.GRPC
}

// register needs no session for a second handle, which shares the module set tag.
func (r *rig) register(t *testing.T, id, address string) {
	r.Register(t, object{"dmiPlugin": r.pluginURL(), "createdCmHandles": []object{
		{"cmHandle": id, "moduleSetTag": "netconfd", "cmHandleProperties": object{"address": address, "login": netconfd.Login}},
	}}).Expect(200)
	r.AwaitState(t, "READY", id)
}

// throughRelay registers the device again, at an address for which the plugin knows hostKey.
func (r *rig) throughRelay(t *testing.T, id string, hostKey ssh.PublicKey) *stack.Relay {
	relay := stack.NewRelay(t, r.device.Address())
	hosts, err := os.OpenFile(filepath.Join(r.device.Dir, "known_hosts"), os.O_APPEND|os.O_WRONLY, 0)
	require.NoError(t, err)
	defer hosts.Close()
	_, err = fmt.Fprintf(hosts, "[%s %s", strings.Replace(relay.Address, ":", "]:", 1), ssh.MarshalAuthorizedKey(hostKey))
	require.NoError(t, err)
	r.register(t, id, relay.Address)
	return relay
}

func readKey(t *testing.T, path string) ssh.Signer {
	text, err := os.ReadFile(path)
	require.NoError(t, err)
	key, err := ssh.ParsePrivateKey(text)
	require.NoError(t, err)
	return key
}

func (r *rig) hostKey(t *testing.T) ssh.PublicKey {
	return readKey(t, r.device.Path("host")).PublicKey()
}

func (r *rig) clientKey(t *testing.T) ssh.Signer {
	return readKey(t, filepath.Join(r.device.Dir, "client"))
}

func (r *rig) read(t *testing.T, resource string) string {
	t.Helper()
	return r.Do(t, get, stack.DataPath("router", resource), nil).Expect(200).Body
}

// write returns the one result of a batch.
func (r *rig) write(t *testing.T, operation object) stack.Result {
	t.Helper()
	topic := r.Kafka.NewTopic(t)
	return topic.Batch(t, r.Batch(t, topic, "", operation).RequestID()).Complete()[0]
}

func (r *rig) awaitTrust(t *testing.T, id, level string) {
	t.Helper()
	stack.Await(t, "the trust level "+level, func() bool {
		return strings.Contains(r.Do(t, get, "/ncmp/v1/ch/"+id, nil).Body, `"trustLevel":"`+level+`"`)
	})
}

// editDirectly commits a change over a session of its own, with none of the plugin's code.
func (r *rig) editDirectly(t *testing.T, config string) {
	me, err := user.Current()
	require.NoError(t, err)
	client, err := ssh.Dial("tcp", r.device.Address(), &ssh.ClientConfig{
		User: me.Username, Auth: []ssh.AuthMethod{ssh.PublicKeys(r.clientKey(t))}, HostKeyCallback: ssh.FixedHostKey(r.hostKey(t)),
	})
	require.NoError(t, err)
	defer client.Close()
	channel, requests, err := client.OpenChannel("session", nil)
	require.NoError(t, err)
	go ssh.DiscardRequests(requests)
	_, err = channel.SendRequest("subsystem", true, ssh.Marshal(struct{ Name string }{"netconf"}))
	require.NoError(t, err)

	const namespace, end = ` xmlns="urn:ietf:params:xml:ns:netconf:base:1.0"`, "]]>]]>"
	committed := make(chan struct{})
	go func() {
		for lines, oks := bufio.NewScanner(channel), 0; lines.Scan(); {
			if oks += strings.Count(lines.Text(), "<ok/>"); oks == 2 {
				close(committed)
				return
			}
		}
	}()
	send := func(message string) { _, _ = channel.Write([]byte(message + end)) }
	send("<hello" + namespace + "><capabilities><capability>urn:ietf:params:netconf:base:1.0</capability></capabilities></hello>")
	send(`<rpc message-id="1"` + namespace + "><edit-config><target><candidate/></target><config>" + config + "</config></edit-config></rpc>")
	send(`<rpc message-id="2"` + namespace + "><commit/></rpc>")
	stack.Await(t, "the commit", func() bool {
		select {
		case <-committed:
			return true
		default: // netconfd looks at calls that came with the hello only once more has come
			send(`<rpc message-id="3"` + namespace + `><get><filter type="subtree"/></get></rpc>`)
			return false
		}
	})
}
