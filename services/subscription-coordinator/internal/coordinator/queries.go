package coordinator

import (
	"context"
	"encoding/json"
	"errors"
	"fmt"
	"io"
	"maps"
	"net/http"
	"time"

	"google.golang.org/grpc"

	"example.com/ncmp/internal/problem"
	"example.com/ncmp/pkg/backoff"
	"example.com/ncmp/pkg/service"
	ncmpv1 "example.com/ncmp/proto/ncmp/v1"
	"example.com/ncmp/services/subscription-coordinator/internal/request"
	"example.com/ncmp/services/subscription-coordinator/internal/subscription"
)

const (
	searchTimeout = 20 * time.Second
	// followPause is how many times the length of a round the next one waits, so that a busy inventory leaves time for requests.
	followPause = 3
)

// A choice is the handles that a request names, or that its queries have found.
type choice struct {
	// request has the queries' targets.
	request request.Request
	handles []subscription.Handle
	// digests has one for each query, by its text.
	digests map[string]string
}

// runQueries fails with a *problem.Problem for a query that is invalid or chooses too much. The digests are set in the latter case too.
func (c *Coordinator) runQueries(ctx context.Context, r request.Request) (choice, error) {
	found, ids, byQuery := choice{digests: map[string]string{}}, make([][]string, len(r.Queries)), map[string][]string{}
	for i, query := range r.Queries {
		if _, seen := byQuery[string(query)]; !seen {
			handles, digest, err := c.search(ctx, query, false)
			if err != nil {
				return choice{}, err
			}
			found.handles, found.digests[string(query)], byQuery[string(query)] = append(found.handles, handles...), digest, subscription.IDs(handles)
		}
		ids[i] = byQuery[string(query)]
	}
	r.Wish = r.WithTargets(ids)
	found.request = r
	return found, c.Limits.Check(r.Wish)
}

func (c *Coordinator) search(ctx context.Context, query json.RawMessage, digestOnly bool) (handles []subscription.Handle, digest string, err error) {
	ctx, cancel := context.WithTimeout(ctx, searchTimeout)
	defer cancel()
	stream, err := c.Inventory.SearchHandles(ctx, &ncmpv1.SearchHandlesRequest{Query: query, Limit: uint32(c.Limits.Targets + 1), DigestOnly: digestOnly}, grpc.WaitForReady(true))
	for err == nil {
		var part *ncmpv1.SearchHandlesResponse
		if part, err = stream.Recv(); err == nil {
			handles, digest = appendHandles(handles, part.GetHandles()), part.GetDigest()
		}
	}
	if refusal := problem.Of(err); refusal != nil && refusal.Status == http.StatusBadRequest {
		return nil, "", request.Invalid("targetQuery is invalid: %s", refusal.Details)
	} else if !errors.Is(err, io.EOF) {
		return nil, "", fmt.Errorf("%w: %w", ErrInventory, err)
	}
	return handles, digest, nil
}

// followed is what this replica last brought a subscription in line with.
type followed struct {
	inventoryVersion, routeVersion int64
	digests                        map[string]string
}

// RunQueries has devices join and leave subscriptions by query until ctx ends. Like
// RunSweeps it compares state, and each replica does so for itself.
func (c *Coordinator) RunQueries(ctx context.Context) {
	last := map[string]followed{}
	service.Loop(ctx, time.Second, nil, func(ctx context.Context) error {
		start := time.Now()
		routeVersions, err := c.Store.Queried(ctx)
		maps.DeleteFunc(last, func(id string, _ followed) bool { _, exists := routeVersions[id]; return !exists })
		if err != nil || len(routeVersions) == 0 {
			return err
		}
		inventory, err := c.resolveHandles(ctx, nil)
		if err != nil {
			return err
		}
		current := map[string]string{} // digests, by query
		for id, routeVersion := range routeVersions {
			now := followed{inventory.GetVersion(), routeVersion, last[id].digests}
			// Another replica may have acted on an older search, or the id may be another subscription's now.
			holds := last[id].digests != nil && last[id].routeVersion == routeVersion
			if holds && last[id].inventoryVersion != now.inventoryVersion {
				holds, err = c.stillHold(ctx, now.digests, current)
			}
			if !holds && err == nil {
				now.digests, err = c.follow(ctx, id, current)
			}
			if err != nil {
				return err
			}
			last[id] = now
		}
		backoff.Sleep(ctx, min(followPause*time.Since(start), service.StallAfter/2))
		return nil
	})
}

func (c *Coordinator) stillHold(ctx context.Context, digests, current map[string]string) (_ bool, err error) {
	for query, digest := range digests {
		if current[query] == "" {
			if _, current[query], err = c.search(ctx, json.RawMessage(query), true); err != nil {
				return false, err
			}
		}
		if current[query] != digest {
			return false, nil
		}
	}
	return true, nil
}

func (c *Coordinator) follow(ctx context.Context, id string, current map[string]string) (digests map[string]string, err error) {
	s, err := c.Store.Read(ctx).Subscription(id)
	if err != nil || s == nil || s.Queries == nil {
		return nil, err
	}
	if holds, err := c.stillHold(ctx, s.Chosen, current); err != nil || holds && s.Warning == "" { // a limit may have been raised
		return s.Chosen, err
	}
	chosen, err := c.runQueries(ctx, s.Querying())
	refusal, refused := errors.AsType[*problem.Problem](err)
	if refused = refused && !errors.Is(err, ErrInventory); err != nil && !refused {
		return nil, err
	}
	var resolved subscription.Resolved
	if !refused {
		resolved = c.resolve(ctx, chosen)
	}
	return chosen.digests, c.decide(ctx, func(d *subscription.Draft) error {
		if refused {
			d.Warn(id, s.Nonce, chosen.digests, "devices no longer join or leave by the query: "+request.Reason(refusal))
		} else {
			d.Follow(s.Nonce, resolved)
		}
		return nil
	})
}
