// Package netconfd runs yuma123's NETCONF server behind OpenSSH on loopback, as a real device for the lab and for tests.
// It checks and stores its configuration, and does not apply it to the host.
package netconfd

import (
	"bytes"
	"context"
	"errors"
	"fmt"
	"io/fs"
	"net"
	"os"
	"os/exec"
	"os/user"
	"path/filepath"
	"strconv"
	"time"

	"example.com/ncmp/internal/child"
	"example.com/ncmp/pkg/backoff"
)

const (
	server    = "/usr/sbin/netconfd"
	subsystem = "/usr/sbin/netconf-subsystem"
	sshd      = "/usr/sbin/sshd"
)

const firstConfiguration = `<config xmlns="urn:ietf:params:xml:ns:netconf:base:1.0">
  <system xmlns="urn:ietf:params:xml:ns:yang:ietf-system"><hostname>%s</hostname></system>
  <interfaces xmlns="urn:ietf:params:xml:ns:yang:ietf-interfaces">
    <interface><name>ge-0/0/1</name><type xmlns:t="urn:ietf:params:xml:ns:yang:iana-if-type">t:ethernetCsmacd</type></interface>
  </interfaces>
</config>
`

const sshdConfiguration = `ListenAddress 127.0.0.1:%[1]d
HostKey "%[2]s/host"
AuthorizedKeysFile "%[2]s/../client.pub"
PidFile none
StrictModes no
UsePAM no
PasswordAuthentication no
KbdInteractiveAuthentication no
DisableForwarding yes
MaxStartups 100
Subsystem netconf %[3]s --ncxserver-sockname=%[1]d@%[4]s
`

// Installed fails, with what to install, unless the programs are there.
func Installed() error {
	for _, program := range []string{server, subsystem, sshd} {
		if _, err := os.Stat(program); err != nil {
			return fmt.Errorf("%s is missing. On Debian or Ubuntu: sudo apt-get install --no-install-recommends netconfd openssh-server", program)
		}
	}
	return nil
}

// Device is one server. Its methods are for one goroutine.
type Device struct {
	// Dir is shared by the devices of one login, and must be absolute. Each keeps its keys, data and log under its Name there.
	Dir, Name string
	Port      int
	// Args go to netconfd, such as --target=running.
	Args []string

	stops []func()
	ended chan struct{}
}

// Address is the host:port of its SSH server.
func (d *Device) Address() string {
	return "127.0.0.1:" + strconv.Itoa(d.Port)
}

// Path is that of one of the device's files.
func (d *Device) Path(name string) string {
	return filepath.Join(d.Dir, d.Name, name)
}

// Start returns once the device takes sessions. It has the configuration that it last saved. Call WriteLogins first.
func (d *Device) Start(ctx context.Context) (err error) {
	d.Stop()
	defer func() {
		if err != nil {
			d.Stop()
			log, _ := os.ReadFile(d.Path("log"))
			err = fmt.Errorf("%s did not start: %w\n%s", d.Name, err, bytes.TrimSpace(log[max(0, len(log)-500):]))
		}
	}()
	me, err := user.Current()
	if err != nil {
		return err
	}
	// Not under Dir, since the path of a socket must be short.
	socketDir, err := os.MkdirTemp("", "netconfd")
	if err != nil {
		return err
	}
	d.stops, d.ended = append(d.stops, func() { _ = os.RemoveAll(socketDir) }), make(chan struct{}, 2)
	socket := filepath.Join(socketDir, "socket")
	if err := d.prepare(socket, me.HomeDir); err != nil {
		return err
	}
	args := append([]string{
		"--port=" + strconv.Itoa(d.Port), "--ncxserver-sockname=" + socket, "--startup=./startup.xml", "--superuser=" + me.Username,
		"--module=iana-if-type", "--module=ietf-interfaces", "--module=ietf-ip", "--module=ietf-system",
	}, d.Args...)
	if err := d.run(ctx, "unix", socket, server, args...); err != nil {
		return err
	}
	return d.run(ctx, "tcp", d.Address(), sshd, "-D", "-e", "-f", d.Path("sshd_config"))
}

func (d *Device) prepare(socket, home string) error {
	// netconfd makes this whatever HOME says, and ends if another does so at the same moment.
	if err := os.MkdirAll(filepath.Join(home, ".yuma"), 0o700); err != nil {
		return err
	}
	// Without a counter of its own, it would share one there with the other devices.
	if err := os.WriteFile(d.Path("startup-cfg-txid.txt"), []byte("1\n"), 0o600); err != nil {
		return err
	}
	if os.Geteuid() == 0 {
		// Root's sshd confines a login there, and only its system service would make it.
		if err := os.MkdirAll("/run/sshd", 0o755); err != nil {
			return err
		}
	}
	if _, err := os.Stat(d.Path("startup.xml")); errors.Is(err, fs.ErrNotExist) {
		if err := os.WriteFile(d.Path("startup.xml"), fmt.Appendf(nil, firstConfiguration, d.Name), 0o600); err != nil {
			return err
		}
	}
	return os.WriteFile(d.Path("sshd_config"), fmt.Appendf(nil, sshdConfiguration, d.Port, d.Path(""), subsystem, socket), 0o600)
}

// run starts a program, and waits until it listens.
func (d *Device) run(ctx context.Context, network, address, program string, args ...string) error {
	log, err := os.OpenFile(d.Path("log"), os.O_CREATE|os.O_WRONLY|os.O_APPEND, 0o600)
	if err != nil {
		return err
	}
	defer log.Close()
	command := exec.Command(program, args...)
	command.Dir, command.Env, command.Stdout, command.Stderr = d.Path(""), []string{"HOME=" + d.Path("")}, log, log
	command.SysProcAttr = child.Attributes()
	if err := command.Start(); err != nil {
		return err
	}
	reaped, ended := make(chan struct{}), d.ended
	go func() {
		defer close(reaped)
		_ = command.Wait()
		ended <- struct{}{}
	}()
	d.stops = append(d.stops, func() {
		_ = command.Process.Kill()
		<-reaped
	})
	for d.Running() {
		if connection, err := new(net.Dialer).DialContext(ctx, network, address); err == nil {
			return connection.Close()
		}
		if !backoff.Sleep(ctx, 20*time.Millisecond) {
			return ctx.Err()
		}
	}
	return fmt.Errorf("%s ended", program)
}

// Running is false once Stop was called, or one of the programs has ended.
func (d *Device) Running() bool {
	return len(d.stops) > 0 && len(d.ended) == 0
}

// Stop is like a loss of power. Open sessions end.
func (d *Device) Stop() {
	for _, stop := range d.stops {
		stop()
	}
	d.stops = nil
}
