// Package trust learns the trust levels: the plugins' from health polls, and the devices' from heartbeats.
package trust

import (
	"context"
	"sync"
	"time"

	"github.com/rs/zerolog"

	"example.com/ncmp/pkg/backoff"
	"example.com/ncmp/pkg/dmi"
	"example.com/ncmp/pkg/service"
	"example.com/ncmp/services/ncmp-gateway/internal/inventory"
)

// maxPolls bounds the polls in progress. Each plugin has one at most.
const maxPolls = 1024

// Settings shape the health polls.
type Settings struct {
	Interval time.Duration `envconfig:"NCMP_HEALTH_INTERVAL" default:"30s"`
	Timeout  time.Duration `envconfig:"NCMP_HEALTH_TIMEOUT" default:"10s"`
}

// Poller polls the data and model plugins. One replica at a time runs it, so that two views cannot make a level flap.
type Poller struct {
	Settings Settings
	Store    *inventory.Store
	Plugins  *dmi.Plugins
}

// Run polls until ctx ends. A silent plugin delays no other's poll.
func (p Poller) Run(ctx context.Context) {
	var polls sync.WaitGroup
	defer polls.Wait()
	var polling sync.Map
	slots := make(chan struct{}, maxPolls)
	service.Loop(ctx, p.Settings.Interval, nil, func(ctx context.Context) error {
		plugins, err := p.Store.PluginsToPoll(ctx)
		for _, plugin := range plugins {
			if _, busy := polling.LoadOrStore(plugin, true); !busy {
				slots <- struct{}{}
				polls.Go(func() {
					p.poll(ctx, plugin)
					polling.Delete(plugin)
					<-slots
				})
			}
		}
		return err
	})
}

func (p Poller) poll(ctx context.Context, plugin string) {
	// A verdict is an event for each of the plugin's handles, so one lost answer is not enough.
	fault := p.check(ctx, plugin)
	if fault != nil && backoff.Sleep(ctx, min(time.Second, p.Settings.Interval)) {
		fault = p.check(ctx, plugin)
	}
	if ctx.Err() != nil {
		return
	}
	log := zerolog.Ctx(ctx).With().Str("plugin", plugin).Logger()
	switch changed, err := p.Store.SetPluginHealth(ctx, plugin, fault == nil); {
	case err != nil:
		log.Warn().Err(err).Msg("cannot store a plugin's health; the next poll will")
	case changed && fault != nil:
		log.Warn().Err(fault).Msg("plugin is down")
	case changed:
		log.Info().Msg("plugin is up")
	}
}

func (p Poller) check(ctx context.Context, plugin string) error {
	ctx, cancel := context.WithTimeout(ctx, p.Settings.Timeout)
	defer cancel()
	return p.Plugins.CheckHealth(ctx, plugin)
}
