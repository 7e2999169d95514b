package plugin

import (
	"context"
	"errors"
	"sync"
	"testing"
	"time"

	"github.com/stretchr/testify/assert"
	"github.com/stretchr/testify/require"

	"example.com/ncmp/pkg/events"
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
		if err := fault.(func(context.Context) error)(ctx); err != nil {
			return err
		}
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
	return w.kept.ApplySubscription(t.Context(), withDevices(Subscription{Delete: isDelete}, path, ids...))
}

// createEach returns the verdicts of the first reply, and a channel for those of each later one.
func (w *watcher) createEach(t *testing.T, path string, ids ...string) (events.Verdicts, <-chan events.Verdicts) {
	later := make(chan events.Verdicts, len(ids))
	s := withDevices(Subscription{PerDevice: true, replyLater: func(ctx context.Context, results map[string]error) error {
		later <- verdictsOf(ctx, results)
		return nil
	}}, path, ids...)
	var failures DeviceErrors
	if err := w.kept.ApplySubscription(t.Context(), s); err != nil {
		require.ErrorAs(t, err, &failures)
	}
	return verdictsOf(t.Context(), s.results(failures)), later
}

func withDevices(s Subscription, path string, ids ...string) Subscription {
	for _, id := range ids {
		s.Devices = append(s.Devices, Device{ID: id, Properties: map[string]string{"host": "h-" + id}})
		s.Watches = append(s.Watches, DeviceWatch{id, Watch{Path: path}})
	}
	return s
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

func verdict(status, reason string, ids ...string) events.Verdict {
	return events.Verdict{Status: status, Reason: reason, Handles: ids}
}

func switchedOff(context.Context) error {
	return NotSent(Errorf(502, "it is off"))
}

// answeringAfter is a device that says nothing until the channel is closed.
func answeringAfter(wake <-chan struct{}) func(context.Context) error {
	return func(ctx context.Context) error {
		select {
		case <-wake:
		case <-ctx.Done():
		}
		return ctx.Err()
	}
}

func TestEachDeviceGetsItsOwnVerdict(t *testing.T) {
	w, wake := startWatcher(t, openStore(t)), make(chan struct{})
	w.faults.Store("off", switchedOff)
	w.faults.Store("picky", func(context.Context) error { return Errorf(400, "no such path") })
	w.faults.Store("slow", answeringAfter(wake))
	first, later := w.createEach(t, "/x", "a", "b", "off", "picky", "slow")
	notYet := verdict(events.VerdictUnreachable, "the device has not answered yet", "slow")
	assert.Equal(t, events.Verdicts{
		verdict(events.VerdictAccepted, "", "a", "b"), verdict(events.VerdictUnreachable, "it is off", "off"), verdict(events.VerdictRejected, "no such path", "picky"), notYet,
	}, first)

	meanwhile, _ := w.createEach(t, "/y", "a", "slow")
	assert.Equal(t, events.Verdicts{verdict(events.VerdictAccepted, "", "a"), notYet}, meanwhile)
	close(wake)
	assert.Equal(t, events.Verdicts{verdict(events.VerdictAccepted, "", "slow")}, <-later)

	w.faults.Clear()
	again, later := w.createEach(t, "/x", "off")
	if again[0].Status == events.VerdictUnreachable { // a device that was down is not waited for
		again = <-later
	}
	assert.Equal(t, events.Verdicts{verdict(events.VerdictAccepted, "", "off")}, again)
	w.await(t, map[string]string{"a": "h-a/x h-a/y ", "b": "h-b/x ", "off": "h-off/x ", "slow": "h-slow/x "})
	listed, err := w.kept.ListWatches(t.Context(), "", 3)
	require.NoError(t, err)
	rest, err := w.kept.ListWatches(t.Context(), listed[2].Key(), 3)
	require.NoError(t, err)
	assert.Len(t, rest, 2)
	assert.Contains(t, append(listed, rest...), DeviceWatch{"slow", Watch{Path: "/x"}})
}

func TestADeleteEndsTheCreateThatADeviceHasNotAnswered(t *testing.T) {
	w, wake := startWatcher(t, openStore(t)), make(chan struct{})
	w.faults.Store("slow", answeringAfter(wake))
	_, later := w.createEach(t, "/x", "slow")
	require.NoError(t, w.apply(t, true, "/x", "slow"))
	close(wake)
	w.kept.calls.running.Wait()
	assert.Empty(t, later)
	listed, err := w.kept.ListWatches(t.Context(), "", 1)
	require.NoError(t, err)
	assert.Empty(t, listed)
}

func TestWithoutVerdictsADeviceThatIsOffIsAcceptedAndWatchedOnceItIsBack(t *testing.T) {
	w := startWatcher(t, openStore(t))
	w.faults.Store("off", switchedOff)
	require.NoError(t, w.apply(t, false, "/x", "on", "off"))
	lost := w.kept.status.list()
	require.Len(t, lost, 1)
	assert.Equal(t, "off: it is off", lost[0].GetHandleId()+": "+lost[0].GetReason())
	w.faults.Clear()
	w.await(t, map[string]string{"on": "h-on/x ", "off": "h-off/x "})
}
