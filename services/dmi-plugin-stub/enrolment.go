package main

import (
	"strconv"
	"strings"

	"example.com/ncmp/pkg/plugin"
)

// enrolment says what is registered. Without a gateway, nothing is.
type enrolment struct {
	Gateway string `envconfig:"NCMP_STUB_GATEWAY_URL"`
	// URLs are how NCMP reaches the stub. The devices take them in turn.
	URLs         []string `envconfig:"NCMP_STUB_URLS" default:"grpc://localhost:9192,http://localhost:8092"`
	Devices      int      `envconfig:"NCMP_STUB_DEVICES" default:"10" zero:"allowed"`
	Prefix       string   `envconfig:"NCMP_STUB_DEVICE_PREFIX" default:"device-"`
	ModuleSetTag string   `envconfig:"NCMP_STUB_MODULE_SET_TAG" default:"stub"`
	DataProducer string   `envconfig:"NCMP_STUB_DATA_PRODUCER" default:"stub"`

	Username string `envconfig:"NCMP_STUB_GATEWAY_USERNAME"`
	Password string `envconfig:"NCMP_STUB_GATEWAY_PASSWORD" secret:"true"`
	CAFile   string `envconfig:"NCMP_STUB_GATEWAY_CA_FILE"`
}

// Validate refuses URLs that NCMP would.
func (e enrolment) Validate() error {
	return plugin.CheckURLs("NCMP_STUB_URLS", e.URLs)
}

func (e enrolment) devices() []plugin.Registration {
	devices := make([]plugin.Registration, e.Devices)
	for i := range devices {
		id, url := e.Prefix+strconv.Itoa(i+1), e.URLs[i%len(e.URLs)]
		protocol, _, _ := strings.Cut(url, ":")
		devices[i] = plugin.Registration{
			ID: id, AlternateID: "/SubNetwork=Lab/ManagedElement=" + id, ModuleSetTag: e.ModuleSetTag, DataProducer: e.DataProducer,
			Public: map[string]string{"protocol": protocol}, PluginURL: url,
		}
	}
	return devices
}
