package store

import (
	"context"
	"fmt"
	"slices"
	"strings"
	"time"

	"example.com/ncmp/pkg/backoff"
	"example.com/ncmp/pkg/sqldb"
	"example.com/ncmp/services/config-manager/internal/copies"
)

const (
	copyColumns = `datastore, handle_id, registration, plugin, device_set, on_demand, retired_at, ` + versionColumns +
		`, tried_at, failure, failures, marks, marks_tried, marks_read, changed_at, recheck_at, due_at, priority`
	// queueOf is the expression that config_copies_due indexes.
	queueOf = `(priority || ' ' || plugin)`

	// copiesAtOnce keeps a transaction short.
	copiesAtOnce = 1000
)

func copyFields(c *copies.Copy) []any {
	return slices.Concat([]any{(*string)(&c.Datastore), &c.HandleID, &c.Registration, &c.Plugin, &c.ModuleSet, &c.OnDemand, (*int64)(&c.RetiredAt)}, versionFields(&c.Latest),
		[]any{(*int64)(&c.TriedAt), &c.Failure, &c.Failures, &c.Marks, &c.MarksTried, &c.MarksRead, (*int64)(&c.ChangedAt), (*int64)(&c.RecheckAt),
			(*int64)(&c.DueAt), (*string)(&c.Priority)})
}

func copyRow(c *copies.Copy) []any {
	return slices.Concat([]any{string(c.Datastore), c.HandleID, c.Registration, c.Plugin, c.ModuleSet, c.OnDemand, int64(c.RetiredAt)}, versionRow(c.Latest),
		[]any{int64(c.TriedAt), c.Failure, c.Failures, c.Marks, c.MarksTried, c.MarksRead, int64(c.ChangedAt), int64(c.RecheckAt), int64(c.DueAt), string(c.Priority)})
}

// Copies returns one for each id, in their order, whether it exists or not.
func (s *Store) Copies(ctx context.Context, datastore copies.Datastore, ids ...string) ([]copies.Copy, error) {
	return s.load(ctx, s.db, datastore, ids)
}

// Settled is Copies, but waits until a deadline for those that are about to be read after a change.
func (s *Store) Settled(ctx context.Context, datastore copies.Datastore, deadline time.Time, ids ...string) ([]copies.Copy, error) {
	first, err := s.Copies(ctx, datastore, ids...)
	found := first
	for polls := 1; err == nil && time.Now().Before(deadline); polls++ {
		if slices.EqualFunc(first, found, func(before, now copies.Copy) bool {
			return !now.Active() || !now.Stale() || now.Failures > 0 || now.MarksTried >= before.Marks
		}) || !(backoff.Policy{Min: 10 * time.Millisecond, Max: 200 * time.Millisecond}).Wait(ctx, polls) {
			break
		}
		found, err = s.Copies(ctx, datastore, ids...)
	}
	return found, err
}

// SettleDeadline leaves time for a read that the schedule holds back, and that then takes a second.
func (s *Store) SettleDeadline() time.Time {
	return time.Now().Add(min(s.Schedule.MinInterval, 4*time.Second) + time.Second)
}

func (s *Store) copiesByID() string {
	return `SELECT ` + copyColumns + ` FROM config_copies WHERE datastore = $1 AND ` + s.db.Keys("handle_id", 2)
}

func (s *Store) load(ctx context.Context, q sqldb.Querier, datastore copies.Datastore, ids []string) ([]copies.Copy, error) {
	stored := make(map[string]*copies.Copy, len(ids))
	err := sqldb.Each(ctx, q, copyFields, func(c *copies.Copy) { stored[c.HandleID] = c }, s.copiesByID(), string(datastore), s.db.List(ids))
	found := make([]copies.Copy, len(ids))
	for i, id := range ids {
		if found[i] = (copies.Copy{Datastore: datastore, HandleID: id}); stored[id] != nil {
			found[i] = *stored[id]
		}
	}
	return found, err
}

// Edit changes the copies with some distinct ids, a part of them in each transaction. It creates those that edit makes exist.
func (s *Store) Edit(ctx context.Context, datastore copies.Datastore, ids []string, edit func(*copies.Copy)) error {
	for some := range slices.Chunk(ids, copiesAtOnce) {
		if err := s.locked(ctx, func(ctx context.Context, tx *sqldb.Tx) error { return s.edit(ctx, tx, datastore, some, edit) }); err != nil {
			return err
		}
	}
	return nil
}

func (s *Store) edit(ctx context.Context, tx *sqldb.Tx, datastore copies.Datastore, ids []string, edit func(*copies.Copy)) error {
	if len(ids) == 0 {
		return nil
	}
	stored, err := s.load(ctx, tx, datastore, ids)
	if err != nil {
		return err
	}
	var created, updated [][]any
	for _, before := range stored {
		after := before
		if edit(&after); !before.Exists() && after.Exists() {
			created = append(created, copyRow(&after))
		} else if before.Exists() && after != before {
			updated = append(updated, copyRow(&after))
		}
	}
	if err := tx.Insert(ctx, "config_copies", copyColumns, created); err != nil {
		return err
	}
	var assignments []string
	for i, column := range strings.Split(copyColumns, ", ") {
		assignments = append(assignments, fmt.Sprintf("%s = $%d", column, i+1))
	}
	return tx.ExecEach(ctx, `UPDATE config_copies SET `+strings.Join(assignments[2:], ", ")+` WHERE datastore = $1 AND handle_id = $2`, updated)
}

// Release ends a client's demand for a copy. It stays active until no definition is found to choose it.
func (s *Store) Release(ctx context.Context, handleID string) (exists bool, err error) {
	err = s.locked(ctx, func(ctx context.Context, tx *sqldb.Tx) error {
		if _, err := addToCounter(ctx, tx, definitions, 1); err != nil {
			return err
		}
		return s.edit(ctx, tx, copies.Running, []string{handleID}, func(c *copies.Copy) { exists, c.OnDemand = c.Exists(), false })
	})
	return exists, err
}

// Member is what decides whether an active copy stays so.
type Member struct {
	copies.Device
	OnDemand bool
	// ReadAt is 0 before the first version. Waiting says that a read has been asked for, or has failed.
	ReadAt  copies.Time
	Waiting bool
}

// Members returns the active copies of a datastore.
func (s *Store) Members(ctx context.Context, datastore copies.Datastore) (map[string]Member, error) {
	type row struct {
		id string
		Member
	}
	members := map[string]Member{}
	return members, sqldb.Each(ctx, s.db, func(r *row) []any {
		return []any{&r.id, &r.Registration, &r.Plugin, &r.ModuleSet, &r.OnDemand, (*int64)(&r.ReadAt), &r.Waiting}
	}, func(r *row) { members[r.id] = r.Member }, `
		SELECT handle_id, registration, plugin, device_set, on_demand, read_at, marks > marks_read FROM config_copies WHERE datastore = $1 AND retired_at = 0`, string(datastore))
}

// Queue is the copies of one plugin that have one priority.
type Queue struct {
	Priority copies.Priority
	Plugin   string
}

// DueQueues lists those with a copy that is due. Its cost follows the number of queues.
func (s *Store) DueQueues(ctx context.Context, now copies.Time) (queues []Queue, err error) {
	names, err := sqldb.Column[string](ctx, s.db, sqldb.DistinctQuery("config_copies", queueOf, "retired_at = 0")+`
		AND (SELECT due_at FROM config_copies WHERE retired_at = 0 AND `+queueOf+` = value ORDER BY due_at LIMIT 1) <= $1`, int64(now))
	for _, name := range names {
		priority, plugin, _ := strings.Cut(name, " ")
		queues = append(queues, Queue{copies.Priority(priority), plugin})
	}
	return queues, err
}

// Due returns the copies of a queue that have waited longest.
func (s *Store) Due(ctx context.Context, q Queue, now copies.Time, limit int) ([]copies.Copy, error) {
	return sqldb.Select(ctx, s.db, copyFields, `SELECT `+copyColumns+` FROM config_copies WHERE retired_at = 0 AND `+queueOf+` = $1 AND due_at <= $2 ORDER BY due_at LIMIT $3`,
		string(q.Priority)+" "+q.Plugin, int64(now), limit)
}

// Reschedule spreads the reads that were set by a longer interval over the present one.
func (s *Store) Reschedule(ctx context.Context, now copies.Time) error {
	return s.locked(ctx, func(ctx context.Context, tx *sqldb.Tx) error {
		_, err := tx.Exec(ctx, `UPDATE config_copies SET due_at = $1 + due_at % $2 WHERE retired_at = 0 AND due_at > $3`,
			int64(now), s.Schedule.Interval.Milliseconds(), int64(s.Schedule.Horizon(now)))
		return err
	})
}

// Census counts the active copies of a datastore.
type Census struct {
	Datastore            copies.Datastore
	Total, Failed, Stale int
	// OldestDue is when the copy that has waited longest became due, or will.
	OldestDue copies.Time
}

// Count takes a Census of each datastore that has copies. A copy that failed does not count as stale.
func (s *Store) Count(ctx context.Context) ([]Census, error) {
	return sqldb.Select(ctx, s.db, func(c *Census) []any {
		return []any{(*string)(&c.Datastore), &c.Total, &c.Failed, &c.Stale, (*int64)(&c.OldestDue)}
	}, `
		SELECT datastore, COUNT(*), COUNT(*) FILTER (WHERE failures > 0), COUNT(*) FILTER (WHERE failures = 0 AND marks > marks_read AND changed_at >= read_at), MIN(due_at)
		FROM config_copies WHERE retired_at = 0 GROUP BY datastore`)
}
