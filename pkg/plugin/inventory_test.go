package plugin

import (
	"context"
	"errors"
	"testing"
	"time"

	"github.com/stretchr/testify/assert"
	"github.com/stretchr/testify/require"
)

func (w *watcher) awaitTold(t *testing.T, device, wanted string) {
	t.Helper()
	require.EventuallyWithT(t, func(t *assert.CollectT) { assert.Equal(t, wanted, w.told.of(device)) }, time.Minute, time.Millisecond)
}

func TestOneSilentDeviceDelaysNoOtherAfterARestart(t *testing.T) {
	db := openStore(t)
	require.NoError(t, startWatcher(t, db).apply(t, false, "/x", "silent", "off", "on"))

	w := &watcher{watching: map[string]string{}}
	w.faults.Store("off", refusing)
	w.faults.Store("silent", func(ctx context.Context) error {
		<-ctx.Done()
		return ctx.Err()
	})
	w.start(t, db)
	const lost = "lost the plugin has restarted"
	w.awaitTold(t, "on", lost+", restored")
	w.awaitTold(t, "off", lost)
	w.faults.Delete("off")
	w.awaitTold(t, "off", lost+", restored")
	assert.Equal(t, lost, w.told.of("silent"))
}

func TestAPollNeverUndoesNewerProperties(t *testing.T) {
	w := startWatcher(t, openStore(t))
	require.NoError(t, w.apply(t, false, "/x", "a", "b"))
	stored, err := w.kept.store.properties(t.Context())
	require.NoError(t, errors.Join(err, w.kept.move(t.Context(), []propertyChange{
		{"a", stored["a"], []byte(`{"host":"new"}`)}, {"b", []byte(`{"host":"older"}`), []byte(`{"host":"old"}`)},
	})))
	w.await(t, map[string]string{"a": "new/x ", "b": "h-b/x "})
	assert.Empty(t, w.told.of("b"))
}
