package policy

import (
	"context"
	"errors"
	"sync"

	"example.com/ncmp/internal/budget"
)

// AskAll asks about count changes, as many at once as is the owner's share. It returns the vetoes by index.
func (e *Executor) AskAll(ctx context.Context, owner budget.Owner, client Client, count int, change func(index int) Change) (map[int]*Veto, error) {
	var checks sync.WaitGroup
	var mu sync.Mutex
	vetoes := map[int]*Veto{}
	for i := range count {
		call, err := e.Calls.Acquire(ctx, owner, 1)
		if err != nil {
			break
		}
		checks.Go(func() {
			defer call.Release()
			if veto, ok := errors.AsType[*Veto](e.Ask(ctx, client, change(i))); ok {
				mu.Lock()
				defer mu.Unlock()
				vetoes[i] = veto
			}
		})
	}
	checks.Wait()
	return vetoes, ctx.Err()
}
