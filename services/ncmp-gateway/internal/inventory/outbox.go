package inventory

import (
	"bytes"
	"cmp"
	"context"
	"encoding/json"
	"fmt"
	"strconv"
	"time"

	"github.com/google/uuid"

	"example.com/ncmp/internal/outbox"
	"example.com/ncmp/pkg/sqldb"
)

const (
	// rowBytes is where a row of the outbox ends. A row per event would cost more than the handle's own.
	rowBytes = 128 << 10
	// batchBytes is about how much of the outbox is in memory at once.
	batchBytes = 512 << 10
)

func (c *change) storeEvents(ctx context.Context, tx *sqldb.Tx, at *head) error {
	var lines bytes.Buffer
	encoder := json.NewEncoder(&lines)
	for stream, events := range c.events {
		for i := range events {
			if err := encoder.Encode(&events[i]); err != nil {
				return err
			}
			if lines.Len() < rowBytes && i < len(events)-1 {
				continue
			}
			at.lastOutboxRow++
			if _, err := tx.Exec(ctx, `INSERT INTO inventory_outbox (stream, parcel, seed, created_at, bytes, events) VALUES ($1, $2, $3, $4, $5, $6)`,
				string(stream), at.lastOutboxRow, uuid.NewString(), c.now.UnixMilli(), lines.Len(), lines.Bytes()); err != nil {
				return err
			}
			lines.Reset()
		}
	}
	return nil
}

// OldestEventTime is the Unix time in milliseconds of a stream's first unpublished event, or 0 if it has none.
func (s *Store) OldestEventTime(ctx context.Context, stream Stream) (int64, error) {
	times, err := sqldb.Column[int64](ctx, s.db, `SELECT created_at FROM inventory_outbox WHERE stream = $1 ORDER BY parcel LIMIT 1`, string(stream))
	return cmp.Or(times...), err
}

// Fence keeps a former leader from publishing a stream.
func (s *Store) Fence(stream Stream) outbox.Fence {
	return outbox.Fence{DB: s.db, Table: "inventory_fences", Queue: string(stream)}
}

// NextEvents returns a stream's oldest events in the order of their commits. They come again, with the same ids, until remove is called.
func (s *Store) NextEvents(ctx context.Context, stream Stream) (events []Event, remove func(context.Context) error, err error) {
	type row struct {
		number, createdAt int64
		seed              uuid.UUID
		events            []byte
	}
	rows, err := sqldb.Select(ctx, s.db, func(r *row) []any { return []any{&r.number, &r.seed, &r.createdAt, &r.events} }, `
		SELECT parcel, seed, created_at, events FROM inventory_outbox WHERE stream = $1 AND parcel <= (
			SELECT MAX(parcel) FROM (
				SELECT parcel, SUM(bytes) OVER (ORDER BY parcel) - bytes AS earlier
				FROM (SELECT parcel, bytes FROM inventory_outbox WHERE stream = $1 ORDER BY parcel LIMIT 500) AS next
			) AS sized WHERE earlier < $2
		) ORDER BY parcel`, string(stream), batchBytes)
	for _, r := range rows {
		for i, line := range bytes.Split(bytes.TrimSpace(r.events), []byte("\n")) {
			event := Event{ID: uuid.NewSHA1(r.seed, []byte(strconv.Itoa(i))).String(), Time: time.UnixMilli(r.createdAt)}
			if err := json.Unmarshal(line, &event); err != nil {
				return nil, nil, fmt.Errorf("row %d of inventory_outbox: %w", r.number, err)
			}
			events = append(events, event)
		}
	}
	return events, func(ctx context.Context) error {
		return s.db.Tx(ctx, func(ctx context.Context, tx *sqldb.Tx) error {
			return tx.ExecEach(ctx, `DELETE FROM inventory_outbox WHERE stream = $1 AND parcel BETWEEN $2 AND $3`, [][]any{{string(stream), rows[0].number, rows[len(rows)-1].number}})
		})
	}, err
}
