package plugin

import (
	"context"
	"errors"
	"net/http"
	"sync"
	"sync/atomic"
	"testing"
	"time"

	"github.com/stretchr/testify/assert"
	"github.com/stretchr/testify/require"

	"example.com/ncmp/pkg/sqldb"
)

var testSettings = Settings{MaxCalls: 3, Timeout: time.Minute}

func openStore(t *testing.T) *sqldb.DB {
	db, err := sqldb.Open(sqldb.Settings{DataDir: t.TempDir()}, "dmi", migrations)
	require.NoError(t, err)
	t.Cleanup(func() { _ = db.Close() })
	require.NoError(t, db.Migrate(t.Context()))
	return db
}

type reader struct {
	Driver
	read func(context.Context) (Answer, error)
}

func (r reader) Read(ctx context.Context, _ Device, _ Read) (Answer, error) {
	return r.read(ctx)
}

// statusesOf runs so many reads, and gives the status of each result by its target.
func statusesOf(ctx context.Context, t *testing.T, targets int, read func(context.Context) (Answer, error)) map[int][]int {
	job, err := newReadPool(reader{read: read}, testSettings).AcceptReads(ctx, Reads{Targets: make([]Target, targets)})
	require.NoError(t, err)
	var mu sync.Mutex
	statuses := map[int][]int{}
	job(ctx, func(results ...Result) {
		mu.Lock()
		defer mu.Unlock()
		for _, result := range results {
			status := http.StatusOK
			if _, failure := result.data(ctx); failure != nil {
				status = failure.Status
			}
			statuses[result.Target] = append(statuses[result.Target], status)
		}
	})
	return statuses
}

func TestAStopAnswersEachAcceptedReadOnce(t *testing.T) {
	ctx, stop := context.WithCancel(t.Context())
	defer stop()
	var begun atomic.Int64
	statuses := statusesOf(ctx, t, 5, func(ctx context.Context) (Answer, error) {
		if begun.Add(1) == int64(testSettings.MaxCalls) {
			stop()
		}
		<-ctx.Done()
		return Answer{}, ctx.Err()
	})
	assert.Equal(t, map[int][]int{0: {504}, 1: {504}, 2: {504}, 3: {503}, 4: {503}}, statuses)
}

func TestADriversFaultFailsOnlyItsRead(t *testing.T) {
	giving := func(answer Answer, err error) func(context.Context) (Answer, error) {
		return func(context.Context) (Answer, error) { return answer, err }
	}
	for status, read := range map[int]func(context.Context) (Answer, error){
		200: giving(Answer{"text/plain", []byte("{")}, nil),
		502: giving(Answer{Body: []byte("{")}, nil),
		404: giving(Answer{}, Errorf(404, "gone")),
		500: func(context.Context) (Answer, error) { panic("nil map") },
	} {
		assert.Equal(t, map[int][]int{0: {status}}, statusesOf(t.Context(), t, 1, read))
	}
	assert.NotContains(t, shown(t.Context(), errors.New("dial admin:secret@router")).Message, "secret")
}

func TestTheJournalAppliesAKeyOnce(t *testing.T) {
	db, device := openStore(t), Device{ID: "a\x00b"}
	var applied atomic.Int64
	write := newJournal(db, time.Minute).once(func(_ context.Context, _ Device, w Write) (Answer, error) {
		if applied.Add(1); w.Key == "refused" {
			return Answer{}, Errorf(http.StatusConflict, "it exists")
		}
		return Answer{Body: []byte(w.Key)}, nil
	})
	var attempts sync.WaitGroup
	for range 8 {
		attempts.Go(func() {
			answer, err := write(t.Context(), device, Write{Key: "first"})
			assert.NoError(t, err)
			assert.Equal(t, "first", string(answer.Body))
		})
	}
	attempts.Wait()
	for range 2 {
		_, err := write(t.Context(), device, Write{Key: "refused"})
		assert.Equal(t, &Error{http.StatusConflict, "it exists"}, err)
	}

	_, err := newJournal(db, time.Minute).begin(t.Context(), "other", "crashed")
	require.NoError(t, err)
	_, err = write(t.Context(), Device{ID: "other"}, Write{Key: "crashed"})
	assert.ErrorContains(t, err, "its outcome is unknown")
	assert.EqualValues(t, 2, applied.Load())
}

// watcher's device "broken" refuses any watch.
type watcher struct {
	mu       sync.Mutex
	watching map[string]string
}

func (w *watcher) Subscribe(_ context.Context, device Device, watches []Watch) error {
	if device.ID == "broken" && len(watches) > 0 {
		return errors.New("refused")
	}
	w.mu.Lock()
	defer w.mu.Unlock()
	delete(w.watching, device.ID)
	for _, watch := range watches {
		w.watching[device.ID] += device.Properties["host"] + watch.Path + " "
	}
	return nil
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
	start := func() (*keptWatches, *watcher) {
		driver := &watcher{watching: map[string]string{}}
		kept := newKeptWatches(db, driver, testSettings)
		var running sync.WaitGroup
		running.Go(func() { kept.run(t.Context()) })
		t.Cleanup(running.Wait)
		return kept, driver
	}
	kept, driver := start()
	apply := func(isDelete bool, path string, ids ...string) error {
		s := Subscription{Delete: isDelete}
		for _, id := range ids {
			s.Devices = append(s.Devices, Device{ID: id, Properties: map[string]string{"host": "h-" + id}})
			s.Watches = append(s.Watches, DeviceWatch{id, Watch{Path: path}})
		}
		return kept.ApplySubscription(t.Context(), s)
	}
	require.NoError(t, errors.Join(apply(false, "/x", "a", "b"), apply(false, "/x", "a"), apply(false, "/y", "a"), apply(true, "/x", "b", "c")))
	wanted := map[string]string{"a": "h-a/x h-a/y "}
	driver.await(t, wanted)

	assert.ErrorContains(t, apply(false, "/z", "a", "b", "broken"), "broken: refused")
	driver.await(t, wanted)

	_, restarted := start()
	restarted.await(t, wanted)
}
