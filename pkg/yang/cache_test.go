package yang

import (
	"context"
	"errors"
	"sync"
	"testing"
	"testing/synctest"

	"github.com/stretchr/testify/assert"
	"github.com/stretchr/testify/require"
)

func TestCacheLoadsOnceAndOutlivesAFailedFetch(t *testing.T) {
	synctest.Test(t, func(t *testing.T) {
		cache, outcomes, fetches := NewCache(1), make(chan error), 0
		fetch := func(context.Context) ([]Source, error) {
			fetches++
			return []Source{moduleOf("m", "container c;")}, <-outcomes
		}
		var callers sync.WaitGroup
		schemas, errs := make([]*Schema, 10), make([]error, 10)
		for i := range schemas {
			callers.Go(func() { schemas[i], errs[i] = cache.Get(t.Context(), "set", fetch) })
			synctest.Wait()
		}

		cancelled, cancel := context.WithCancel(t.Context())
		cancel()
		_, err := cache.Get(cancelled, "set", fetch)
		require.ErrorIs(t, err, context.Canceled)

		outcomes <- errors.New("dead device")
		outcomes <- nil
		callers.Wait()
		assert.Equal(t, 2, fetches)
		assert.EqualError(t, errs[0], "dead device")
		assert.Equal(t, "/m:c", outline(schemas[1]))
		for _, schema := range schemas[1:] {
			assert.Same(t, schemas[1], schema)
		}
	})
}

func TestCacheDropsTheLeastRecentlyUsed(t *testing.T) {
	cache, fetched := NewCache(2), ""
	for _, key := range "abacab" {
		_, err := cache.Get(t.Context(), string(key), func(context.Context) ([]Source, error) {
			fetched += string(key)
			return nil, nil
		})
		require.NoError(t, err)
	}
	assert.Equal(t, "abcb", fetched)
}
