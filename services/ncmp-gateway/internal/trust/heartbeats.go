package trust

import (
	"bytes"
	"context"
	"encoding/json"
	"errors"
	"fmt"

	"example.com/ncmp/pkg/events"
	"example.com/ncmp/pkg/kafka"
	"example.com/ncmp/services/ncmp-gateway/internal/inventory"
)

// Heartbeats takes the devices' own trust levels from Kafka.
type Heartbeats struct {
	Store       *inventory.Store
	DeadLetters *kafka.DeadLetters
}

// Handle is a kafka.Handler.
func (h Heartbeats) Handle(ctx context.Context, records []kafka.Record) error {
	if err := h.Store.CatchUp(ctx); err != nil {
		return err
	}
	var beats []inventory.Heartbeat
	var letters []kafka.DeadLetter
	for _, record := range records {
		switch beat, err := readHeartbeat(record); {
		case err != nil:
			letters = append(letters, kafka.DeadLetter{Origin: record, Reason: kafka.Unreadable, Details: err.Error()})
		case !h.Store.HasID(beat.ID):
			letters = append(letters, kafka.DeadLetter{Origin: record, Reason: kafka.Unmatched, Details: fmt.Sprintf("no cm handle has the id %q", beat.ID)})
		default:
			beats = append(beats, beat)
		}
	}
	// The letters go first: if they fail, a repeat of the beats would make levels flap.
	if err := h.DeadLetters.Write(ctx, letters...); err != nil {
		return err
	}
	return h.Store.RecordHeartbeats(ctx, beats)
}

// readHeartbeat takes a CloudEvent whose id is the handle's, in binary or structured mode.
func readHeartbeat(record kafka.Record) (inventory.Heartbeat, error) {
	record, err := events.InBinaryModeWrapped(record)
	if err != nil {
		return inventory.Heartbeat{}, err
	}
	var value struct {
		Data struct {
			Level string `json:"trustLevel"`
		} `json:"data"`
	}
	err = json.Unmarshal(bytes.TrimPrefix(record.Value, []byte("\uFEFF")), &value)
	beat := inventory.Heartbeat{ID: record.Header(events.HeaderID), Level: value.Data.Level}
	switch {
	case err != nil || beat.Level != inventory.TrustComplete && beat.Level != inventory.TrustNone:
		return beat, errors.New(`the value must be {"data":{"trustLevel":"COMPLETE"}}, or the same with NONE`)
	case beat.ID == "":
		return beat, errors.New("the header ce_id must hold the cm handle's id")
	}
	return beat, nil
}
