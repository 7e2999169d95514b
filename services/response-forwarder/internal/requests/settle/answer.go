// Package settle is the one path of results: it reads the result topic, lets
// the first record for each target win, and delivers it to the client's topic.
package settle

import (
	"encoding/binary"
	"errors"
	"fmt"

	"github.com/cespare/xxhash/v2"
	"github.com/google/uuid"

	"example.com/ncmp/pkg/events"
	"example.com/ncmp/pkg/kafka"
)

// Answer is a decoded record of the result topic. It is in one of the two forms.
type Answer struct {
	Record    kafka.Record
	RequestID string
	Single    *events.Single
	Batch     *events.Batch
}

// Decode reads a record of the result topic.
func Decode(record kafka.Record) (Answer, error) {
	event, err := events.InBinaryModeWrapped(record)
	switch eventType := event.Header(events.HeaderType); {
	case err != nil:
		return Answer{}, err
	case eventType == "" && event.Header(events.HeaderSpecVersion) != "" && record.Header(events.HeaderSpecVersion) == "":
		return Answer{}, errors.New("the structured CloudEvent has no type")
	case eventType == "":
		single, err := events.DecodeSingle(record.Value)
		return Answer{Record: record, RequestID: single.CorrelationID, Single: &single}, err
	case events.IsBatch(event):
		batch, err := events.DecodeBatchInPlace(event)
		if contentType := event.Header(events.HeaderContentType); contentType != "" {
			batch.Extensions = append(batch.Extensions, kafka.Header{Key: events.HeaderContentType, Value: contentType})
		}
		return Answer{Record: record, RequestID: batch.CorrelationID, Batch: &batch}, err
	default:
		return Answer{}, fmt.Errorf("ce_type %q is not a result", eventType)
	}
}

// mayBeOurs keeps text that the database would refuse out of its queries.
func (a Answer) mayBeOurs() bool {
	return len(a.RequestID) == 36 && uuid.Validate(a.RequestID) == nil
}

// fingerprint tells a replay of this record from any other record, even one
// that got the same offset after the topic was created anew.
func (a Answer) fingerprint() uint64 {
	hash := xxhash.New()
	place := binary.BigEndian.AppendUint32(nil, uint32(a.Record.Partition))
	_, _ = hash.Write(binary.BigEndian.AppendUint64(place, uint64(a.Record.Offset)))
	_, _ = hash.Write(a.Record.Value)
	return hash.Sum64()
}
