package plugin

import (
	"context"
	"errors"
	"sync"
	"testing"
	"time"

	"github.com/stretchr/testify/assert"
	"github.com/stretchr/testify/require"

	"example.com/ncmp/pkg/sqldb"
)

// A watcher is a driver, with the kit's part that serves it.
type watcher struct {
	kept *keptWatches
	told told
	// faults has a func(context.Context) error for each device that is out of order.
	faults sync.Map

	mu       sync.Mutex
	watching map[string]string
}

func startWatcher(t *testing.T, db *sqldb.DB) *watcher {
	return (&watcher{watching: map[string]string{}}).start(t, db)
}

func (w *watcher) start(t *testing.T, db *sqldb.DB) *watcher {
	w.kept = newKeptWatches(db, w, Settings{MaxCalls: 3, Timeout: time.Hour}, newWatchStatus(w.told.send))
	var running sync.WaitGroup
	running.Go(func() { w.kept.run(t.Context()) })
	t.Cleanup(running.Wait)
	return w
}

func refusing(context.Context) error {
	return errors.New("refused")
}

func (w *watcher) Subscribe(ctx context.Context, device Device, watches []Watch) error {
	if fault, found := w.faults.Load(device.ID); found {
		return fault.(func(context.Context) error)(ctx)
	}
	w.mu.Lock()
	defer w.mu.Unlock()
	delete(w.watching, device.ID)
	for _, watch := range watches {
		w.watching[device.ID] += device.Properties["host"] + watch.Path + " "
	}
	return nil
}

func (w *watcher) apply(t *testing.T, isDelete bool, path string, ids ...string) error {
	s := Subscription{Delete: isDelete}
	for _, id := range ids {
		s.Devices = append(s.Devices, Device{ID: id, Properties: map[string]string{"host": "h-" + id}})
		s.Watches = append(s.Watches, DeviceWatch{id, Watch{Path: path}})
	}
	return w.kept.ApplySubscription(t.Context(), s)
}

func (w *watcher) await(t *testing.T, wanted map[string]string) {
	t.Helper()
	require.EventuallyWithT(t, func(t *assert.CollectT) {
		w.mu.Lock()
		defer w.mu.Unlock()
		assert.Equal(t, wanted, w.watching)
	}, time.Minute, time.Millisecond)
}

func TestDevicesWatchJustWhatWasAccepted(t *testing.T) {
	db := openStore(t)
	w := startWatcher(t, db)
	require.NoError(t, errors.Join(w.apply(t, false, "/x", "a", "b"), w.apply(t, false, "/x", "a"), w.apply(t, false, "/y", "a"), w.apply(t, true, "/x", "b", "c")))
	wanted := map[string]string{"a": "h-a/x h-a/y "}
	w.await(t, wanted)

	w.faults.Store("broken", refusing)
	assert.ErrorContains(t, w.apply(t, false, "/z", "a", "b", "broken"), "broken: refused")
	w.await(t, wanted)

	startWatcher(t, db).await(t, wanted)
}

func TestADeleteStandsThoughADeviceIsOff(t *testing.T) {
	w := startWatcher(t, openStore(t))
	require.NoError(t, w.apply(t, false, "/x", "on", "off"))
	w.faults.Store("off", refusing)
	require.NoError(t, w.apply(t, true, "/x", "on", "off"))
	stored, err := w.kept.store.devices(t.Context())
	require.NoError(t, err)
	assert.Empty(t, stored)
	w.await(t, map[string]string{"off": "h-off/x "})
	w.faults.Clear()
	w.await(t, map[string]string{})
}

func TestARequestDoesNotWaitForTheRetryOfADeviceThatHangs(t *testing.T) {
	w := startWatcher(t, openStore(t))
	w.faults.Store("dead", refusing)
	require.Error(t, w.apply(t, false, "/x", "dead"))
	hanging := make(chan struct{})
	w.faults.Store("dead", func(ctx context.Context) error {
		close(hanging)
		<-ctx.Done()
		return ctx.Err()
	})
	<-hanging
	w.faults.Clear()
	require.NoError(t, w.apply(t, false, "/x", "other"))
	require.NoError(t, w.apply(t, false, "/y", "dead"))
	w.await(t, map[string]string{"other": "h-other/x ", "dead": "h-dead/y "})
}
