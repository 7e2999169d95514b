package store

import (
	"fmt"
	"math/rand/v2"
	"slices"
	"strings"
	"testing"
	"time"

	"github.com/stretchr/testify/assert"
	"github.com/stretchr/testify/require"

	"example.com/ncmp/internal/problem"
	"example.com/ncmp/internal/sqltest"
	"example.com/ncmp/pkg/service"
	"example.com/ncmp/pkg/sqldb"
	"example.com/ncmp/services/config-manager/internal/copies"
	"example.com/ncmp/services/config-manager/internal/document"
)

type rig struct {
	*Store
	t *testing.T
}

func onEachDatabase(t *testing.T, test func(rig)) {
	sqltest.Run(t, "config", Migrations, func(t *testing.T, db *sqldb.DB) {
		test(rig{New(db, copies.Schedule{Interval: time.Hour, MinInterval: time.Second}), t})
	})
}

func (r rig) edit(edit func(*copies.Copy), ids ...string) {
	require.NoError(r.t, r.Edit(r.t.Context(), copies.Running, ids, edit))
}

func (r rig) keep(plugin string, now copies.Time, ids ...string) {
	r.edit(func(c *copies.Copy) { c.Keep(copies.Device{Plugin: plugin}, now) }, ids...)
}

func (r rig) copy(id string) *copies.Copy {
	found, err := r.Copies(r.t.Context(), copies.Running, id)
	require.NoError(r.t, err)
	return &found[0]
}

func (r rig) reading(id string, at copies.Time, parts ...document.Part) *Reading {
	return r.Prepare(copies.Reading{Of: *r.copy(id), Started: at, Finished: at}, parts)
}

func (r rig) column(query string) []string {
	rows, err := sqldb.Column[string](r.t.Context(), r.db, query)
	require.NoError(r.t, err)
	return rows
}

// Through random changes, removals and purges, each version that is held opens, and no other part stays.
func TestPartsLastExactlyAsLongAsAVersionHasThem(t *testing.T) {
	onEachDatabase(t, func(r rig) {
		t, dice, ids := r.t, rand.New(rand.NewPCG(1, 2)), []string{"a", "b", "c"}
		written := map[string][]document.Part{}
		const retention = 8 * time.Millisecond
		for now := copies.Time(100); now < 250; now++ {
			var readings []*Reading
			for _, id := range ids {
				if dice.IntN(12) == 0 && r.copy(id).Active() {
					r.edit(func(c *copies.Copy) { c.Retire(now) }, id)
				} else if active := r.copy(id).Active(); dice.IntN(8) == 0 || active && dice.IntN(2) == 0 {
					r.keep("p", now, id)
					parts := []document.Part{{Name: "x", JSON: fmt.Sprint(dice.IntN(3))}, {Name: "y", JSON: fmt.Sprint(dice.IntN(8) / 6)}}[:1+dice.IntN(2)]
					readings, written[fmt.Sprint(id, now)] = append(readings, r.reading(id, now, parts...)), parts
				}
			}
			require.NoError(t, r.Commit(t.Context(), readings))
			if dice.IntN(4) == 0 {
				require.NoError(t, r.Purge(t.Context(), now, retention))
			}

			var used []string
			for _, id := range ids {
				versions, err := r.Versions(t.Context(), r.copy(id), 1000, 1000)
				require.NoError(t, err)
				for _, v := range versions {
					used = append(used, v.Manifest.Without("")...)
					loaded, err := r.Parts(t.Context(), v.Manifest.Without(""))
					require.NoError(t, err)
					var parts []document.Part
					for name, digest := range v.Manifest.Parts() {
						part, err := loaded.Open(name, digest)
						require.NoError(t, err)
						parts = append(parts, part)
					}
					require.Equal(t, written[fmt.Sprint(id, v.At)], parts)
				}
			}
			slices.Sort(used)
			require.ElementsMatch(t, slices.Compact(used), r.column(`SELECT digest FROM config_parts`))
		}
		r.edit(func(c *copies.Copy) { c.Retire(250) }, ids...)
		require.NoError(t, r.Purge(t.Context(), 300, retention))
		assert.Empty(t, r.column(`SELECT digest FROM config_parts UNION ALL SELECT handle_id FROM config_versions UNION ALL SELECT handle_id FROM config_copies`))
	})
}

func TestVersionsAreFoundByTime(t *testing.T) {
	onEachDatabase(t, func(r rig) {
		t := r.t
		r.keep("p", 1, "a", "b")
		for i, value := range []string{"1", "1", "2", "3"} {
			at, part := copies.Time(100*(i+1)), document.Part{Name: "x", JSON: value}
			require.NoError(t, r.Commit(t.Context(), []*Reading{r.reading("a", at, part), r.reading("b", at, part)}))
		}
		for at, number := range map[copies.Time]int{99: 0, 100: 1, 299: 1, 300: 2, 400: 3} {
			v, err := r.VersionAt(t.Context(), r.copy("a"), at)
			require.NoError(t, err)
			assert.Equal(t, number, v.Number, at)
		}
		var listed []string
		for after := (Succession{To: copies.Version{At: 300}}); ; {
			page, err := r.Changes(t.Context(), after, 1000, 3)
			require.NoError(t, err)
			if len(page) == 0 {
				break
			}
			for _, after = range page {
				listed = append(listed, fmt.Sprint(after.HandleID, after.To.Number, " ", int(after.From.ReadAt), int(after.To.At)))
			}
		}
		assert.Equal(t, []string{"a2 200 300", "b2 200 300", "a3 300 400", "b3 300 400"}, listed)
	})
}

func TestQueuesAreByPluginAndPriority(t *testing.T) {
	onEachDatabase(t, func(r rig) {
		t := r.t
		r.keep("http://one", 10, "a", "b")
		r.keep("http://two", 50, "c")
		r.edit(func(c *copies.Copy) { c.Ask(5, copies.Urgent) }, "b")
		queues, err := r.DueQueues(t.Context(), 20)
		require.NoError(t, err)
		require.Equal(t, []Queue{{copies.Bulk, "http://one"}, {copies.Urgent, "http://one"}}, queues)
		due, err := r.Due(t.Context(), queues[1], 20, 10)
		require.NoError(t, err)
		assert.Equal(t, []copies.Copy{*r.copy("b")}, due)

		r.edit(func(c *copies.Copy) { c.DueAt = 1 << 40 }, "c")
		require.NoError(t, r.Reschedule(t.Context(), 20))
		assert.Less(t, r.copy("c").DueAt, r.Schedule.Horizon(20))
	})
}

func TestAWriteIsNotedOnce(t *testing.T) {
	onEachDatabase(t, func(r rig) {
		t, now := r.t, copies.Now()
		r.keep("p", 1, "a", "b")
		require.NoError(t, r.Commit(t.Context(), []*Reading{r.reading("a", now-10), r.reading("b", now-10)}))
		write := copies.Cause{HandleID: "a", Started: now - 5, Finished: now, RequestID: "r", Comment: "nul \x00"}
		for _, first := range []bool{true, false} {
			moved, err := r.NoteWrites(t.Context(), -1, 7, []copies.Cause{write, {HandleID: "uncopied", RequestID: "r"}}, false)
			require.NoError(t, err)
			require.Equal(t, first, moved)
		}
		assert.Equal(t, []string{"a"}, r.column(`SELECT handle_id FROM config_causes`))
		assert.Equal(t, []bool{true, false}, []bool{r.copy("a").Stale(), r.copy("b").Stale()})
		causes, err := r.Causes(t.Context(), "a", now-10, now-5, 10)
		require.NoError(t, err)
		write.HandleID = ""
		assert.Equal(t, []copies.Cause{write}, causes)

		_, err = r.NoteWrites(t.Context(), 7, 99, nil, true)
		require.NoError(t, err)
		assert.True(t, r.copy("b").Stale(), "after writes were missed")
	})
}

func TestOnlyItsOwnerOrAnAdminChangesADefinition(t *testing.T) {
	onEachDatabase(t, func(r rig) {
		t := r.t
		put := func(client service.Client) (*Definition, error) {
			d := &Definition{Kind: Baseline, Name: "ntp", Query: []byte("{}")}
			_, err := r.PutDefinition(service.WithClient(t.Context(), &client), d)
			return d, err
		}
		_, err := put(service.Client{ID: "one"})
		require.NoError(t, err)
		_, err = put(service.Client{ID: "two"})
		assert.Equal(t, 403, problem.Of(err).Status)
		assert.Equal(t, 403, problem.Of(r.DeleteDefinition(service.WithClient(t.Context(), &service.Client{ID: "two"}), Baseline, "ntp")).Status)
		replaced, err := put(service.Client{ID: "root", Admin: true})
		require.NoError(t, err)
		assert.Equal(t, "one", replaced.Owner)
	})
}

// PostgreSQL keeps a plan that it has made for an empty table, while a first copy fills that table.
func TestCopiesAreFoundByTheIndexOnTheirIDs(t *testing.T) {
	onEachDatabase(t, func(r rig) {
		if !r.db.Shared() {
			r.t.Skip("the plan is PostgreSQL's")
		}
		plan, err := sqldb.Column[string](r.t.Context(), r.db, "EXPLAIN "+r.copiesByID(), string(copies.Running), r.db.List([]string{"a", "b"}))
		require.NoError(r.t, err)
		assert.Regexp(r.t, `Index Cond: .*handle_id = ANY`, strings.Join(plan, "\n"))
	})
}
