package ledger

import (
	"context"
	"errors"
	"slices"

	"example.com/ncmp/pkg/sqldb"
	ncmpv1 "example.com/ncmp/proto/ncmp/v1"
)

// The reasons for which an entry is refused.
var (
	ErrKeyReused   = errors.New("the idempotency key belongs to another request")
	ErrStorageFull = errors.New("the storage is full")
	ErrTooManyOpen = errors.New("too many targets are open")
)

// Accept records entries in one transaction, as far as room for targets lasts,
// and returns the room that is left. A request that is recorded already needs none.
func (l *Ledger) Accept(ctx context.Context, entries []*Entry, room int) (left int, err error) {
	var admitted []*Entry
	err = l.db.Tx(ctx, func(ctx context.Context, tx *sqldb.Tx) error {
		known, err := recordedOf(ctx, tx, entries)
		if err != nil {
			return err
		}
		var storage int64
		if slices.ContainsFunc(entries, func(e *Entry) bool { return len(e.writes) > 0 }) {
			if storage, err = l.sharedRoom(ctx, tx); err != nil {
				return err
			}
		}
		for _, entry := range entries {
			switch entry.RecordedAs, entry.Refusal = known.find(entry.Request.ID, entry.idempotency); {
			case entry.RecordedAs != "" || entry.Refusal != nil:
			case entry.Request.Expected > room:
				entry.Refusal = ErrTooManyOpen
			case len(entry.writes) > 0 && max(1, entry.BodyBytes) > storage:
				entry.Refusal = ErrStorageFull
			default:
				entry.RecordedAs, room, storage = entry.Request.ID, room-entry.Request.Expected, storage-entry.BodyBytes
				known = append(known, record{entry.Request.ID, entry.idempotency.GetKey(), entry.idempotency.GetFingerprint()})
				admitted = append(admitted, entry)
			}
		}
		return insert(ctx, tx, admitted)
	})
	if err != nil {
		return room, err
	}
	for _, entry := range admitted {
		entry.Fresh = true
		l.plans.put(entry.Request)
	}
	return room, nil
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
		if ids = append(ids, entry.Request.ID); entry.idempotency != nil {
			keys = append(keys, entry.idempotency.GetKey())
		}
	}
	var byKey records
	if len(keys) > 0 {
		err := tx.Lock(ctx, "idempotency keys")
		if err == nil {
			byKey, err = selectRecords(ctx, tx, `idempotency_key IS NOT NULL AND `+tx.In("idempotency_key", 1), tx.List(keys))
		}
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
	var requests, plans, chunks, inputs, bodies [][]any
	var bodyBytes int64
	for _, entry := range entries {
		requests, plans = append(requests, entry.row), append(plans, []any{entry.Request.ID, entry.plan})
		chunks, inputs = append(chunks, entry.chunks...), append(inputs, entry.inputs...)
		bodies, bodyBytes = append(bodies, entry.bodies...), bodyBytes+entry.BodyBytes
	}
	for _, table := range []struct {
		name, columns string
		rows          [][]any
	}{
		{"requests", requestColumns, requests},
		{"request_plans", "request_id, plan", plans},
		{"chunks", chunkColumns, chunks},
		{"chunk_inputs", "chunk_id, input", inputs},
		{"write_bodies", "request_id, operation, body", bodies},
	} {
		if err := tx.Insert(ctx, table.name, table.columns, table.rows); err != nil {
			return err
		}
	}
	if err := enqueueWrites(ctx, tx, entries); err != nil {
		return err
	}
	return addStoredBytes(ctx, tx, bodyBytes)
}

// OpenTargets counts the targets of all requests that have no result yet.
func (l *Ledger) OpenTargets(ctx context.Context) (int, error) {
	sum, err := sqldb.Column[int](ctx, l.db, `SELECT COALESCE(SUM(total - succeeded - failed), 0) FROM requests WHERE finished_at IS NULL`)
	if err != nil {
		return 0, err
	}
	return sum[0], nil
}
