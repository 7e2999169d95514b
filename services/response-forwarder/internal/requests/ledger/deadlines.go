package ledger

import (
	"context"
	"time"

	"example.com/ncmp/pkg/events"
	"example.com/ncmp/pkg/sqldb"
)

// ExpireQueued closes chunks whose request ran out of time before they were sent.
func (l *Ledger) ExpireQueued(ctx context.Context, now time.Time) error {
	return l.closeDue(ctx, stateQueued, now, events.Expired)
}

// TimeOut closes chunks whose results were due by a time that settling has passed.
func (l *Ledger) TimeOut(ctx context.Context, settledUpTo time.Time) error {
	return l.closeDue(ctx, stateAwaiting, settledUpTo, events.NotResponding)
}

// closeDue keeps the verdict of a chunk that has one, in case its record was lost.
func (l *Ledger) closeDue(ctx context.Context, state string, by time.Time, verdict events.Code) error {
	return l.db.Tx(ctx, func(ctx context.Context, tx *sqldb.Tx) error {
		_, err := tx.Exec(ctx, `
			WITH due AS MATERIALIZED (
				SELECT id FROM chunks WHERE state = $1 AND due_at <= $2 ORDER BY due_at LIMIT $3`+tx.SkipLocked()+`)
			UPDATE chunks SET state = 'closing', turn = NULL, verdict = COALESCE(NULLIF(verdict, ''), $4)
			WHERE id IN (SELECT id FROM due)`, state, by.UnixMilli(), sweepLimit, string(verdict))
		return err
	})
}

// Due says what has run out of time.
type Due struct {
	// Chunks in these states.
	Queued, Calling, Awaiting, Closing bool
	// Requests is those whose unsent targets must be ended, and Writes those whose replica has gone.
	Requests, Writes bool
}

// Due is one cheap read, so that an idle sweep needs no transaction.
func (l *Ledger) Due(ctx context.Context, now time.Time) (Due, error) {
	due, err := sqldb.Select(ctx, l.db, func(d *Due) []any {
		return []any{&d.Queued, &d.Calling, &d.Awaiting, &d.Closing, &d.Requests, &d.Writes}
	}, `
		SELECT EXISTS (SELECT 1 FROM chunks WHERE state = 'queued' AND due_at <= $1),
		       EXISTS (SELECT 1 FROM chunks WHERE state = 'calling' AND due_at <= $1),
		       EXISTS (SELECT 1 FROM chunks WHERE state = 'awaiting' AND due_at <= $1),
		       EXISTS (SELECT 1 FROM chunks WHERE state = 'closing' AND due_at <= $1),
		       EXISTS (SELECT 1 FROM requests WHERE close_at <= $1),
		       EXISTS (SELECT 1 FROM writes WHERE state = 'sent' AND due_at <= $1)`, now.UnixMilli())
	if err != nil {
		return Due{}, err
	}
	return due[0], nil
}

// Mark notes that a partition of the result topic is settled up to a time.
func (l *Ledger) Mark(ctx context.Context, partition int32, at time.Time) error {
	return l.db.Tx(ctx, func(ctx context.Context, tx *sqldb.Tx) error {
		_, err := tx.Exec(ctx, `
			INSERT INTO result_marks (topic_partition, marked_at) VALUES ($1, $2)
			ON CONFLICT (topic_partition) DO UPDATE SET marked_at = excluded.marked_at`, partition, at.UnixMilli())
		return err
	})
}

// SettledUpTo returns the time up to which all partitions are settled.
func (l *Ledger) SettledUpTo(ctx context.Context, partitions int) (time.Time, error) {
	marks, err := sqldb.Column[int64](ctx, l.db, `SELECT marked_at FROM result_marks WHERE topic_partition < $1 ORDER BY marked_at`, partitions)
	if err != nil || len(marks) < max(1, partitions) {
		return time.Time{}, err
	}
	return time.UnixMilli(marks[0]), nil
}
