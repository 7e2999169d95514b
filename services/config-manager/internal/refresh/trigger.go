package refresh

import (
	"context"
	"sync/atomic"
	"time"

	"example.com/ncmp/pkg/service"
	"example.com/ncmp/services/config-manager/internal/gateway"
	"example.com/ncmp/services/config-manager/internal/store"
)

const (
	// idleInterval is the longest time between two passes.
	idleInterval = 30 * time.Second
	// restFactor keeps passes to a fifth of the time, however large the fleet.
	restFactor = 4
)

// Trigger runs a pass over the fleet whenever the inventory or the definitions have changed, or it is pulled.
type Trigger struct {
	Store   *store.Store
	Gateway *gateway.Client

	pulled atomic.Bool
}

// Pull asks for another pass.
func (t *Trigger) Pull() {
	t.pulled.Store(true)
}

// Run calls pass until ctx ends.
func (t *Trigger) Run(ctx context.Context, pass func(context.Context) error) {
	var seen [2]int64
	var last time.Time
	var took time.Duration
	service.Loop(ctx, pollInterval, nil, func(ctx context.Context) (err error) {
		if time.Since(last) < (1+restFactor)*took {
			return nil
		}
		var now [2]int64
		if now[0], err = t.Gateway.InventoryVersion(ctx); err != nil {
			return err
		}
		if now[1], err = t.Store.DefinitionsRevision(ctx); err != nil {
			return err
		}
		if !t.pulled.Swap(false) && now == seen && time.Since(last) < idleInterval {
			return nil
		}
		started := time.Now()
		if err := pass(ctx); err != nil {
			t.Pull()
			return err
		}
		seen, last, took = now, started, time.Since(started)
		return nil
	})
}
