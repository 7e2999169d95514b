package coordinator

import (
	"context"
	"errors"
	"fmt"
	"slices"
	"time"

	"google.golang.org/grpc"

	"example.com/ncmp/pkg/service"
	ncmpv1 "example.com/ncmp/proto/ncmp/v1"
	"example.com/ncmp/services/subscription-coordinator/internal/request"
	"example.com/ncmp/services/subscription-coordinator/internal/subscription"
)

const (
	handlesPerCall = 2000
	// These bound the work of one transaction when a whole network is removed.
	handlesPerStep, subscriptionsPerStep = 2000, 100
	// sweepInterval is how old stored private properties may get. It also catches
	// a handle that was removed between a create's look-up and its commit.
	sweepInterval = time.Minute
)

// ErrInventory is in the error of a call to the gateway.
var ErrInventory = errors.New("the inventory is unavailable")

func (c *Coordinator) resolveHandles(ctx context.Context, references []string) (*ncmpv1.ResolveHandlesResponse, error) {
	ctx, cancel := context.WithTimeout(ctx, lookupTimeout)
	defer cancel()
	response, err := c.Inventory.ResolveHandles(ctx, &ncmpv1.ResolveHandlesRequest{References: references}, grpc.WaitForReady(true))
	if err != nil {
		return nil, fmt.Errorf("%w: %w", ErrInventory, err)
	}
	return response, nil
}

func (c *Coordinator) lookUp(ctx context.Context, references []string) ([]subscription.Handle, error) {
	var handles []subscription.Handle
	for some := range slices.Chunk(references, handlesPerCall) {
		response, err := c.resolveHandles(ctx, some)
		if err != nil {
			return nil, err
		}
		handles = appendHandles(handles, response.GetHandles())
	}
	return handles, nil
}

func appendHandles(handles []subscription.Handle, registered []*ncmpv1.RegisteredHandle) []subscription.Handle {
	for _, h := range registered {
		handles = append(handles, subscription.Handle{
			ID: h.GetHandle().GetId(), AlternateID: h.GetAlternateId(), Registration: h.GetRegistration(),
			Plugin: h.GetPluginUrl(), Private: h.GetHandle().GetProperties(), ModuleSet: h.GetModuleSet(),
		})
	}
	return handles
}

// find looks up what a valid create names or chooses.
func (c *Coordinator) find(ctx context.Context, r request.Request) (choice, error) {
	if r.Queries != nil {
		return c.runQueries(ctx, r)
	}
	handles, err := c.lookUp(ctx, subscription.References(r))
	return choice{request: r, handles: handles}, err
}

// RunSweeps takes removed handles out of their subscriptions until ctx ends.
// It compares state and follows no events, so it cannot miss a removal.
func (c *Coordinator) RunSweeps(ctx context.Context) {
	var removals int64
	var swept time.Time
	service.Loop(ctx, time.Second, nil, func(ctx context.Context) error {
		if some, err := c.Store.Handles(ctx, "", 1); err != nil || len(some) == 0 {
			return err
		}
		now, err := c.resolveHandles(ctx, nil)
		if err != nil || now.GetRemovals() == removals && time.Since(swept) < sweepInterval {
			return err
		}
		if err := c.sweep(ctx); err != nil {
			return err
		}
		removals, swept = now.GetRemovals(), time.Now()
		return nil
	})
}

func (c *Coordinator) sweep(ctx context.Context) error {
	for after := ""; ; {
		stored, err := c.Store.Handles(ctx, after, handlesPerStep)
		if err != nil || len(stored) == 0 {
			return err
		}
		after = stored[len(stored)-1].ID
		found, err := c.lookUp(ctx, subscription.IDs(stored))
		if err != nil {
			return err
		}
		current := map[string]subscription.Handle{}
		for _, h := range found {
			current[h.ID] = h
		}
		changed := slices.DeleteFunc(stored, func(h subscription.Handle) bool { return h.Equal(current[h.ID]) })
		if err := c.updateListKeys(ctx, changed, current); err != nil {
			return err
		}
		for complete := len(changed) == 0; !complete; {
			err := c.decide(ctx, func(d *subscription.Draft) error {
				complete = d.Reconcile(changed, current, subscriptionsPerStep)
				return nil
			})
			if err != nil {
				return err
			}
		}
	}
}
