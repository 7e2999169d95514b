package plugin

import (
	"context"
	"crypto/rand"
	"database/sql"
	"errors"
	"fmt"
	mathrand "math/rand/v2"
	"net/url"
	"os"
	"slices"
	"strings"
	"sync"
	"testing"
	"time"

	"github.com/stretchr/testify/assert"
	"github.com/stretchr/testify/require"

	"example.com/ncmp/pkg/kafka"
	"example.com/ncmp/pkg/sqldb"
)

var errOutage = errors.New("the broker is down")

// faultyTopic fails records one by one, as a Producer can.
type faultyTopic struct {
	mu      sync.Mutex
	fault   func(kafka.Record) error
	records []kafka.Record
}

func (f *faultyTopic) fail(fault func(kafka.Record) error) {
	f.mu.Lock()
	defer f.mu.Unlock()
	f.fault = fault
}

func (f *faultyTopic) send(_ context.Context, records ...kafka.Record) []error {
	f.mu.Lock()
	defer f.mu.Unlock()
	errs := make([]error, len(records))
	for i, record := range records {
		if f.fault != nil {
			errs[i] = f.fault(record)
		}
		if errs[i] == nil {
			f.records = append(f.records, record)
		}
	}
	return errs
}

func (f *faultyTopic) of(device string) []kafka.Record {
	f.mu.Lock()
	defer f.mu.Unlock()
	return slices.DeleteFunc(slices.Clone(f.records), func(r kafka.Record) bool { return string(r.Key) != device })
}

func (f *faultyTopic) await(t *testing.T, device string, count int) (ids []string) {
	t.Helper()
	require.Eventually(t, func() bool { return len(f.of(device)) >= count }, time.Minute, time.Millisecond)
	for _, record := range f.of(device) {
		ids = append(ids, record.Header("ce_id"))
	}
	return ids
}

func startQueue(t *testing.T, store changeStore, topic *faultyTopic) (_ *Kit, stop func()) {
	queue, kit := newChangeQueue(store, topic.send, "changes"), &Kit{}
	kit.status = newWatchStatus(kit.sendChange)
	kit.queue.Store(queue)
	ctx, cancel := context.WithCancel(t.Context())
	var running sync.WaitGroup
	running.Go(func() { queue.run(ctx) })
	t.Cleanup(running.Wait)
	return kit, func() {
		cancel()
		running.Wait()
	}
}

func openPostgres(t *testing.T) *sqldb.DB {
	server := os.Getenv("NCMP_TEST_POSTGRES")
	if server == "" {
		t.Skip("NCMP_TEST_POSTGRES is not set")
	}
	admin, err := sql.Open("pgx", server)
	require.NoError(t, err)
	t.Cleanup(func() { _ = admin.Close() })
	name := "kit_" + strings.ToLower(rand.Text())
	_, err = admin.ExecContext(t.Context(), "CREATE DATABASE "+name)
	require.NoError(t, err)
	t.Cleanup(func() { _, _ = admin.ExecContext(context.Background(), "DROP DATABASE "+name+" WITH (FORCE)") })
	own, err := url.Parse(server)
	require.NoError(t, err)
	own.Path = name
	db, err := sqldb.Open(sqldb.Settings{URL: own.String(), Connections: 4}, "dmi", migrations)
	require.NoError(t, err)
	t.Cleanup(func() { _ = db.Close() })
	require.NoError(t, db.Migrate(t.Context()))
	return db
}

func changeOf(device string, id int) Change {
	return Change{DeviceID: device, ID: fmt.Sprint(id), Operation: Update, Path: "/x", Data: []byte("{}")}
}

func TestEachDevicesChangesArriveInOrder(t *testing.T) {
	for name, c := range map[string]struct {
		open     func(*testing.T) *sqldb.DB
		replicas int
	}{"sqlite": {openStore, 1}, "postgres": {openPostgres, 3}} {
		t.Run(name, func(t *testing.T) {
			const devices, changes = 30, 20
			var topic faultyTopic
			random := mathrand.New(mathrand.NewPCG(1, 2))
			topic.fail(func(kafka.Record) error { return map[int]error{0: errOutage}[random.IntN(100)] })
			db, replicas := c.open(t), make([]*Kit, c.replicas)
			for i := range replicas {
				replicas[i], _ = startQueue(t, newChangeStore(db), &topic)
			}
			var reporting sync.WaitGroup
			for device := range devices {
				reporting.Go(func() {
					for id := range changes {
						assert.NoError(t, replicas[id%c.replicas].Report(t.Context(), changeOf(fmt.Sprint(device), id)))
					}
				})
			}
			reporting.Wait()
			var wanted []string
			for id := range changes {
				wanted = append(wanted, fmt.Sprint(id))
			}
			for device := range devices {
				assert.Equal(t, wanted, topic.await(t, fmt.Sprint(device), changes))
			}
		})
	}
}

func TestStoredChangesAreBoundedAndOutliveAnOutageAndARestart(t *testing.T) {
	var topic faultyTopic
	topic.fail(func(kafka.Record) error { return errOutage })
	store := newChangeStore(openStore(t))
	kit, stop := startQueue(t, store, &topic)
	require.NoError(t, errors.Join(kit.Report(t.Context(), changeOf("a", 1)), kit.Report(t.Context(), changeOf("a", 2))))
	stop()

	store.maxBytes = 100
	require.ErrorIs(t, store.append(t.Context(), [][]byte{[]byte("{}")}), errBacklogFull)
	kit, _ = startQueue(t, store, &topic)
	reported := make(chan error)
	go func() { reported <- kit.Report(t.Context(), changeOf("a", 3)) }()
	topic.fail(nil)
	require.NoError(t, <-reported)
	assert.Equal(t, []string{"1", "2", "3"}, topic.await(t, "a", 3))
}

func TestAChangeThatIsTooLargeGoesWithoutItsValue(t *testing.T) {
	var topic faultyTopic
	topic.fail(func(r kafka.Record) error { return map[bool]error{true: kafka.ErrTooLarge}[len(r.Value) > 1000] })
	kit, _ := startQueue(t, newChangeStore(openStore(t)), &topic)
	value, path := changeOf("a", 1), changeOf("a", 2)
	value.Data, value.User, path.Path = []byte(strings.Repeat("1", 2000)), "ada", strings.Repeat("/x", 1000)
	for _, change := range []Change{value, path, changeOf("a", 3)} {
		require.NoError(t, kit.Report(t.Context(), change))
	}
	require.Equal(t, []string{"1", "2", "3"}, topic.await(t, "a", 3))
	records := topic.of("a")
	for i, edit := range []string{`"operation":"update","target":"/x"}`, `"operation":"patch","target":"/"}`, `"target":"/x","value":"{}"}`} {
		assert.Contains(t, string(records[i].Value), edit)
		assert.Equal(t, i < 2, records[i].Header("ce_truncated") == "true")
	}
	assert.Equal(t, "ada", records[0].Header("ce_user"))
}
