package yang

import (
	"context"
	"slices"
	"sync"
)

// A Cache lets devices with one module set share one schema. It is safe for concurrent use.
type Cache struct {
	size int

	mu      sync.Mutex
	recent  []cachedSchema // the most recently used last
	loading map[string]chan struct{}
}

type cachedSchema struct {
	key    string
	schema *Schema
}

// NewCache returns a cache that keeps the size most recently used schemas, and at least one.
func NewCache(size int) *Cache {
	return &Cache{size: max(size, 1), loading: map[string]chan struct{}{}}
}

// Get returns the schema of a module set. The key must differ wherever the names, revisions,
// features or deviations of the modules do.
//
// If the schema is not there, one caller fetches and loads it while the others wait. If its fetch
// fails, it alone gets the error and the next caller fetches, so one dead device fails no other.
func (c *Cache) Get(ctx context.Context, key string, fetch func(context.Context) ([]Source, error)) (*Schema, error) {
	for {
		schema, othersLoad := c.findOrClaim(key)
		if schema != nil {
			return schema, nil
		}
		if othersLoad == nil {
			return c.load(ctx, key, fetch)
		}
		select {
		case <-othersLoad:
		case <-ctx.Done():
			return nil, ctx.Err()
		}
	}
}

// findOrClaim returns the schema, or a channel that closes when another caller's load ends. With
// neither, it is this caller's turn to load.
func (c *Cache) findOrClaim(key string) (*Schema, <-chan struct{}) {
	c.mu.Lock()
	defer c.mu.Unlock()
	if at := slices.IndexFunc(c.recent, func(cached cachedSchema) bool { return cached.key == key }); at >= 0 {
		found := c.recent[at]
		c.recent = append(slices.Delete(c.recent, at, at+1), found)
		return found.schema, nil
	}
	othersLoad := c.loading[key]
	if othersLoad == nil {
		c.loading[key] = make(chan struct{})
	}
	return nil, othersLoad
}

func (c *Cache) load(ctx context.Context, key string, fetch func(context.Context) ([]Source, error)) (schema *Schema, err error) {
	defer func() {
		c.mu.Lock()
		defer c.mu.Unlock()
		close(c.loading[key])
		delete(c.loading, key)
		if schema != nil {
			c.recent = append(slices.Delete(c.recent, 0, max(len(c.recent)+1-c.size, 0)), cachedSchema{key, schema})
		}
	}()
	sources, err := fetch(ctx)
	if err != nil {
		return nil, err
	}
	return Load(sources), nil
}
