package inventory

import (
	"bytes"
	"context"
	"encoding/json"
	"fmt"
	"strconv"
	"time"

	"github.com/google/uuid"

	"example.com/ncmp/pkg/sqldb"
)

const (
	// parcelBytes is where a row of the outbox ends. A row per event would cost more than the handle's own.
	parcelBytes = 128 << 10
	// shipmentBytes is about how much of the outbox is in memory at once.
	shipmentBytes = 512 << 10
)

func (c *change) storeEvents(ctx context.Context, tx *sqldb.Tx, at *head) error {
	var parcel bytes.Buffer
	encoder := json.NewEncoder(&parcel)
	for stream, events := range c.events {
		for i := range events {
			if err := encoder.Encode(&events[i]); err != nil {
				return err
			}
			if parcel.Len() < parcelBytes && i < len(events)-1 {
				continue
			}
			at.lastParcel++
			if _, err := tx.Exec(ctx, `INSERT INTO inventory_outbox (stream, parcel, seed, created_at, bytes, events) VALUES ($1, $2, $3, $4, $5, $6)`,
				string(stream), at.lastParcel, uuid.NewString(), c.now.UnixMilli(), parcel.Len(), parcel.Bytes()); err != nil {
				return err
			}
			parcel.Reset()
		}
	}
	return nil
}

// Shipment is the oldest events of a stream, in the order of their commits.
type Shipment struct {
	Events []Event

	stream      Stream
	first, last int64
}

type parcel struct {
	number, createdAt, size int64
	seed                    uuid.UUID
	events                  []byte
}

// NextShipment gives the same events, with the same ids, until Shipped is called.
func (s *Store) NextShipment(ctx context.Context, stream Stream) (Shipment, error) {
	sizes, err := sqldb.Select(ctx, s.db, func(p *parcel) []any { return []any{&p.number, &p.size} },
		`SELECT parcel, bytes FROM inventory_outbox WHERE stream = $1 ORDER BY parcel LIMIT 500`, string(stream))
	if err != nil || len(sizes) == 0 {
		return Shipment{}, err
	}
	shipment := Shipment{stream: stream, first: sizes[0].number}
	for size := int64(0); len(sizes) > 0 && size < shipmentBytes; sizes = sizes[1:] {
		shipment.last, size = sizes[0].number, size+sizes[0].size
	}
	parcels, err := sqldb.Select(ctx, s.db, func(p *parcel) []any { return []any{&p.number, &p.seed, &p.createdAt, &p.events} },
		`SELECT parcel, seed, created_at, events FROM inventory_outbox WHERE stream = $1 AND parcel BETWEEN $2 AND $3 ORDER BY parcel`,
		string(stream), shipment.first, shipment.last)
	for _, p := range parcels {
		for i, line := range bytes.Split(bytes.TrimSpace(p.events), []byte("\n")) {
			event := Event{ID: uuid.NewSHA1(p.seed, []byte(strconv.Itoa(i))).String(), Time: time.UnixMilli(p.createdAt)}
			if err := json.Unmarshal(line, &event); err != nil {
				return Shipment{}, fmt.Errorf("parcel %d of inventory_outbox: %w", p.number, err)
			}
			shipment.Events = append(shipment.Events, event)
		}
	}
	return shipment, err
}

// Shipped takes events out of the outbox.
func (s *Store) Shipped(ctx context.Context, shipment Shipment) error {
	return s.db.Tx(ctx, func(ctx context.Context, tx *sqldb.Tx) error {
		_, err := tx.Exec(ctx, `DELETE FROM inventory_outbox WHERE stream = $1 AND parcel BETWEEN $2 AND $3`, string(shipment.stream), shipment.first, shipment.last)
		return err
	})
}
