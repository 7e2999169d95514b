package plugin

import (
	"context"
	"errors"
	"strings"
	"sync"
	"sync/atomic"
	"testing"

	"github.com/stretchr/testify/assert"
	"github.com/stretchr/testify/require"
)

// told is what each device's subscribers were told of its watch.
type told struct {
	down atomic.Bool

	mu       sync.Mutex
	byDevice map[string][]string
}

func (t *told) send(_ context.Context, event changeEvent) error {
	if t.down.Load() {
		return errors.New("down")
	}
	t.mu.Lock()
	defer t.mu.Unlock()
	if t.byDevice == nil {
		t.byDevice = map[string][]string{}
	}
	t.byDevice[event.Device] = append(t.byDevice[event.Device], strings.TrimSpace(strings.TrimPrefix(event.Type, "org.onap.ncmp.watch.")+" "+event.Reason))
	return nil
}

func (t *told) of(device string) string {
	t.mu.Lock()
	defer t.mu.Unlock()
	return strings.Join(t.byDevice[device], ", ")
}

func TestSubscribersHearOfEachLossOnce(t *testing.T) {
	var heard told
	ctx, kit := t.Context(), &Kit{status: newWatchStatus(heard.send)}
	require.NoError(t, errors.Join(kit.WatchRestored(ctx, "a"), kit.WatchLost(ctx, "a", "off"), kit.WatchLost(ctx, "a", "still off")))
	require.NoError(t, kit.status.restore(ctx, "a", byKit))
	assert.Equal(t, "lost off", heard.of("a"), "only the driver ends a loss that it has reported")
	require.NoError(t, errors.Join(kit.WatchRestored(ctx, "a"), kit.WatchRestored(ctx, "a")))
	assert.Equal(t, "lost off, restored", heard.of("a"))
	assert.Error(t, kit.WatchLost(ctx, "", "off"))
}

func TestAnEventThatFailedIsAnnouncedAsAGap(t *testing.T) {
	var heard told
	ctx, kit := t.Context(), &Kit{status: newWatchStatus(heard.send)}
	heard.down.Store(true)
	require.Error(t, kit.Report(ctx, Change{DeviceID: "a", Operation: Delete, Path: "/x"}))
	require.Error(t, kit.WatchLost(ctx, "b", "off"))
	require.Error(t, kit.status.announceMissed(ctx))
	heard.down.Store(false)
	require.NoError(t, errors.Join(kit.status.announceMissed(ctx), kit.status.announceMissed(ctx)))
	assert.Equal(t, "lost the plugin could not pass an event on, restored", heard.of("a"))
	assert.Equal(t, "lost the plugin could not pass an event on", heard.of("b"))
}

func TestAnEventAboutAWatchIsAChangeWithoutEdits(t *testing.T) {
	record := changeEvent{Type: WatchLostType, ID: "1", Device: "a", Reason: "\xff" + strings.Repeat("é", 2*maxHeaderRunes)}.record("changes")
	assert.JSONEq(t, `{"data":{"push-change-update":{"datastore-changes":{"ietf-yang-patch:yang-patch":{"patch-id":"1","edit":[]}}}}}`, string(record.Value))
	assert.Equal(t, "\uFFFD"+strings.Repeat("é", maxHeaderRunes-1), record.Header("ce_reason"))
}
