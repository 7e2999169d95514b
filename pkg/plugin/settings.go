package plugin

import (
	"cmp"
	"errors"
	"fmt"
	"slices"
	"time"

	"example.com/ncmp/pkg/dmi"
	dmiv1 "example.com/ncmp/proto/dmi/v1"
)

// Settings are the kit's own. docs/writing-a-plugin.md explains each.
type Settings struct {
	// URLs are how NCMP reaches the plugin, and how it addresses subscription requests.
	URLs     []string      `envconfig:"NCMP_DMI_URLS" default:"grpc://127.0.0.1:9193"`
	MaxCalls int           `envconfig:"NCMP_DMI_MAX_CALLS" default:"256"`
	MaxWait  time.Duration `envconfig:"NCMP_DMI_MAX_WAIT" default:"1m"`
	Timeout  time.Duration `envconfig:"NCMP_DMI_TIMEOUT" default:"30s"`
	Form     string        `envconfig:"NCMP_DMI_SUBSCRIPTION_FORM" default:"both" oneof:"both merging data-job"`
	// Journal is off by default, since on a disk that a restart wipes it would let a write be applied twice.
	Journal bool `envconfig:"NCMP_DMI_JOURNAL" default:"false"`
	// StoreChanges gives a database to a driver that would have none, since it has no Subscribe and no journal.
	StoreChanges      bool          `envconfig:"NCMP_DMI_STORE_CHANGES" default:"false"`
	InventoryInterval time.Duration `envconfig:"NCMP_DMI_INVENTORY_INTERVAL" default:"15s"`

	Username string `envconfig:"NCMP_DMI_USERNAME"`
	Password string `envconfig:"NCMP_DMI_PASSWORD" secret:"true"`

	Gateway         string `envconfig:"NCMP_DMI_GATEWAY_URL"`
	GatewayUsername string `envconfig:"NCMP_DMI_GATEWAY_USERNAME"`
	GatewayPassword string `envconfig:"NCMP_DMI_GATEWAY_PASSWORD" secret:"true"`
	GatewayCAFile   string `envconfig:"NCMP_DMI_GATEWAY_CA_FILE"`
}

// Validate refuses URLs that NCMP would, and half a login.
func (s Settings) Validate() error {
	if (s.Username == "") != (s.Password == "") {
		return errors.New("NCMP_DMI_USERNAME and NCMP_DMI_PASSWORD go together")
	}
	return CheckURLs("NCMP_DMI_URLS", s.URLs)
}

// CheckURLs refuses a variable's list unless NCMP can call a plugin at each entry.
func CheckURLs(variable string, urls []string) error {
	if len(urls) == 0 {
		return fmt.Errorf("%s is empty", variable)
	}
	for _, u := range urls {
		if _, err := dmi.ParseURL(u); err != nil {
			return fmt.Errorf("%s has %q, but %w", variable, u, err)
		}
	}
	return nil
}

// inventoryInterval and timeout have defaults for a program that fills in Settings itself.
func (s Settings) inventoryInterval() time.Duration {
	return cmp.Or(s.InventoryInterval, 15*time.Second)
}

func (s Settings) timeout() time.Duration {
	return cmp.Or(s.Timeout, 30*time.Second)
}

func (s Settings) isOwnURL(url string) bool {
	return slices.ContainsFunc(s.URLs, func(own string) bool { return dmi.SameURL(own, url) })
}

func (s Settings) forms() (forms []dmiv1.SubscriptionForm) {
	if s.Form != "data-job" {
		forms = append(forms, dmiv1.SubscriptionForm_SUBSCRIPTION_FORM_MERGING)
	}
	if s.Form != "merging" {
		forms = append(forms, dmiv1.SubscriptionForm_SUBSCRIPTION_FORM_DATA_JOB)
	}
	return forms
}
