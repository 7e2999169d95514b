package ledger

import (
	"context"
	"encoding/json"
	"fmt"
	"sync"

	"example.com/ncmp/pkg/sqldb"
	"example.com/ncmp/services/response-forwarder/internal/requests/request"
)

// Requests returns the requests with these ids, leaving out those that it does not hold.
func (l *Ledger) Requests(ctx context.Context, ids []string) (map[string]*request.Request, error) {
	return l.requests(ctx, l.db, ids)
}

func (l *Ledger) requests(ctx context.Context, q sqldb.Querier, ids []string) (map[string]*request.Request, error) {
	found := make(map[string]*request.Request, len(ids))
	var missing []string
	for _, id := range ids {
		if r := l.plans.get(id); r != nil {
			found[id] = r
		} else {
			missing = append(missing, id)
		}
	}
	if len(missing) == 0 {
		return found, nil
	}
	plans, err := sqldb.Column[[]byte](ctx, q, `SELECT plan FROM request_plans WHERE `+l.db.Keys("request_id", 1), l.db.List(missing))
	if err != nil {
		return nil, err
	}
	for _, plan := range plans {
		r := new(request.Request)
		if err := json.Unmarshal(plan, r); err != nil {
			return nil, fmt.Errorf("reading a stored request: %w", err)
		}
		l.plans.put(r)
		found[r.ID] = r
	}
	return found, nil
}

// planCache keeps recently used requests, which never change. It has two
// generations: what is not used again before the young one fills is dropped.
type planCache struct {
	mu          sync.Mutex
	young, old  map[string]*request.Request
	weight, max int
}

func newPlanCache(targets int) *planCache {
	return &planCache{young: map[string]*request.Request{}, max: targets}
}

func (c *planCache) get(id string) *request.Request {
	c.mu.Lock()
	r, isYoung := c.young[id]
	if !isYoung {
		r = c.old[id]
	}
	c.mu.Unlock()
	if r != nil && !isYoung {
		c.put(r)
	}
	return r
}

func (c *planCache) put(r *request.Request) {
	// Even the smallest request takes as much memory as this many targets.
	const overhead = 16
	c.mu.Lock()
	defer c.mu.Unlock()
	if c.weight > c.max {
		c.turnOver()
	}
	c.young[r.ID] = r
	c.weight += overhead + len(r.Targets) + len(r.Operations)
}

// age gives back the memory of what has not been used since the last call but one.
func (c *planCache) age() {
	c.mu.Lock()
	defer c.mu.Unlock()
	c.turnOver()
}

func (c *planCache) turnOver() {
	c.young, c.old, c.weight = map[string]*request.Request{}, c.young, 0
}
