// Command probe is a plugin whose reads show what the kit has told its driver, and whose writes call the kit.
package main

import (
	"context"
	"encoding/json"
	"sync"

	"example.com/ncmp/pkg/plugin"
)

type probe struct {
	kit *plugin.Kit

	mu    sync.Mutex
	calls []string
}

func (p *probe) note(call string) {
	p.mu.Lock()
	defer p.mu.Unlock()
	p.calls = append(p.calls, call)
}

func (p *probe) Read(ctx context.Context, device plugin.Device, read plugin.Read) (plugin.Answer, error) {
	if read.Resource == "modules" {
		modules, err := p.kit.StoredModules(ctx, device.ID)
		body, _ := json.Marshal(modules)
		return plugin.Answer{Body: body}, err
	}
	p.mu.Lock()
	defer p.mu.Unlock()
	body, err := json.Marshal(p.calls)
	return plugin.Answer{Body: body}, err
}

func (p *probe) Write(ctx context.Context, _ plugin.Device, write plugin.Write) (plugin.Answer, error) {
	if write.Operation == plugin.Delete {
		return plugin.Answer{}, p.kit.Unregister(ctx, write.Resource, "never-registered")
	}
	p.kit.Enrol(plugin.Registration{ID: write.Resource, Private: map[string]string{"address": "first"}})
	return plugin.Answer{}, nil
}

func (*probe) Modules(context.Context, plugin.Device) ([]plugin.Module, error) {
	return []plugin.Module{{Name: "probe", Revision: "2026-01-01", YANG: func(context.Context) (string, error) { return "module probe {}", nil }}}, nil
}

func (p *probe) Subscribe(_ context.Context, device plugin.Device, watches []plugin.Watch) error {
	if len(watches) == 0 {
		p.note("unwatch " + device.ID)
	} else {
		p.note("watch " + device.ID + " at " + device.Properties["address"])
	}
	return nil
}

func (p *probe) Forget(_ context.Context, deviceID string) {
	p.note("forget " + deviceID)
}

func main() {
	plugin.Main("probe", func(kit *plugin.Kit, _ struct{}) (plugin.Driver, error) {
		kit.Enrol(plugin.Registration{ID: "probe"})
		return &probe{kit: kit}, nil
	})
}
