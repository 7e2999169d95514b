package driver

import (
	"context"
	"errors"
	"net"
	"net/http"
	"strconv"
	"strings"

	"example.com/ncmp/pkg/plugin"
	"example.com/ncmp/pkg/yang"
	"example.com/ncmp/services/dmi-plugin-netconf/internal/netconf"
)

// The private properties of a handle.
const (
	addressProperty = "address"
	loginProperty   = "login"
)

const standardPort = "830"

type session struct {
	*netconf.Session
	// capabilities can be large, and are dropped once they have given the schema.
	capabilities []string
	schema       *yang.Schema
}

// dial is the pool's way to a device. What it meets decides the device's trust level.
func (d *Driver) dial(ctx context.Context, device plugin.Device) (*session, error) {
	s, err := d.connect(ctx, device)
	if err == nil || ctx.Err() == nil {
		d.reachability.note(ctx, device, err)
	}
	return s, err
}

func (d *Driver) connect(ctx context.Context, device plugin.Device) (*session, error) {
	address, err := addressOf(device)
	if err != nil {
		return nil, err
	}
	config, err := d.logins.SSHConfig(device.Properties[loginProperty], address)
	if err != nil {
		return nil, plugin.Errorf(http.StatusBadGateway, "the handle's private property %s must name one in the plugin's logins file", loginProperty)
	}
	ctx, cancel := context.WithTimeout(ctx, d.settings.ConnectTimeout)
	defer cancel()
	opened, capabilities, err := netconf.Dial(ctx, address, config, netconf.Options{MaxMessageBytes: int(d.settings.MaxMessageBytes), KeepAlive: d.settings.KeepAlive})
	if err != nil {
		return nil, dialError{err}
	}
	return &session{Session: opened, capabilities: capabilities}, nil
}

func addressOf(device plugin.Device) (string, error) {
	address := strings.TrimSpace(device.Properties[addressProperty])
	if !strings.Contains(address, ":") || strings.HasSuffix(address, "]") {
		address += ":" + standardPort
	}
	host, port, _ := net.SplitHostPort(address)
	if number, err := strconv.ParseUint(port, 10, 16); err != nil || number == 0 || host == "" {
		return "", plugin.Errorf(http.StatusBadGateway, "the handle's private property %s must be the device's host:port", addressProperty)
	}
	return address, nil
}

// withSession gives work a session and its schema. A session can die unnoticed while it is idle, so if one
// that was reused breaks, work gets another. It must return a *plugin.Error once it must not be repeated.
func (d *Driver) withSession(ctx context.Context, device plugin.Device, work func(*session) error) error {
	for {
		lease, err := d.pool.Get(ctx, device)
		if err != nil {
			return notOpened(err)
		}
		err = func() (err error) {
			defer lease.Release()
			s := lease.Session
			if s.schema == nil {
				if s.schema, err = d.catalog.Schema(ctx, s.Session, s.capabilities); err != nil {
					return err
				}
				s.capabilities = nil
			}
			return work(s)
		}()
		if !lease.Reused || !errors.Is(err, netconf.ErrBroken) {
			return err
		}
	}
}
