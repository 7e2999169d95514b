package store

import (
	"context"
	"crypto/sha256"
	"encoding/base64"
	"encoding/json"
	"fmt"
	"slices"
	"strconv"

	"example.com/ncmp/pkg/sqldb"
	"example.com/ncmp/services/subscription-coordinator/internal/subscription"
)

// source implements subscription.Source for the length of one call.
type source struct {
	ctx context.Context
	q   sqldb.Querier
	sqldb.Dialect
}

func (s source) Count() (int, error) {
	c, err := readCounters(s.ctx, s.q)
	return int(c.subscriptions), err
}

func (s source) Subscription(id string) (*subscription.Subscription, error) {
	return first(bodies[subscription.Subscription](s.ctx, s.q, `SELECT body FROM subscriptions WHERE id = $1`, id))
}

func (s source) Change(id string) (*subscription.Change, error) {
	return first(bodies[subscription.Change](s.ctx, s.q, `SELECT body FROM subscription_changes WHERE id = $1`, id))
}

func (s source) Correlated(correlation string, deletes bool) ([]string, error) {
	return sqldb.Column[string](s.ctx, s.q, `SELECT id FROM subscription_changes WHERE correlation = $1 LIMIT 2`, correlationKey(correlation, deletes))
}

func (s source) Waiting(change string) ([]string, error) {
	return sqldb.Column[string](s.ctx, s.q, `SELECT subscription_id FROM subscription_waits WHERE change_id = $1 ORDER BY subscription_id`, change)
}

func (s source) Handles(ids []string) ([]subscription.Handle, error) {
	return bodies[subscription.Handle](s.ctx, s.q, `SELECT body FROM subscription_handles WHERE `+s.In("id", 1), s.List(ids))
}

func (s source) Subscribers(handles []string) ([]string, error) {
	return sqldb.Column[string](s.ctx, s.q, `SELECT DISTINCT subscription_id FROM subscription_links WHERE `+s.In("handle_id", 1)+` ORDER BY 1`, s.List(handles))
}

func (s source) Holdings(units []subscription.Unit) ([]subscription.Holding, error) {
	type row struct {
		id string
		subscription.Holding
	}
	keys, places, known := make([]string, len(units)), make(map[string]int, len(units)), unitKeys{}
	for i, u := range units {
		keys[i] = known.of(u)
		places[keys[i]] = i
	}
	slices.Sort(keys) // so that the index is read in order
	rows, err := sqldb.Select(s.ctx, s.q, func(r *row) []any { return []any{&r.id, &r.Subscribers, (*int)(&r.Held), &r.Change, &r.Parked} },
		`SELECT id, subscribers, held, change_id, parked FROM subscription_units WHERE `+s.In("id", 1), s.List(keys))
	holdings := make([]subscription.Holding, len(units))
	for _, r := range rows {
		holdings[places[r.id]] = r.Holding
	}
	return holdings, err
}

// unitKeys makes the ids of units, which are short whatever their paths. The
// handle's half comes first, so that a request touches few pages of the index.
type unitKeys map[subscription.Unit]string

func (known unitKeys) of(u subscription.Unit) string {
	return known.half(subscription.Unit{Form: u.Form, Plugin: u.Plugin, Handle: u.Handle}) + known.half(subscription.Unit{Datastore: u.Datastore, Path: u.Path})
}

func (known unitKeys) half(u subscription.Unit) string {
	key, seen := known[u]
	if !seen {
		key = digest(string(u.Form), u.Plugin, u.Handle, u.Datastore, u.Path)
		known[u] = key
	}
	return key
}

func correlationKey(correlation string, deletes bool) string {
	return digest(correlation, strconv.FormatBool(deletes))
}

// digest is a part of the storage format.
func digest(texts ...string) string {
	var joined []byte
	for _, text := range texts {
		joined = append(append(strconv.AppendInt(joined, int64(len(text)), 10), ':'), text...)
	}
	sum := sha256.Sum256(joined)
	return base64.RawURLEncoding.EncodeToString(sum[:15])
}

func bodies[T any](ctx context.Context, q sqldb.Querier, query string, args ...any) ([]T, error) {
	rows, err := sqldb.Column[[]byte](ctx, q, query, args...)
	if err != nil {
		return nil, err
	}
	values := make([]T, len(rows))
	for i, row := range rows {
		if err := json.Unmarshal(row, &values[i]); err != nil {
			return nil, fmt.Errorf("a stored %T cannot be read: %w", values[i], err)
		}
	}
	return values, nil
}

func first[T any](values []T, err error) (*T, error) {
	if len(values) == 0 {
		return nil, err
	}
	return &values[0], err
}
