package dev

import (
	"context"
	"errors"
	"fmt"
	"io/fs"
	"net"
	"net/http"
	"os"
	"path/filepath"
	"strings"
	"sync"
	"time"

	"github.com/tidwall/gjson"

	"example.com/ncmp/internal/netconfd"
	"example.com/ncmp/pkg/backoff"
	"example.com/ncmp/pkg/events"
)

var labDevices = []string{"router-1", "router-2", "router-3"}

// switchedOff is a file in a device's directory, by which `ncmpctl lab stop` tells the lab to keep it down.
const switchedOff = "switched-off"

// Lab is `ncmpctl lab`.
type Lab struct {
	Run   labRun   `cmd:"" help:"Run the local stack with the NETCONF plugin, and router-1 to router-3. It needs netconfd and OpenSSH." example:"lab run --port 0"`
	Stop  labStop  `cmd:"" help:"Switch one of its routers off." example:"lab stop router-3"`
	Start labStart `cmd:"" help:"Switch it on again." example:"lab start router-3"`
}

type labRun struct {
	Command
}

// Run keeps the stack and the devices up until ctx ends.
func (c labRun) Run(ctx context.Context) error {
	if needsLogin() {
		return errors.New("the lab registers its devices without a login; unset NCMP_AUTH")
	}
	if err := netconfd.Installed(); err != nil {
		return fmt.Errorf("the lab's devices cannot run: %w", err)
	}
	c.lab = &lab{dir: labDir(c.Dir)}
	return c.Command.Run(ctx)
}

func labDir(dir string) string {
	return filepath.Join(dir, "lab")
}

// lab is the real devices of a local stack.
type lab struct {
	dir, loginsFile, pluginURL string
	devices                    []*netconfd.Device

	cancel  context.CancelFunc
	keepers sync.WaitGroup
}

func (l *lab) start(ctx context.Context, ports ports) (err error) {
	// The devices outlast Ctrl-C until the services have stopped.
	keeping, cancel := context.WithCancel(context.WithoutCancel(ctx))
	l.cancel, l.pluginURL = cancel, "grpc://"+ports.grpc(netconfPlugin)
	for _, name := range labDevices {
		l.devices = append(l.devices, &netconfd.Device{Dir: l.dir, Name: name, Port: ports[name]})
	}
	if l.loginsFile, err = netconfd.WriteLogins(l.devices...); err != nil {
		return err
	}
	for _, device := range l.devices {
		_ = os.Remove(device.Path(switchedOff))
		if err := device.Start(ctx); err != nil {
			return err
		}
		l.keepers.Go(func() { keep(keeping, device) })
	}
	return nil
}

// keep has a device running unless it is switched off.
func keep(ctx context.Context, device *netconfd.Device) {
	defer device.Stop()
	for backoff.Sleep(ctx, 200*time.Millisecond) {
		if _, err := os.Stat(device.Path(switchedOff)); err == nil {
			device.Stop()
		} else if !device.Running() {
			if err := device.Start(ctx); err != nil && backoff.Sleep(ctx, 5*time.Second) {
				fmt.Fprintln(os.Stderr, err)
			}
		}
	}
}

func (l *lab) stop() {
	l.cancel()
	l.keepers.Wait()
}

// pluginSettings include a store of its own, since the stub's has the same tables.
func (l *lab) pluginSettings(gatewayURL string) []string {
	return []string{
		"NCMP_NETCONF_LOGINS_FILE=" + l.loginsFile, "NCMP_DMI_URLS=" + l.pluginURL, "NCMP_DMI_GATEWAY_URL=" + gatewayURL,
		"NCMP_DATA_DIR=" + l.dir, "NCMP_DATABASE_URL=", "NCMP_DATABASE_URL_FILE=",
	}
}

// register leaves the devices that NCMP has as they are.
func (l *lab) register(ctx context.Context, gatewayURL string) error {
	var handles []string
	for _, d := range l.devices {
		handles = append(handles, fmt.Sprintf(
			`{"cmHandle":%q,"moduleSetTag":"netconfd","cmHandleProperties":{"address":%q,"login":%q},"publicCmHandleProperties":{"protocol":"netconf"}}`,
			d.Name, d.Address(), netconfd.Login))
	}
	body := fmt.Sprintf(`{"dmiPlugin":%q,"createdCmHandles":[%s]}`, l.pluginURL, strings.Join(handles, ","))
	status, answer, err := call(ctx, http.MethodPost, gatewayURL+"/ncmpInventory/v1/ch", body)
	if err != nil || status == http.StatusOK {
		return err
	}
	failures := gjson.Get(answer, "failedCreatedCmHandles")
	if !failures.Exists() || failures.Get(fmt.Sprintf(`#(errorCode!=%q)`, events.AlreadyExists)).Exists() {
		return errors.New(answer)
	}
	return nil
}

func (l *lab) printWelcome(dirFlag string, addresses Addresses) {
	fmt.Printf(`router-1 to router-3 are NETCONF servers. Their keys and logs are in %[5]s.
In another terminal, read one, stop one, and write to all three:

  %[1]s read%[2]s router-1 ietf-interfaces:interfaces
  %[1]s lab stop%[2]s router-3
  echo 'location: Cork' | %[1]s write%[2]s update ietf-system:system/location -f - --property protocol=netconf --topic %[4]s
  kcat -b %[3]s -t %[4]s -C -e    # the results, if you have kcat
  %[1]s lab start%[2]s router-3

`, os.Args[0], dirFlag, addresses.Kafka, clientTopic, l.dir)
}

type labDevice struct {
	Device string `arg:"" enum:"router-1,router-2,router-3" help:"One of ${enum}."`
	Dir    string `default:".dev" type:"path" help:"The directory of the lab."`
}

type labStop struct {
	Which labDevice `embed:""`
}

// Run returns once the device is down.
func (c labStop) Run(ctx context.Context) error {
	return c.Which.turn(ctx, false)
}

type labStart struct {
	Which labDevice `embed:""`
}

// Run returns once the device is up.
func (c labStart) Run(ctx context.Context) error {
	return c.Which.turn(ctx, true)
}

func (c labDevice) turn(ctx context.Context, on bool) (err error) {
	if running, _ := Find(c.Dir); running.PIDs[netconfPlugin] == 0 {
		return fmt.Errorf("no lab is running in %s; `make lab` starts one", c.Dir)
	}
	var known ports
	if err := readJSON(filepath.Join(c.Dir, portsFile), &known); err != nil {
		return err
	}
	device := netconfd.Device{Dir: labDir(c.Dir), Name: c.Device, Port: known[c.Device]}
	if on {
		err = os.Remove(device.Path(switchedOff))
	} else {
		err = os.WriteFile(device.Path(switchedOff), nil, 0o600)
	}
	if err != nil && !errors.Is(err, fs.ErrNotExist) {
		return err
	}
	ctx, cancel := context.WithTimeout(ctx, time.Minute)
	defer cancel()
	for backoff.Sleep(ctx, 50*time.Millisecond) {
		connection, err := net.Dial("tcp", device.Address())
		if err == nil {
			_ = connection.Close()
		}
		if listens := err == nil; listens == on {
			return nil
		}
	}
	return fmt.Errorf("%s has not followed; see %s", c.Device, device.Path("log"))
}
