package ledger

import (
	"context"
	"database/sql"
	"errors"
	"fmt"
	"time"

	"google.golang.org/protobuf/proto"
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
	total, succeeded, failed, cancelled, unknown, undeliverable, deleted_at, (SELECT summary FROM request_plans WHERE request_id = requests.id)`

func selectStatuses(ctx context.Context, q sqldb.Querier, query string, args ...any) ([]*ncmpv1.RequestStatus, error) {
	return sqldb.Select(ctx, q, func(status **ncmpv1.RequestStatus) []any {
		c := new(ncmpv1.Counts)
		s := &ncmpv1.RequestStatus{Counts: c}
		*status = s
		return []any{
			&s.RequestId, &s.State, &s.Owner, &s.Topic, &s.CorrelationId, &s.Keep, &s.CancelledBy,
			millis{&s.Accepted}, millis{&s.Deadline}, millis{&s.Cancelled}, millis{&s.Finished},
			&c.Total, &c.Succeeded, &c.Failed, &c.Cancelled, &c.Unknown, &c.Undeliverable, millis{&s.Deleted}, summary{s},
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

// summary scans one into a status. It is NULL for a request that version 0.1.0 has recorded.
type summary struct {
	into *ncmpv1.RequestStatus
}

func (s summary) Scan(value any) error {
	encoded, _ := value.([]byte)
	return proto.UnmarshalOptions{Merge: true}.Unmarshal(encoded, s.into)
}

// Status says how far a request has come.
func (l *Ledger) Status(ctx context.Context, id string) (*ncmpv1.RequestStatus, error) {
	found, err := selectStatuses(ctx, l.db, `SELECT `+statusColumns+` FROM requests WHERE id = $1 AND NOT hidden`, id)
	if err != nil {
		return nil, err
	}
	if len(found) == 0 {
		return nil, ErrNotFound
	}
	return found[0], nil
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
