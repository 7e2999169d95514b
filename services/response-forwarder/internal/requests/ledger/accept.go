package ledger

import (
	"context"
	"errors"
	"slices"
	"time"

	"example.com/ncmp/pkg/sqldb"
	ncmpv1 "example.com/ncmp/proto/ncmp/v1"
	"example.com/ncmp/services/response-forwarder/internal/requests/request"
)

// The reasons for which an entry is refused.
var (
	ErrKeyReused   = errors.New("the idempotency key belongs to another request")
	ErrStorageFull = errors.New("the storage is full")
	ErrTooManyOpen = errors.New("too many targets are open")
)

// Accept records, in one transaction, the entries for which storage is free and that admit lets
// in. A request that is recorded already needs neither.
func (l *Ledger) Accept(ctx context.Context, entries []*Entry, admit func(*request.Request) bool) error {
	err := l.accept(ctx, entries, admit)
	if !errors.Is(err, sqldb.ErrRejected) {
		return err
	}
	// Another transaction has recorded an id or a key meanwhile, or one entry is at fault.
	for _, entry := range entries {
		admitted := entry.RecordedAs != ""
		if err := l.accept(ctx, []*Entry{entry}, func(r *request.Request) bool { return admitted || admit(r) }); err != nil {
			entry.RecordedAs, entry.Refusal = "", err
		}
	}
	return nil
}

func (l *Ledger) accept(ctx context.Context, entries []*Entry, admit func(*request.Request) bool) error {
	var admitted []*Entry
	err := l.db.Tx(ctx, func(ctx context.Context, tx *sqldb.Tx) (err error) {
		if admitted, err = l.choose(ctx, tx, entries, admit); err != nil {
			return err
		}
		return insert(ctx, tx, admitted)
	})
	if err != nil {
		return err
	}
	for _, entry := range admitted {
		entry.Fresh = true
		l.plans.put(entry.Request)
	}
	return nil
}

func (l *Ledger) choose(ctx context.Context, tx *sqldb.Tx, entries []*Entry, admit func(*request.Request) bool) (admitted []*Entry, err error) {
	known, err := recordedOf(ctx, tx, entries)
	if err != nil {
		return nil, err
	}
	var storage *storage
	if slices.ContainsFunc(entries, func(e *Entry) bool { return e.StoredBytes() > 0 }) {
		if storage, err = l.storageForRequests(ctx, tx); err != nil {
			return nil, err
		}
	}
	for _, entry := range entries {
		entry.RecordedAs, entry.Refusal = known.find(entry.Request.ID, entry.idempotency)
		if entry.RecordedAs != "" || entry.Refusal != nil {
			continue
		}
		var free int64
		if entry.StoredBytes() > 0 {
			if free, err = storage.freeFor(ctx, entry.Request.Owner, entry.StoredBytes()); err != nil {
				return nil, err
			}
		}
		switch {
		case free < entry.StoredBytes():
			entry.Refusal = ErrStorageFull
		case !admit(entry.Request):
			entry.Refusal = ErrTooManyOpen
		default:
			entry.RecordedAs, admitted = entry.Request.ID, append(admitted, entry)
			known = append(known, record{entry.Request.ID, entry.idempotency.GetKey(), entry.idempotency.GetFingerprint()})
			if storage != nil {
				storage.total += free
			}
		}
	}
	return admitted, nil
}

type record struct {
	id, key, fingerprint string
}

type records []record

func (known records) find(id string, idempotency *ncmpv1.Idempotency) (recordedAs string, refusal error) {
	for _, r := range known {
		switch {
		case r.id == id:
			return id, nil
		case idempotency == nil || r.key != idempotency.GetKey():
		case r.fingerprint == idempotency.GetFingerprint():
			return r.id, nil
		default:
			return "", ErrKeyReused
		}
	}
	return "", nil
}

func selectRecords(ctx context.Context, q sqldb.Querier, condition string, args ...any) (records, error) {
	return sqldb.Select(ctx, q, func(r *record) []any { return []any{&r.id, &r.key, &r.fingerprint} },
		`SELECT id, COALESCE(idempotency_key, ''), COALESCE(fingerprint, '') FROM requests WHERE `+condition, args...)
}

func recordedOf(ctx context.Context, tx *sqldb.Tx, entries []*Entry) (records, error) {
	var ids, keys []string
	for _, entry := range entries {
		ids = append(ids, entry.Request.ID)
		if entry.idempotency != nil {
			keys = append(keys, entry.idempotency.GetKey())
		}
	}
	var byKey records
	if len(keys) > 0 {
		var err error
		byKey, err = selectRecords(ctx, tx, `idempotency_key IS NOT NULL AND `+tx.In("idempotency_key", 1), tx.List(keys))
		if err != nil {
			return nil, err
		}
	}
	byID, err := selectRecords(ctx, tx, tx.Keys("id", 1), tx.List(ids))
	return append(byID, byKey...), err
}

// Find returns the id of the request that was accepted under a key, or "", or ErrKeyReused.
func (l *Ledger) Find(ctx context.Context, idempotency *ncmpv1.Idempotency) (string, error) {
	known, err := selectRecords(ctx, l.db, `idempotency_key = $1`, idempotency.GetKey())
	if err != nil {
		return "", err
	}
	return known.find("", idempotency)
}

func insert(ctx context.Context, tx *sqldb.Tx, entries []*Entry) error {
	var requests, plans, chunks, inputs, handles, bodies [][]any
	var bytes int64
	for _, entry := range entries {
		requests, plans = append(requests, entry.row), append(plans, entry.plan)
		chunks, inputs, handles = append(chunks, entry.chunks...), append(inputs, entry.inputs...), append(handles, entry.handles...)
		bodies, bytes = append(bodies, entry.bodies...), bytes+entry.StoredBytes()
	}
	for _, table := range []struct {
		name, columns string
		rows          [][]any
	}{
		{"requests", requestColumns, requests},
		{"request_plans", planColumns, plans},
		{"chunks", chunkColumns, chunks},
		{"chunk_inputs", "chunk_id, input", inputs},
		{"request_handles", "request_id, piece, handles", handles},
		{"write_bodies", "request_id, operation, body", bodies},
	} {
		if err := tx.Insert(ctx, table.name, table.columns, table.rows); err != nil {
			return err
		}
	}
	if err := enqueueWrites(ctx, tx, entries); err != nil {
		return err
	}
	return addStoredBytes(ctx, tx, bytes)
}

// OpenTargets counts the targets that have no result yet. Those accepted from a time on count as having overtaken.
func (l *Ledger) OpenTargets(ctx context.Context, overtakingFrom time.Time) (request.OpenCount, error) {
	type row struct {
		owner          string
		open, overtook int
	}
	count := request.OpenCount{ByClient: map[string]int{}}
	err := sqldb.Each(ctx, l.db, func(r *row) []any { return []any{&r.owner, &r.open, &r.overtook} }, func(r *row) {
		count.Total, count.Overtook, count.ByClient[r.owner] = count.Total+r.open, count.Overtook+r.overtook, r.open
	}, `
		SELECT owner, SUM(total - succeeded - failed), COALESCE(SUM(total - succeeded - failed) FILTER (WHERE accepted_at >= $1), 0)
		FROM requests WHERE finished_at IS NULL GROUP BY owner`, overtakingFrom.UnixMilli())
	return count, err
}
