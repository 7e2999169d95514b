package policy

import (
	"cmp"
	"errors"
	"fmt"
	"net/url"
	"strings"
	"time"

	"example.com/ncmp/internal/spring"
	"example.com/ncmp/pkg/seal"
)

const allow = "allow"

// Settings say whom to ask. Without a URL, every write is allowed.
type Settings struct {
	URL             string        `envconfig:"NCMP_POLICY_URL"`
	DefaultDecision string        `envconfig:"NCMP_POLICY_DEFAULT_DECISION"`
	Timeout         time.Duration `envconfig:"NCMP_POLICY_TIMEOUT" default:"30s"`
	MaxCalls        int           `envconfig:"NCMP_POLICY_MAX_CALLS" default:"32"`
	CAFile          string        `envconfig:"NCMP_POLICY_TLS_CA_FILE"`
	// LoginKey seals the Authorization header of an async write, which is not kept without one.
	LoginKey string `envconfig:"NCMP_POLICY_LOGIN_KEY" secret:"true"`
	DataJobs string `envconfig:"NCMP_POLICY_DATA_JOBS" default:"refuse" oneof:"refuse allow"`

	// ONAP's count where ours are unset.
	ONAPEnabled         string `envconfig:"POLICY_SERVICE_ENABLED" default:"false"`
	ONAPURL             string `envconfig:"POLICY_SERVICE_URL" default:"http://policy-executor-stub"`
	ONAPPort            string `envconfig:"POLICY_SERVICE_PORT" default:"8093"`
	ONAPDefaultDecision string `envconfig:"POLICY_SERVICE_DEFAULT_DECISION"`
}

// Validate refuses an executor that could not be called, so that no slip leaves every write to the default decision.
func (s Settings) Validate() error {
	address := s.address()
	switch u, err := url.Parse(address); {
	case s.DefaultDecision != "" && s.DefaultDecision != allow && s.DefaultDecision != "deny":
		return fmt.Errorf("NCMP_POLICY_DEFAULT_DECISION: %q is not one of allow, deny", s.DefaultDecision)
	case s.LoginKey != "" && len(s.LoginKey) < seal.MinKeyBytes:
		return fmt.Errorf("NCMP_POLICY_LOGIN_KEY needs at least %d characters, such as those of `openssl rand -hex 32`", seal.MinKeyBytes)
	case address == "" && s.DefaultDecision+s.CAFile+s.LoginKey != "":
		return errors.New("NCMP_POLICY_* are set, but NCMP_POLICY_URL is not, so nothing would be checked")
	case address != "" && (err != nil || u.Scheme != "http" && u.Scheme != "https" || u.Hostname() == "" || u.User != nil || u.RawQuery != ""):
		return errors.New("NCMP_POLICY_URL, or POLICY_SERVICE_URL and POLICY_SERVICE_PORT joined by a colon, must be a URL such as http://policy-executor:8093")
	}
	return nil
}

// address is empty if there is no executor.
func (s Settings) address() string {
	if s.URL != "" || spring.IsFalse(s.ONAPEnabled) {
		return strings.TrimSuffix(s.URL, "/")
	}
	return s.ONAPURL + ":" + s.ONAPPort
}

func (s Settings) defaultDecision() string {
	return cmp.Or(s.DefaultDecision, s.ONAPDefaultDecision, "deny")
}
