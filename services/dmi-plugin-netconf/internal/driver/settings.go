package driver

import (
	"errors"
	"time"

	"example.com/ncmp/pkg/settings"
)

// Settings are explained in docs/netconf.md.
type Settings struct {
	LoginsFile        string         `envconfig:"NCMP_NETCONF_LOGINS_FILE"`
	MaxSessions       int            `envconfig:"NCMP_NETCONF_MAX_SESSIONS" default:"4000"`
	SessionsPerDevice int            `envconfig:"NCMP_NETCONF_MAX_SESSIONS_PER_DEVICE" default:"4"`
	IdleTimeout       time.Duration  `envconfig:"NCMP_NETCONF_IDLE_TIMEOUT" default:"5m"`
	ConnectTimeout    time.Duration  `envconfig:"NCMP_NETCONF_CONNECT_TIMEOUT" default:"10s"`
	KeepAlive         time.Duration  `envconfig:"NCMP_NETCONF_KEEPALIVE" default:"30s" zero:"allowed"`
	LockTimeout       time.Duration  `envconfig:"NCMP_NETCONF_LOCK_TIMEOUT" default:"10s" zero:"allowed"`
	ConfirmDelay      time.Duration  `envconfig:"NCMP_NETCONF_CONFIRM_DELAY" default:"2s" zero:"allowed"`
	MaxMessageBytes   settings.Bytes `envconfig:"NCMP_NETCONF_MAX_MESSAGE_BYTES" default:"128MiB"`
}

// Validate needs the logins.
func (s Settings) Validate() error {
	if s.LoginsFile == "" {
		return errors.New("NCMP_NETCONF_LOGINS_FILE must name the file with the devices' logins")
	}
	return nil
}
