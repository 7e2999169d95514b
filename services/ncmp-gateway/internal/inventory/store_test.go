package inventory

import (
	"maps"
	"math"
	"math/rand/v2"
	"slices"
	"strconv"
	"sync"
	"testing"
	"time"

	"github.com/stretchr/testify/require"

	"example.com/ncmp/pkg/sqldb"
	"example.com/ncmp/services/ncmp-gateway/internal/schema"
)

func runningStore(t *testing.T) *Store {
	db, err := sqldb.Open(sqldb.Settings{DataDir: t.TempDir()}, "gateway", schema.Migrations)
	require.NoError(t, err)
	require.NoError(t, db.Migrate(t.Context()))
	s := NewStore(db, Limits{IDBytes: 255, AlternateIDBytes: 255, PropertyBytes: 1000})
	var running sync.WaitGroup
	running.Go(func() { s.Run(t.Context()) })
	t.Cleanup(func() {
		running.Wait()
		require.NoError(t, db.Close())
	})
	return s
}

func deltaFor(t *testing.T, s *Store, m *mirror) delta {
	d, err := loadDelta(t.Context(), s.db, m.head)
	require.NoError(t, err)
	return d
}

func requireSameMirror(t *testing.T, expected, actual *mirror) {
	t.Helper()
	require.Equal(t, expected.between(0, math.MaxInt32, math.MaxInt), actual.between(0, math.MaxInt32, math.MaxInt))
	require.Equal(t,
		[]any{expected.head, expected.trust, expected.index, expected.setsOfTag, expected.states, expected.dataPlugins},
		[]any{actual.head, actual.trust, actual.index, actual.setsOfTag, actual.states, actual.dataPlugins})
}

// syncSome ends due jobs of both plugins at once, each with one module or with a failure.
func syncSome(t *testing.T, s *Store, pick func(...string) string) {
	var results []SyncResult
	for _, plugin := range []string{"p", pick("q", "none")} {
		jobs, err := s.ClaimSyncJobs(t.Context(), plugin, 3, time.Now(), time.Now())
		require.NoError(t, err)
		for _, job := range jobs {
			set, err := NewModuleSet([]Module{{Name: pick("", "m", "n", "o")}})
			if results = append(results, SyncResult{Job: job, Set: set}); err != nil {
				results[len(results)-1].Failure = "no modules"
			}
		}
	}
	require.NoError(t, s.FinishSyncJobs(t.Context(), results))
}

func changeAtRandom(t *testing.T, s *Store, random *rand.Rand) {
	ctx, pick := t.Context(), func(choices ...string) string { return choices[random.IntN(len(choices))] }
	name := func() string { return "h" + strconv.Itoa(random.IntN(12)) }
	plugin, tag := pick("p", "q"), pick("", "x", "y")
	entry := func() Entry {
		return Entry{ID: name(), AlternateID: pick("", name(), "/"+name()), ModuleSetTag: tag, Public: map[string]*string{"a": new(name())}}
	}
	var err error
	switch random.IntN(9) {
	case 0, 1:
		_, err = s.Register(ctx, Registration{
			Plugins: Plugins{Common: plugin}, Removed: []string{name(), name()}, Created: []Entry{entry(), entry()},
			Updated: []Entry{entry()}, Upgraded: []string{name(), name()}, UpgradeTag: pick("", "x", "z"),
		})
	case 2, 3:
		syncSome(t, s, pick)
	case 4:
		_, err = s.MovePlugin(ctx, Move{From: plugin, To: pick("p", "q")})
	case 5:
		err = s.RefreshModules(ctx, s.mirror.between(0, math.MaxInt32, random.IntN(12)))
	case 6:
		_, err = s.SetPluginHealth(ctx, plugin, random.IntN(2) == 0)
	case 7:
		err = s.RecordHeartbeats(ctx, []Heartbeat{{name(), pick(TrustNone, TrustComplete)}})
	case 8:
		_ = s.SetAlternateID(ctx, name(), pick("", "/"+name()), nil) // it may be unknown or taken
	}
	require.NoError(t, err)
}

// replay follows a stream as a client would, and expects each event to start where the last left off.
func replay(t *testing.T, s *Store, stream Stream, known map[string]string) {
	for {
		events, remove, err := s.NextEvents(t.Context(), stream)
		require.NoError(t, err)
		if len(events) == 0 {
			return
		}
		for _, e := range events {
			require.Equal(t, known[e.Handle], string(e.Old.State), e)
			if known[e.Handle] = string(e.New.State); e.New.State == Deleted {
				delete(known, e.Handle)
			}
		}
		require.NoError(t, remove(t.Context()))
	}
}

func TestMemoryRowsJobsAndEventsAgreeAfterAnyChanges(t *testing.T) {
	s, random := runningStore(t), rand.New(rand.NewPCG(1, 2))
	var follower mirror
	var late []delta
	told := map[string]string{}
	for range 400 {
		changeAtRandom(t, s, random)
		require.NoError(t, s.CatchUp(t.Context()))
		var loaded mirror
		loaded.apply(deltaFor(t, s, &loaded))
		requireSameMirror(t, &loaded, &s.mirror)

		// Another replica's loaders skip versions, and finish in any order.
		if late = append(late, deltaFor(t, s, &follower)); random.IntN(5) == 0 {
			random.Shuffle(len(late), func(i, j int) { late[i], late[j] = late[j], late[i] })
			for _, d := range late {
				follower.apply(d)
			}
			late = nil
			requireSameMirror(t, &loaded, &follower)
		}

		jobs, err := sqldb.Column[string](t.Context(), s.db, `SELECT id FROM sync_jobs`)
		require.NoError(t, err)
		require.ElementsMatch(t, slices.Collect(maps.Keys(loaded.waiting)), jobs)
		for tag, sets := range loaded.setsOfTag {
			require.Len(t, sets, 1, tag)
		}
		replay(t, s, LifecycleStream, told)
		states := map[string]string{}
		for _, h := range loaded.index {
			states[h.ID] = string(h.State)
		}
		require.Equal(t, states, told)
	}
}

func TestALargeTagIsSyncedInSteps(t *testing.T) {
	var m mirror
	m.apply(delta{whole: true, head: head{version: 1}, trust: trustWithout(nil)})
	step := func(decide func(*change) bool) bool {
		c := newChange(&m, Limits{IDBytes: 255}, time.Now())
		done, d := decide(c), delta{from: m.head.version, head: c.head}
		d.head.version++
		for _, r := range c.revisions {
			d.handles = append(d.handles, r.next)
		}
		m.apply(d)
		return done
	}
	const each = handlesPerStep + 1
	step(func(c *change) bool {
		for i := range 2 * each {
			require.Nil(t, c.create(Entry{ID: strconv.Itoa(i), ModuleSetTag: "x"}, Plugins{Common: strconv.Itoa(i % 2)}))
		}
		return true
	})
	job, sibling := SyncJob{ID: m.index["0"].syncJob, Tag: "x"}, m.index["1"].syncJob
	finish := func(result SyncResult) (steps int) {
		for steps = 1; !step(func(c *change) bool {
			return c.finish([]SyncResult{result}, map[string][]string{"x": {job.ID, sibling}})
		}); steps++ {
			require.Positive(t, m.countWaiting(result.Job.ID), "the job must last until all is done")
		}
		return steps
	}
	require.Equal(t, 2, finish(SyncResult{Job: job, Failure: "down"}))
	require.Equal(t, tally[State]{Locked: each, Advised: each}, m.states)
	require.Equal(t, 3, finish(SyncResult{Job: job, Set: ModuleSet{id: "set"}}))
	require.Equal(t, tally[State]{Ready: 2 * each}, m.states)

	// Two plugins that disagree on a tag must not undo each other's steps for ever.
	step(func(c *change) bool {
		c.enter(c.find("0"), Ready, refreshing, "")
		c.enter(c.find("1"), Ready, refreshing, "")
		return true
	})
	var results []SyncResult
	for _, id := range []string{"0", "1"} {
		results = append(results, SyncResult{Job: SyncJob{ID: m.index[id].syncJob, Tag: "x", Refresh: true}, Set: ModuleSet{id: "set of " + id}})
	}
	for steps := 1; !step(func(c *change) bool { return c.finish(results, nil) }); steps++ {
		require.Less(t, steps, 3)
	}
	require.Equal(t, tally[string]{"set of 0": 2 * each}, m.setsOfTag["x"])
	require.Empty(t, m.waiting)
}

func TestAMirrorFollowsADatabaseThatWasRestored(t *testing.T) {
	live, backup := runningStore(t), runningStore(t)
	for _, id := range []string{"a", "b"} {
		_, err := live.Register(t.Context(), Registration{Created: []Entry{{ID: id}}})
		require.NoError(t, err)
	}
	_, err := backup.Register(t.Context(), Registration{Created: []Entry{{ID: "a"}}})
	require.NoError(t, err)

	var m mirror
	m.apply(deltaFor(t, live, &m))
	require.Len(t, m.index, 2)
	m.apply(deltaFor(t, backup, &m))
	require.Equal(t, []string{"a"}, slices.Collect(maps.Keys(m.index)))
}
