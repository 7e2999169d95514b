package driver

import (
	"context"
	"sync"

	"golang.org/x/sync/semaphore"
)

// deviceLocks has a mutex for each device that is locked or waited for.
type deviceLocks struct {
	mu    sync.Mutex
	locks map[string]*deviceLock
}

type deviceLock struct {
	*semaphore.Weighted
	callers int
}

func (l *deviceLocks) lock(ctx context.Context, deviceID string) (unlock func(), err error) {
	l.mu.Lock()
	if l.locks == nil {
		l.locks = map[string]*deviceLock{}
	}
	lock := l.locks[deviceID]
	if lock == nil {
		lock = &deviceLock{Weighted: semaphore.NewWeighted(1)}
		l.locks[deviceID] = lock
	}
	lock.callers++
	l.mu.Unlock()

	leave := func() {
		l.mu.Lock()
		defer l.mu.Unlock()
		if lock.callers--; lock.callers == 0 {
			delete(l.locks, deviceID)
		}
	}
	if err := lock.Acquire(ctx, 1); err != nil {
		leave()
		return nil, err
	}
	return func() {
		lock.Release(1)
		leave()
	}, nil
}
