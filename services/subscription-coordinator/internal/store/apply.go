package store

import (
	"context"
	"encoding/json"
	"slices"
	"strings"
	"time"

	"github.com/google/uuid"
	"google.golang.org/protobuf/proto"

	"example.com/ncmp/pkg/sqldb"
	"example.com/ncmp/services/subscription-coordinator/internal/subscription"
)

type counters struct {
	subscriptions, outbox    int64
	epoch                    string
	routeVersion, routeFloor int64
}

func readCounters(ctx context.Context, q sqldb.Querier) (counters, error) {
	rows, err := sqldb.Select(ctx, q, func(c *counters) []any {
		return []any{&c.subscriptions, &c.outbox, &c.epoch, &c.routeVersion, &c.routeFloor}
	},
		`SELECT subscriptions, outbox, route_epoch, route_version, route_floor FROM subscription_counters WHERE id = 1`)
	if err != nil {
		return counters{}, err
	}
	return rows[0], nil
}

// A writer stores one step. After its first error it does nothing.
type writer struct {
	ctx context.Context
	tx  *sqldb.Tx
	err error
	counters
}

func apply(ctx context.Context, tx *sqldb.Tx, step Step) error {
	w := &writer{ctx: ctx, tx: tx}
	w.counters, w.err = readCounters(ctx, tx)
	before := w.counters
	w.saveSubscriptions(step.Effects)
	w.saveHandles(step.Effects)
	w.saveUnits(step.Units)
	w.saveChanges(step.Effects)
	w.saveRoutes(step.Rerouted)
	w.saveMessages(step.Messages)
	if w.counters != before {
		if w.epoch == "" {
			w.epoch = uuid.NewString()
		}
		w.each(`UPDATE subscription_counters SET subscriptions = $1, outbox = $2, route_epoch = $3, route_version = $4 WHERE id = 1`,
			[][]any{{w.subscriptions, w.outbox, w.epoch, w.routeVersion}})
	}
	return w.err
}

func (w *writer) each(query string, rows [][]any) {
	if w.err == nil {
		w.err = w.tx.ExecEach(w.ctx, query, rows)
	}
}

func (w *writer) insert(table, columns string, rows [][]any) {
	if w.err == nil {
		w.err = w.tx.Insert(w.ctx, table, columns, rows)
	}
}

// remove deletes the rows whose column is among values.
func (w *writer) remove(table, column string, values []string) {
	if len(values) > 0 {
		w.each(`DELETE FROM `+table+` WHERE `+w.tx.In(column, 1), [][]any{{w.tx.List(values)}})
	}
}

func (w *writer) encoded(data []byte, err error) []byte {
	if w.err == nil {
		w.err = err
	}
	return data
}

func rowsOf[T any](values []T, row func(T) []any) [][]any {
	rows := make([][]any, len(values))
	for i, value := range values {
		rows[i] = row(value)
	}
	return rows
}

func millisOrNull(t time.Time) any {
	if t.IsZero() {
		return nil
	}
	return t.UnixMilli()
}

func (w *writer) saveSubscriptions(e subscription.Effects) {
	w.each(`
		INSERT INTO subscriptions AS saved (id, owner, deadline, summary, body, queried, idle_timeout, idle_at) VALUES ($1, $2, $3, $4, $5, $6, $7, $8)
		ON CONFLICT (id) DO UPDATE SET owner = excluded.owner, deadline = excluded.deadline, summary = excluded.summary, body = excluded.body,
			queried = excluded.queried, idle_timeout = excluded.idle_timeout,
			idle_at = CASE WHEN saved.idle_at > excluded.idle_at THEN saved.idle_at ELSE excluded.idle_at END`,
		rowsOf(e.Saved, func(s *subscription.Subscription) []any {
			var idle time.Time
			if s.IdleTimeout > 0 && !s.Deleting {
				idle = s.Started.Add(s.IdleTimeout)
			}
			return []any{
				s.ID, s.Owner, millisOrNull(s.Deadline), w.encoded(proto.Marshal(s.Summary())), w.encoded(json.Marshal(s)),
				s.Queries != nil && !s.Deleting, s.IdleTimeout.Milliseconds(), millisOrNull(idle),
			}
		}))
	w.remove("subscriptions", "id", e.Removed)
	w.remove("subscription_waits", "subscription_id", e.Removed)
	w.subscriptions += int64(e.Growth)
}

func (w *writer) saveHandles(e subscription.Effects) {
	w.each(`INSERT INTO subscription_handles (id, body) VALUES ($1, $2) ON CONFLICT (id) DO UPDATE SET body = excluded.body`,
		rowsOf(e.Handles, func(h subscription.Handle) []any { return []any{h.ID, w.encoded(json.Marshal(h))} }))
	link := func(l subscription.Link) []any { return []any{l.Handle, l.Subscription} }
	w.insert("subscription_links", "handle_id, subscription_id", rowsOf(e.Joined, link))
	w.each(`DELETE FROM subscription_links WHERE handle_id = $1 AND subscription_id = $2`, rowsOf(e.Left, link))

	var unlinked []string
	for _, l := range e.Left {
		unlinked = append(unlinked, l.Handle)
	}
	for _, h := range e.Handles {
		unlinked = append(unlinked, h.ID)
	}
	if len(unlinked) > 0 {
		// A LIMIT keeps PostgreSQL to one probe per handle, where it might otherwise join all links.
		w.each(`
			DELETE FROM subscription_handles WHERE `+w.tx.In("id", 1)+`
			AND (SELECT 1 FROM subscription_links WHERE handle_id = subscription_handles.id LIMIT 1) IS NULL`, [][]any{{w.tx.List(unlinked)}})
	}
}

// saveUnits updates all units that end up alike in one statement. Those of a request mostly do.
func (w *writer) saveUnits(units []subscription.UnitEffect) {
	var none subscription.Holding
	var added [][]any
	alike, keys := map[subscription.Holding][]string{}, unitKeys{}
	for _, u := range units {
		if h := u.After; u.Before == none {
			added = append(added, []any{keys.of(u.Unit), h.Subscribers, int(h.Held), h.Change, h.Parked})
		} else {
			alike[h] = append(alike[h], keys.of(u.Unit))
		}
	}
	slices.SortFunc(added, func(a, b []any) int { return strings.Compare(a[0].(string), b[0].(string)) }) // so that the index is written in order
	w.insert("subscription_units", "id, subscribers, held, change_id, parked", added)
	w.remove("subscription_units", "id", alike[none])
	delete(alike, none)
	var updates [][]any
	for h, ids := range alike {
		updates = append(updates, []any{h.Subscribers, int(h.Held), h.Change, h.Parked, w.tx.List(ids)})
	}
	w.each(`UPDATE subscription_units SET subscribers = $1, held = $2, change_id = $3, parked = $4 WHERE `+w.tx.In("id", 5), updates)
}

func (w *writer) saveChanges(e subscription.Effects) {
	w.each(`
		INSERT INTO subscription_changes (id, correlation, due_at, body) VALUES ($1, $2, $3, $4)
		ON CONFLICT (id) DO UPDATE SET due_at = excluded.due_at, body = excluded.body`,
		rowsOf(e.Changes, func(c *subscription.Change) []any {
			return []any{c.ID, correlationKey(c.Correlation(), c.Delete), c.Due.UnixMilli(), w.encoded(json.Marshal(c))}
		}))
	w.each(`INSERT INTO subscription_waits (change_id, subscription_id) VALUES ($1, $2) ON CONFLICT DO NOTHING`,
		rowsOf(e.Waits, func(wait subscription.Wait) []any { return []any{wait.Change, wait.Subscription} }))
	w.remove("subscription_changes", "id", e.Ended)
	w.remove("subscription_waits", "change_id", e.Ended)

	// An attempt that has not left yet is out of date now.
	outdated := slices.Clone(e.Ended)
	for _, c := range e.Changes {
		outdated = append(outdated, c.ID)
	}
	w.remove("subscription_outbox", "change_id", outdated)
}
