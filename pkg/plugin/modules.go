package plugin

import (
	"context"
	"errors"
	"net/http"
	"net/url"
)

// ErrNoGateway is the error of a call that needs NCMP_DMI_GATEWAY_URL, without it.
var ErrNoGateway = errors.New("NCMP_DMI_GATEWAY_URL is not set")

// ModuleSource is the text of one revision of a YANG module.
type ModuleSource struct {
	Name     string `json:"moduleName"`
	Revision string `json:"revision"`
	YANG     string `json:"content"`
}

// StoredModules returns the modules that NCMP holds of a device. There are none for a device
// that NCMP does not know, or has not synchronised yet. It asks the gateway once, and keeps nothing.
func (k *Kit) StoredModules(ctx context.Context, deviceID string) (sources []ModuleSource, err error) {
	switch {
	case k.config.Plugin.Gateway == "":
		return nil, ErrNoGateway
	case deviceID == "":
		return nil, errNoDeviceID
	}
	_, err = k.gateway.fetch(ctx, http.MethodGet, "/ncmp/v1/ch/"+url.PathEscape(deviceID)+"/modules/definitions", nil, &sources)
	return sources, err
}
