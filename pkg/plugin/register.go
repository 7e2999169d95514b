package plugin

import (
	"cmp"
	"context"
	"errors"
	"fmt"
	"maps"
	"slices"
	"strings"
	"sync"

	"github.com/rs/zerolog"

	"example.com/ncmp/pkg/events"
)

const devicesPerCall = 5000

// Registration is a device for NCMP's inventory.
type Registration struct {
	ID          string `json:"cmHandle"`
	AlternateID string `json:"alternateId,omitempty"`
	// ModuleSetTag is shared by devices with the same modules, so that NCMP asks only one of them.
	ModuleSetTag string `json:"moduleSetTag,omitempty"`
	// DataProducer is needed for ProvMnS and data jobs, whose REST routes a plugin adds itself.
	DataProducer string `json:"dataProducerIdentifier,omitempty"`
	// Private properties come back with each call, as Device.Properties. Public ones are for clients to search.
	Private map[string]string `json:"cmHandleProperties,omitempty"`
	Public  map[string]string `json:"publicCmHandleProperties,omitempty"`
	// PluginURL defaults to the first of NCMP_DMI_URLS.
	PluginURL string `json:"-"`
}

// deviceNames has the ids of registered devices by their alternate ids.
type deviceNames struct {
	ids sync.Map
}

func (n *deviceNames) add(alternateID, id string) {
	if alternateID != "" && n.idOf(alternateID) != id {
		n.ids.Store(alternateID, id)
	}
}

func (n *deviceNames) idOf(alternateID string) string {
	id, _ := n.ids.Load(alternateID)
	text, _ := id.(string)
	return text
}

// Enrol registers devices in the background, and logs those that NCMP refuses. It can be called before and after the start.
func (k *Kit) Enrol(devices ...Registration) {
	k.remember(devices)
	k.Go("registration", func(ctx context.Context) {
		if err := k.Register(ctx, devices...); err != nil && ctx.Err() == nil {
			zerolog.Ctx(ctx).Error().Err(err).Msg("not all devices are registered")
		}
	})
}

func (k *Kit) remember(devices []Registration) {
	for _, device := range devices {
		if k.names.add(device.AlternateID, device.ID); device.PluginURL != "" {
			k.inventory.addURL(device.PluginURL)
		}
	}
}

// Register adds devices to NCMP, and leaves those that it has as they are. It waits
// for the gateway until ctx ends. Without NCMP_DMI_GATEWAY_URL it calls nobody.
func (k *Kit) Register(ctx context.Context, devices ...Registration) error {
	k.remember(devices)
	if k.config.Plugin.Gateway == "" {
		return nil
	}
	var urls []string
	var refusals []error
	byURL := map[string][]Registration{}
	for i, device := range devices {
		if strings.TrimSpace(device.ID) == "" {
			refusals = append(refusals, fmt.Errorf("device %d of %d has no ID", i+1, len(devices)))
			continue
		}
		url := cmp.Or(device.PluginURL, k.config.Plugin.URLs[0])
		if byURL[url] == nil {
			urls = append(urls, url)
		}
		byURL[url] = append(byURL[url], device)
	}
	for _, url := range urls {
		refused, err := k.registerAt(ctx, url, byURL[url])
		if refusals = append(refusals, refused...); err != nil {
			return errors.Join(append(refusals, err)...)
		}
	}
	k.Log.Info().Int("devices", len(devices)-len(refusals)).Msg("registered")
	return errors.Join(refusals...)
}

func (k *Kit) registerAt(ctx context.Context, pluginURL string, devices []Registration) (refused []error, err error) {
	clashes := map[string]bool{}
	for some := range slices.Chunk(devices, devicesPerCall) {
		failures, err := k.gateway.create(ctx, pluginURL, some)
		if err != nil {
			return refused, err
		}
		for _, device := range some {
			k.heartbeats.forget(device.ID) // a new handle is trusted, whatever was said of its id
		}
		for _, failure := range failures {
			if failure.Code == events.AlreadyExists {
				clashes[failure.ID] = true
			} else {
				refused = append(refused, fmt.Errorf("the gateway refused %s: %s", failure.ID, failure.Text))
			}
		}
	}
	if len(clashes) == 0 {
		return refused, nil
	}
	// The gateway gives one code for a device that it knows, and for a name that is another's.
	own, err := k.gateway.devicesOf(ctx, pluginURL)
	if err != nil {
		return refused, err
	}
	for _, id := range own {
		delete(clashes, id)
	}
	for _, id := range slices.Sorted(maps.Keys(clashes)) {
		refused = append(refused, fmt.Errorf("the gateway refused %s: another device has its alternate id, or it is at another URL than %s", id, pluginURL))
	}
	return refused, nil
}

// Unregister removes devices from NCMP, which ends their subscriptions. One that NCMP does not
// have is no error. It waits for the gateway until ctx ends. Without NCMP_DMI_GATEWAY_URL it calls nobody.
func (k *Kit) Unregister(ctx context.Context, deviceIDs ...string) error {
	if k.config.Plugin.Gateway == "" {
		return nil
	}
	if slices.ContainsFunc(deviceIDs, func(id string) bool { return strings.TrimSpace(id) == "" }) {
		return errNoDeviceID
	}
	defer k.inventory.wake.Wake()
	var refusals []error
	for some := range slices.Chunk(deviceIDs, devicesPerCall) {
		failures, err := k.gateway.remove(ctx, k.config.Plugin.URLs[0], some)
		if err != nil {
			return errors.Join(append(refusals, err)...)
		}
		for _, id := range some {
			k.forget(id)
		}
		for _, failure := range failures {
			if failure.Code != events.NotFound {
				refusals = append(refusals, fmt.Errorf("the gateway did not remove %s: %s", failure.ID, failure.Text))
			}
		}
	}
	return errors.Join(refusals...)
}

// forget drops what the kit knows of a device that has left NCMP.
func (k *Kit) forget(deviceID string) {
	k.heartbeats.forget(deviceID)
	k.status.forget(deviceID)
}
