package plugin

import (
	"context"
	"errors"
	"fmt"
	"net/http"
	"sync"
	"sync/atomic"
	"testing"
	"time"

	"github.com/stretchr/testify/assert"
	"github.com/stretchr/testify/require"

	"example.com/ncmp/pkg/sqldb"
)

var testSettings = Settings{MaxCalls: 3, MaxWait: time.Minute, Timeout: time.Minute}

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
func statusesOf(ctx context.Context, t *testing.T, s Settings, targets int, read func(context.Context) (Answer, error)) map[int][]int {
	reads := Reads{Targets: make([]Target, targets)}
	for i := range reads.Targets {
		reads.Targets[i].Device.ID = fmt.Sprint(i)
	}
	job, err := newReadPool(reader{read: read}, s).AcceptReads(ctx, reads)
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
	statuses := statusesOf(ctx, t, testSettings, 5, func(ctx context.Context) (Answer, error) {
		if begun.Add(1) == int64(testSettings.MaxCalls) {
			stop()
		}
		<-ctx.Done()
		return Answer{}, ctx.Err()
	})
	assert.Equal(t, map[int][]int{0: {504}, 1: {504}, 2: {504}, 3: {503}, 4: {503}}, statuses)
}

func TestAReadThatHasWaitedTooLongIsNotBegun(t *testing.T) {
	pool := newReadPool(reader{}, Settings{MaxCalls: 1, MaxWait: time.Millisecond})
	require.True(t, pool.slots.acquire(t.Context(), "other"))
	job, err := pool.AcceptReads(t.Context(), Reads{Targets: make([]Target, 2)})
	require.NoError(t, err)
	var published []Result
	job(t.Context(), func(results ...Result) { published = append(published, results...) })
	assert.Equal(t, givenUp(0, 2), published)
}

func TestADriversFaultFailsOnlyItsRead(t *testing.T) {
	giving := func(answer Answer, err error) func(context.Context) (Answer, error) {
		return func(context.Context) (Answer, error) { return answer, err }
	}
	for status, read := range map[int]func(context.Context) (Answer, error){
		200: giving(Answer{ContentType: "text/plain", Body: []byte("{")}, nil),
		502: giving(Answer{Body: []byte("{")}, nil),
		404: giving(Answer{}, Errorf(404, "gone")),
		500: func(context.Context) (Answer, error) { panic("nil map") },
	} {
		assert.Equal(t, map[int][]int{0: {status}}, statusesOf(t.Context(), t, testSettings, 1, read))
	}
	for _, cause := range []error{errors.New("refused"), Errorf(404, "gone")} {
		assert.NotContains(t, shown(t.Context(), fmt.Errorf("dial admin:secret@router: %w", cause)).Message, "secret")
	}
	assert.Equal(t, &Error{Status: 500, Message: "the plugin failed; its log has the cause"}, contain(t.Context(), func() error { panic("nil map") }))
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
		assert.Equal(t, &Error{Status: http.StatusConflict, Message: "it exists"}, err)
	}

	_, err := newJournal(db, time.Minute).begin(t.Context(), "other", "crashed")
	require.NoError(t, err)
	_, err = write(t.Context(), Device{ID: "other"}, Write{Key: "crashed"})
	assert.ErrorContains(t, err, "its outcome is unknown")
	assert.EqualValues(t, 2, applied.Load())
}
