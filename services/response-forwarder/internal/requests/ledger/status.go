package ledger

import (
	"context"
	"database/sql"
	"errors"
	"fmt"
	"strings"
	"time"

	"google.golang.org/protobuf/types/known/timestamppb"

	"example.com/ncmp/pkg/sqldb"
	ncmpv1 "example.com/ncmp/proto/ncmp/v1"
	"example.com/ncmp/services/response-forwarder/internal/requests/request"
)

// ErrNotFound means that the ledger never held it, or has purged it.
var ErrNotFound = errors.New("not in the ledger")

// wasCancelled leaves out a request whose last allowed failure found nothing left to cancel.
const wasCancelled = `(cancelled_at IS NOT NULL AND (cancelled_by = 'client' OR cancelled > 0))`

const statusColumns = `id, CASE WHEN finished_at IS NULL THEN 'running' WHEN ` + wasCancelled + ` THEN 'cancelled' ELSE 'completed' END,
	owner, topic, correlation_id, keep, cancelled_by, accepted_at, deadline, cancelled_at, finished_at,
	total, succeeded, failed, cancelled, unknown, undeliverable`

func selectStatuses(ctx context.Context, q sqldb.Querier, query string, args ...any) ([]*ncmpv1.RequestStatus, error) {
	return sqldb.Select(ctx, q, func(status **ncmpv1.RequestStatus) []any {
		c := new(ncmpv1.Counts)
		s := &ncmpv1.RequestStatus{Counts: c}
		*status = s
		return []any{
			&s.RequestId, &s.State, &s.Owner, &s.Topic, &s.CorrelationId, &s.Keep, &s.CancelledBy,
			millis{&s.Accepted}, millis{&s.Deadline}, millis{&s.Cancelled}, millis{&s.Finished},
			&c.Total, &c.Succeeded, &c.Failed, &c.Cancelled, &c.Unknown, &c.Undeliverable,
		}
	}, query, args...)
}

// millis scans a stored time, which may be NULL.
type millis struct {
	into **timestamppb.Timestamp
}

func (m millis) Scan(value any) error {
	var stored sql.NullInt64
	err := stored.Scan(value)
	if stored.Valid {
		*m.into = timestamppb.New(time.UnixMilli(stored.Int64))
	}
	return err
}

// Status says how far a request has come.
func (l *Ledger) Status(ctx context.Context, id string) (*ncmpv1.RequestStatus, error) {
	found, err := selectStatuses(ctx, l.db, `SELECT `+statusColumns+` FROM requests WHERE id = $1`, id)
	if err != nil {
		return nil, err
	}
	if len(found) == 0 {
		return nil, ErrNotFound
	}
	return found[0], nil
}

// Place is a request's place in the list.
type Place struct {
	Accepted  time.Time
	RequestID string
}

// List returns the requests that pass a filter, newest first, from after a place if one is given.
// An empty owner stands for all.
func (l *Ledger) List(ctx context.Context, owner string, filter *ncmpv1.ListRequestsRequest, after *Place, limit int) ([]*ncmpv1.RequestStatus, error) {
	conditions, args := []string{"TRUE"}, []any{limit}
	where := func(condition string, values ...any) {
		for _, value := range values {
			args = append(args, value)
			condition = strings.Replace(condition, "?", fmt.Sprintf("$%d", len(args)), 1)
		}
		conditions = append(conditions, condition)
	}
	switch filter.GetState() {
	case "running":
		where(`finished_at IS NULL`)
	case "completed":
		where(`open_chunks = 0 AND NOT ` + wasCancelled)
	case "cancelled":
		where(`open_chunks = 0 AND ` + wasCancelled)
	}
	if owner != "" {
		where(`owner <> '' AND owner = ?`, owner)
	}
	if filter.GetTopic() != "" {
		where(`topic = ?`, filter.GetTopic())
	}
	if filter.GetCorrelationId() != "" {
		where(`correlation_id <> '' AND correlation_id = ?`, filter.GetCorrelationId())
	}
	if filter.GetSince() != nil {
		where(`accepted_at >= ?`, filter.GetSince().AsTime().UnixMilli())
	}
	if filter.GetUntil() != nil {
		where(`accepted_at < ?`, filter.GetUntil().AsTime().UnixMilli())
	}
	if after != nil {
		where(`(accepted_at, id) < (?, ?)`, after.Accepted.UnixMilli(), after.RequestID)
	}
	return selectStatuses(ctx, l.db, `SELECT `+statusColumns+` FROM requests WHERE `+strings.Join(conditions, " AND ")+`
		ORDER BY accepted_at DESC, id DESC LIMIT $1`, args...)
}

// Outcomes returns those of a few chunks, from the one with a number on, joined.
func (l *Ledger) Outcomes(ctx context.Context, r *request.Request, number int) (request.Outcomes, error) {
	const chunks = 20
	var ids []string
	for n := number; n < min(number+chunks, len(r.ChunkStarts)); n++ {
		ids = append(ids, request.ChunkID(r.ID, n))
	}
	stored, err := sqldb.Column[[]byte](ctx, l.db, `SELECT outcomes FROM chunks WHERE `+l.db.In("id", 1)+` ORDER BY number`, l.db.List(ids))
	if err != nil {
		return nil, err
	}
	if len(stored) < len(ids) {
		return nil, ErrNotFound
	}
	var joined request.Outcomes
	for i, encoded := range stored {
		first, end := r.ChunkRange(number + i)
		outcomes, err := request.DecodeOutcomes(encoded, end-first)
		if err != nil {
			return nil, fmt.Errorf("reading chunk %s: %w", ids[i], err)
		}
		joined = append(joined, outcomes...)
	}
	return joined, nil
}

// TakeCompletions returns requests whose completion event is due. They come up
// again at the end of the lease, unless they are Announced by then.
func (l *Ledger) TakeCompletions(ctx context.Context, lease Lease) (due []*ncmpv1.RequestStatus, err error) {
	const query = `SELECT id FROM requests WHERE announce_at <= $1 ORDER BY announce_at LIMIT $2`
	if first, err := sqldb.Column[string](ctx, l.db, query, lease.Now.UnixMilli(), 1); err != nil || len(first) == 0 {
		return nil, err
	}
	err = l.db.Tx(ctx, func(ctx context.Context, tx *sqldb.Tx) (err error) {
		due, err = selectStatuses(ctx, tx, `
			WITH due AS MATERIALIZED (`+query+tx.SkipLocked()+`)
			UPDATE requests SET announce_at = $3 WHERE id IN (SELECT id FROM due) RETURNING `+statusColumns,
			lease.Now.UnixMilli(), sweepLimit, lease.Until.UnixMilli())
		return err
	})
	return due, err
}

// Announced notes that completion events have been sent.
func (l *Ledger) Announced(ctx context.Context, requests []*ncmpv1.RequestStatus) error {
	var rows [][]any
	for _, id := range idsOf(requests, (*ncmpv1.RequestStatus).GetRequestId) {
		rows = append(rows, []any{id})
	}
	return l.db.Tx(ctx, func(ctx context.Context, tx *sqldb.Tx) error {
		return tx.ExecEach(ctx, `UPDATE requests SET announce_at = NULL WHERE id = $1`, rows)
	})
}
