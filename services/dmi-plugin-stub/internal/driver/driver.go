// Package driver puts the simulated devices behind the plugin kit, and has them act out their behaviours.
package driver

import (
	"context"
	"net/http"
	"time"

	"github.com/rs/zerolog"

	"example.com/ncmp/pkg/events"
	"example.com/ncmp/pkg/plugin"
	"example.com/ncmp/services/dmi-plugin-stub/internal/device"
	"example.com/ncmp/services/dmi-plugin-stub/internal/tree"
	"example.com/ncmp/services/dmi-plugin-stub/internal/watch"
)

// reportPatience is how long a write waits for its event to be stored.
const reportPatience = 30 * time.Second

// Driver works in bulk, since one query loads any number of devices.
type Driver struct {
	Kit     *plugin.Kit
	Fleet   *device.Fleet
	Watches watch.Store
}

var _ interface {
	plugin.Driver
	plugin.BulkReader
	plugin.BulkSubscriber
	plugin.WatchLister
	plugin.KeyKeeper
	plugin.OptionWriter
	plugin.PatchWriter
} = Driver{}

// reach returns a device once it has acted out its behaviour.
func (d Driver) reach(ctx context.Context, id string, calls device.Calls) (device.Device, error) {
	devices, err := d.Fleet.Devices(ctx, id)
	if err != nil {
		return device.Device{}, err
	}
	return devices[0], devices[0].Behaviour.On(calls).Act(ctx)
}

// Read implements plugin.Driver.
func (d Driver) Read(ctx context.Context, of plugin.Device, read plugin.Read) (plugin.Answer, error) {
	query, err := device.NewQuery(read)
	if err != nil {
		return plugin.Answer{}, err
	}
	reached, err := d.reach(ctx, of.ID, device.DataCalls)
	if err != nil {
		return plugin.Answer{}, err
	}
	return reached.Read(query)
}

// Modules implements plugin.Driver.
func (d Driver) Modules(ctx context.Context, of plugin.Device) ([]plugin.Module, error) {
	if _, err := d.reach(ctx, of.ID, device.ModuleCalls); err != nil {
		return nil, err
	}
	return d.Fleet.ModulesOf(of.ModuleSetTag), nil
}

// Write implements plugin.Driver. It stands even if its change cannot be reported.
func (d Driver) Write(ctx context.Context, to plugin.Device, write plugin.Write) (plugin.Answer, error) {
	reached, err := d.reach(ctx, to.ID, device.DataCalls)
	if err != nil {
		return plugin.Answer{}, err
	}
	switch validateOnly, err := isValidateOnly(write.Options); {
	case err != nil:
		return plugin.Answer{}, err
	case isGetSchema(write): // which changes nothing either way
		return getSchema(ctx, d.Fleet.ModulesOf(to.ModuleSetTag), write.Data)
	case validateOnly:
		return plugin.Answer{}, reached.Validate(write)
	}
	if err := d.Fleet.Write(ctx, to.ID, write); err != nil {
		return plugin.Answer{}, err
	}
	if err := d.report(ctx, to.ID, write); err != nil {
		zerolog.Ctx(ctx).Warn().Err(err).Msg("a change was not reported")
	}
	return plugin.Answer{}, nil
}

// WriteOptions implements plugin.OptionWriter.
func (Driver) WriteOptions() []string {
	return []string{plugin.ValidateOnly}
}

func isValidateOnly(text string) (bool, error) {
	options, err := plugin.ParseOptions(text)
	value, given := options[plugin.ValidateOnly]
	if given && value != "true" && value != "false" {
		err = plugin.Errorf(http.StatusBadRequest, "%s is true or false", plugin.ValidateOnly)
	}
	return value == "true", err
}

// TakesYANGPatches implements plugin.PatchWriter. A write that fails is dropped whole.
func (Driver) TakesYANGPatches() {}

// KeepsKeys implements plugin.KeyKeeper. The fleet stores a key with its write.
func (Driver) KeepsKeys() {}

func (d Driver) report(ctx context.Context, id string, write plugin.Write) error {
	ctx, cancel := context.WithTimeout(context.WithoutCancel(ctx), reportPatience)
	defer cancel()
	resource, _ := tree.ParsePath(write.Resource) // it was applied
	if touched, err := d.Watches.Touched(ctx, id, resource); !touched {
		return err
	}
	change := plugin.Change{DeviceID: id, Operation: write.Operation, Path: "/" + resource.String(), Data: write.Data}
	if write.Key != "" { // a repeated write repeats its event
		change.ID = events.StableID(id + " " + write.Key)
	}
	return d.Kit.Report(ctx, change)
}
