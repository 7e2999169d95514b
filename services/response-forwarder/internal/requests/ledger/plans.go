package ledger

import (
	"cmp"
	"context"
	"fmt"
	"maps"
	"math"
	"sync"

	"github.com/go-json-experiment/json"

	"example.com/ncmp/pkg/sqldb"
	dmiv1 "example.com/ncmp/proto/dmi/v1"
	"example.com/ncmp/services/response-forwarder/internal/requests/request"
)

// largePlanBytes is where reading a plan takes long enough to hold other requests up.
const largePlanBytes = 256 << 10

// Requests returns the requests with these ids, leaving out those that it does not hold.
func (l *Ledger) Requests(ctx context.Context, ids []string) (map[string]*request.Request, error) {
	found, large, err := l.SmallRequests(ctx, ids)
	for _, id := range large {
		// All of a request's chunks and results may want it at once.
		loaded, err, _ := l.loading.Do(id, func() (any, error) { return l.requests(ctx, l.db, []string{id}) })
		if err != nil {
			return nil, err
		}
		maps.Copy(found, loaded.(map[string]*request.Request))
	}
	return found, err
}

// SmallRequests is Requests, but only names the large ones that are not in memory.
func (l *Ledger) SmallRequests(ctx context.Context, ids []string) (found map[string]*request.Request, large []string, err error) {
	return l.requestsUpTo(ctx, l.db, ids, largePlanBytes)
}

func (l *Ledger) requests(ctx context.Context, q sqldb.Querier, ids []string) (map[string]*request.Request, error) {
	found, _, err := l.requestsUpTo(ctx, q, ids, math.MaxInt32)
	return found, err
}

func (l *Ledger) requestsUpTo(ctx context.Context, q sqldb.Querier, ids []string, maxBytes int) (found map[string]*request.Request, large []string, err error) {
	found = make(map[string]*request.Request, len(ids))
	var missing []string
	for _, id := range ids {
		if r := l.plans.get(id); r != nil {
			found[id] = r
		} else {
			missing = append(missing, id)
		}
	}
	if len(missing) == 0 {
		return found, nil, nil
	}
	type row struct {
		id   string
		plan []byte
	}
	rows, err := sqldb.Select(ctx, q, func(r *row) []any { return []any{&r.id, &r.plan} }, `
		SELECT request_id, CASE WHEN LENGTH(plan) <= $2 THEN plan END FROM request_plans WHERE `+l.db.Keys("request_id", 1), l.db.List(missing), maxBytes)
	if err != nil {
		return nil, nil, err
	}
	for _, row := range rows {
		if row.plan == nil {
			large = append(large, row.id)
			continue
		}
		r := new(request.Request)
		if err := json.Unmarshal(row.plan, r); err != nil {
			return nil, nil, fmt.Errorf("reading a stored request: %w", err)
		}
		l.plans.put(r)
		found[r.ID] = r
	}
	return found, large, nil
}

// planCache keeps recently used requests, which never change. It has two
// generations: what is not used again before the young one fills is dropped.
type planCache struct {
	mu          sync.Mutex
	young, old  map[string]*cachedPlan
	weight, max int
}

type cachedPlan struct {
	request *request.Request
	// handles is nil until a request's shared handles have been read.
	handles map[string]*dmiv1.Handle
	// doneChunks counts those that this replica has finished.
	doneChunks int
}

func newPlanCache(targets int) *planCache {
	return &planCache{young: map[string]*cachedPlan{}, max: targets}
}

func (c *planCache) get(id string) *request.Request {
	return c.use(id).request
}

func (c *planCache) handlesOf(r *request.Request) map[string]*dmiv1.Handle {
	return c.use(r.ID).handles
}

func (c *planCache) use(id string) cachedPlan {
	c.mu.Lock()
	defer c.mu.Unlock()
	if plan := c.young[id]; plan != nil {
		return *plan
	}
	if plan := c.old[id]; plan != nil {
		c.add(plan)
		return *plan
	}
	return cachedPlan{}
}

func (c *planCache) put(r *request.Request) {
	c.putHandles(r, nil)
}

func (c *planCache) putHandles(r *request.Request, handles map[string]*dmiv1.Handle) {
	c.mu.Lock()
	defer c.mu.Unlock()
	c.add(&cachedPlan{request: r, handles: handles})
}

func (c *planCache) add(plan *cachedPlan) {
	if c.weight > c.max {
		c.turnOver()
	}
	c.young[plan.request.ID] = plan
	c.weight += plan.weight()
}

// weight is in targets. Even the smallest request takes as much memory as some of them.
func (p *cachedPlan) weight() int {
	const overhead, targetBytes = 16, 100
	weight := overhead + p.request.Targets.Len() + len(p.request.Operations)
	if p.handles != nil {
		weight += int(p.request.HandleBytes / targetBytes)
	}
	return weight
}

// noteDone drops a request once this replica has seen all of its chunks done.
func (c *planCache) noteDone(r *request.Request, chunks int) {
	c.mu.Lock()
	defer c.mu.Unlock()
	plan := cmp.Or(c.young[r.ID], c.old[r.ID])
	if plan == nil {
		return
	}
	if plan.doneChunks += chunks; plan.doneChunks < len(r.ChunkStarts) {
		return
	}
	if c.young[r.ID] != nil {
		c.weight -= plan.weight()
	}
	delete(c.young, r.ID)
	delete(c.old, r.ID)
}

// age gives back the memory of what has not been used since the last call but one.
func (c *planCache) age() {
	c.mu.Lock()
	defer c.mu.Unlock()
	c.turnOver()
}

func (c *planCache) turnOver() {
	c.young, c.old, c.weight = map[string]*cachedPlan{}, c.young, 0
}
