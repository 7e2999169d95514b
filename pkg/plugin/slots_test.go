package plugin

import (
	"context"
	"fmt"
	"sync"
	"sync/atomic"
	"testing"
	"testing/synctest"
	"time"

	"github.com/stretchr/testify/assert"
	"github.com/stretchr/testify/require"
)

func TestSlowDevicesLeaveRoomForOthers(t *testing.T) {
	synctest.Test(t, func(t *testing.T) {
		settings := Settings{MaxCalls: 12, MaxWait: time.Minute}
		slots, release := newCallSlots(settings.MaxCalls), make(chan struct{})
		var running, notSent atomic.Int64
		read := capped(slots, settings, func(_ context.Context, device Device, _ Read) (Answer, error) {
			if device.ID != "quick" {
				running.Add(1)
				<-release
			}
			return Answer{}, nil
		})
		var calls sync.WaitGroup
		call := func(id string, count int) {
			for range count {
				calls.Go(func() {
					if _, err := read(t.Context(), Device{ID: id}, Read{}); err != nil && shown(t.Context(), err).notSent {
						notSent.Add(1)
					}
				})
			}
			synctest.Wait()
		}
		call("slow", 50)
		call("slower", 50)
		assert.EqualValues(t, 6+3, running.Load())
		_, err := read(t.Context(), Device{ID: "quick"}, Read{})
		require.NoError(t, err)

		for i := range 10 {
			call(fmt.Sprint(i), 1)
		}
		assert.EqualValues(t, settings.MaxCalls, running.Load())
		time.Sleep(settings.MaxWait)
		assert.EqualValues(t, 110-settings.MaxCalls, notSent.Load())

		call("late", 20)
		close(release)
		calls.Wait()
		assert.EqualValues(t, settings.MaxCalls+20, running.Load())
		assert.Equal(t, settings.MaxCalls, slots.free)
		assert.Empty(t, slots.held)
	})
}
