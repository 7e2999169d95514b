// Package store keeps subscriptions, their timers and all that is in flight in SQL, for any number of replicas.
package store

import (
	"context"
	"embed"
	"fmt"
	"time"

	"google.golang.org/protobuf/proto"

	"example.com/ncmp/pkg/kafka"
	"example.com/ncmp/pkg/sqldb"
	ncmpv1 "example.com/ncmp/proto/ncmp/v1"
	"example.com/ncmp/services/subscription-coordinator/internal/subscription"
)

// Migrations create the tables.
//
//go:embed migrations
var Migrations embed.FS

// pageBytes is about how much is read at once from a table whose rows vary in size.
const pageBytes = 4 << 20

// Store is safe for concurrent use.
type Store struct {
	db *sqldb.DB
	// origin is set by Handling.
	origin *kafka.Record
}

// New returns a Store.
func New(db *sqldb.DB) *Store {
	return &Store{db: db}
}

// Step is what a decision comes to: its effects, and their records.
type Step struct {
	subscription.Effects
	Messages []Message
}

// Update runs one decision at a time across replicas, so each sees what the last one left, and stores its step.
func (s *Store) Update(ctx context.Context, decide func(subscription.Source) (Step, error)) error {
	return s.write(ctx, func(ctx context.Context, tx *sqldb.Tx) error {
		if err := s.pass(ctx, tx); err != nil {
			return err
		}
		step, err := decide(source{ctx, tx, tx.Dialect})
		if err != nil {
			return err
		}
		return apply(ctx, tx, step)
	})
}

func (s *Store) write(ctx context.Context, change func(context.Context, *sqldb.Tx) error) error {
	return s.db.Tx(ctx, func(ctx context.Context, tx *sqldb.Tx) error {
		if err := tx.Lock(ctx, "subscriptions"); err != nil {
			return err
		}
		return change(ctx, tx)
	})
}

// Read returns the stored state outside any transaction. A Draft over it shows what a step would do.
func (s *Store) Read(ctx context.Context) subscription.Source {
	return source{ctx, s.db, s.db.Dialect}
}

// Summaries returns up to limit subscriptions whose ids follow after. An empty owner stands for all.
func (s *Store) Summaries(ctx context.Context, owner, handleID, after string, limit int) ([]*ncmpv1.Subscription, error) {
	condition, args := `id > $1`, []any{after, limit}
	if owner != "" {
		condition, args = condition+` AND owner <> '' AND owner = $3`, append(args, owner)
	}
	if handleID != "" {
		args = append(args, handleID)
		condition += fmt.Sprintf(` AND id IN (SELECT subscription_id FROM subscription_links WHERE handle_id = $%d)`, len(args))
	}
	rows, err := sqldb.Column[[]byte](ctx, s.db, `SELECT summary FROM subscriptions WHERE `+condition+` ORDER BY id LIMIT $2`, args...)
	if err != nil {
		return nil, err
	}
	summaries := make([]*ncmpv1.Subscription, len(rows))
	for i, row := range rows {
		summaries[i] = &ncmpv1.Subscription{}
		if err := proto.Unmarshal(row, summaries[i]); err != nil {
			return nil, err
		}
	}
	return summaries, nil
}

// Handles returns up to limit of the handles that are subscribed to, with ids that follow after.
func (s *Store) Handles(ctx context.Context, after string, limit int) ([]subscription.Handle, error) {
	return bodies[subscription.Handle](ctx, s.db, `SELECT body FROM subscription_handles WHERE id > $1 ORDER BY id LIMIT $2`, after, limit)
}

// Queried returns the ids of the subscriptions that follow a query, each with a number that changes when its targets do.
func (s *Store) Queried(ctx context.Context) (map[string]int64, error) {
	return s.numbers(ctx, `SELECT id, route_version FROM subscriptions WHERE queried`)
}

// CountLinks says how many of some handles each of some subscriptions wants something of.
func (s *Store) CountLinks(ctx context.Context, handles, subscriptions []string) (map[string]int64, error) {
	return s.numbers(ctx, `
		SELECT subscription_id, COUNT(*) FROM subscription_links WHERE `+s.db.In("handle_id", 1)+` AND `+s.db.In("subscription_id", 2)+` GROUP BY subscription_id`,
		s.db.List(handles), s.db.List(subscriptions))
}

func (s *Store) numbers(ctx context.Context, query string, args ...any) (map[string]int64, error) {
	type row struct {
		id     string
		number int64
	}
	found := map[string]int64{}
	return found, sqldb.Each(ctx, s.db, func(r *row) []any { return []any{&r.id, &r.number} }, func(r *row) { found[r.id] = r.number }, query, args...)
}

// Timers are the ids of subscriptions past their deadline, and of changes to send again.
type Timers struct {
	Deadlines, Resends []string
}

// Empty tells whether nothing is due.
func (t Timers) Empty() bool {
	return len(t.Deadlines)+len(t.Resends) == 0
}

// Due returns the earliest few timers that had run out at a time.
func (s *Store) Due(ctx context.Context, at time.Time) (due Timers, err error) {
	// A stored time is cut to the millisecond, so only the ones before this are surely past.
	due.Deadlines, err = sqldb.Column[string](ctx, s.db, `SELECT id FROM subscriptions WHERE deadline < $1 ORDER BY deadline LIMIT 20`, at.UnixMilli())
	if err != nil {
		return due, err
	}
	due.Resends, err = sqldb.Column[string](ctx, s.db, `SELECT id FROM subscription_changes WHERE due_at < $1 ORDER BY due_at LIMIT 10`, at.UnixMilli())
	return due, err
}
