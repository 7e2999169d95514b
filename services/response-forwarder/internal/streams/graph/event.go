// Package graph turns the raw graph events of A&AI's Champ into the update
// notifications of ONAP's Spike.
package graph

import (
	"bytes"
	"cmp"
	"encoding/json"
	"errors"
	"fmt"
	"strconv"
	"strings"
	"time"
	"unicode/utf8"

	"github.com/tidwall/gjson"

	"example.com/ncmp/pkg/events"
	"example.com/ncmp/pkg/kafka"
)

// Event is the body of an update notification.
type Event struct {
	Operation             string  `json:"operation"`
	TransactionID         string  `json:"transaction-id"`
	DatabaseTransactionID string  `json:"database-transaction-id,omitempty"`
	Timestamp             int64   `json:"timestamp"`
	Vertex                *Entity `json:"vertex,omitempty"`
	Relationship          *Entity `json:"relationship,omitempty"`
}

// Entity is a vertex, a relationship, or one end of a relationship.
type Entity struct {
	Key           string     `json:"key"`
	SchemaVersion string     `json:"schema-version,omitempty"`
	Type          string     `json:"type"`
	Source        *Entity    `json:"source,omitempty"`
	Target        *Entity    `json:"target,omitempty"`
	Properties    Properties `json:"properties,omitzero"`
}

// Properties keep each value as it was written.
type Properties map[string]json.RawMessage

// read returns a raw event in Spike's terms, and its time if that can be read.
func read(record kafka.Record) (event Event, at time.Time, err error) {
	binary, err := events.InBinaryMode(record)
	if err != nil {
		return event, at, err
	}
	value := bytes.TrimPrefix(binary.Value, []byte("\uFEFF"))
	if !utf8.Valid(value) {
		return event, at, errors.New("the value is not UTF-8")
	}
	if !json.Valid(value) {
		return event, at, fmt.Errorf("the value is not JSON: %w", json.Unmarshal(value, new(struct{})))
	}
	body := gjson.GetBytes(value, "body")
	if !body.IsObject() {
		return event, at, errors.New("the event has no body")
	}
	switch vertex, relationship := body.Get("vertex"), body.Get("relationship"); {
	case vertex.IsObject():
		event.Vertex, err = readEntity("the vertex", vertex)
	case relationship.IsObject():
		event.Relationship, err = readRelationship(relationship)
	default:
		err = errors.New("the body has neither a vertex nor a relationship")
	}
	if err == nil {
		event.Operation, err = readOperation(body.Get("operation").Str)
	}
	if event.TransactionID = text(body.Get("transaction-id")); event.TransactionID == "" {
		event.TransactionID = stableID(record)
	}
	event.DatabaseTransactionID = text(body.Get("database-transaction-id"))
	if event.Timestamp = readMillis(body.Get("timestamp")); event.Timestamp > 0 {
		at = time.UnixMilli(event.Timestamp)
	} else {
		event.Timestamp = max(0, record.Time.UnixMilli())
	}
	return event, at, err
}

func readOperation(name string) (string, error) {
	switch strings.ToUpper(name) {
	case "STORE":
		return "CREATE", nil
	case "REPLACE":
		return "UPDATE", nil
	case "DELETE":
		return "DELETE", nil
	}
	return "", fmt.Errorf("the operation is %.40q, not STORE, REPLACE or DELETE", name)
}

// readMillis takes a number in any spelling, and returns 0 for what is no time.
func readMillis(value gjson.Result) int64 {
	const largestExact = 1 << 53
	if millis, err := strconv.ParseFloat(text(value), 64); err == nil && millis > 0 && millis < largestExact {
		return int64(millis)
	}
	return 0
}

func readEntity(what string, raw gjson.Result) (*Entity, error) {
	properties := raw.Get("properties")
	entity := &Entity{Key: cmp.Or(text(properties.Get("aai-uuid")), text(raw.Get("key"))), Type: raw.Get("type").Str, Properties: Properties{}}
	switch {
	case !raw.IsObject():
		return nil, fmt.Errorf("%s is missing", what)
	case !properties.IsObject():
		return nil, fmt.Errorf("%s has no properties", what)
	case entity.Type == "":
		return nil, fmt.Errorf("%s has no type", what)
	case entity.Key == "":
		return nil, fmt.Errorf("%s has neither a key nor the property aai-uuid", what)
	}
	properties.ForEach(func(name, value gjson.Result) bool {
		entity.Properties[name.Str] = json.RawMessage(value.Raw)
		return true
	})
	return entity, nil
}

func readRelationship(raw gjson.Result) (*Entity, error) {
	relationship, err := readEntity("the relationship", raw)
	source, sourceErr := readEntity("the relationship's source", raw.Get("source"))
	target, targetErr := readEntity("the relationship's target", raw.Get("target"))
	if err := cmp.Or(err, sourceErr, targetErr); err != nil {
		return nil, err
	}
	source.Properties, target.Properties = nil, nil
	relationship.Source, relationship.Target = source, target
	return relationship, nil
}

// text returns a string, or a number's digits as they were written.
func text(value gjson.Result) string {
	if value.Type == gjson.Number {
		return value.Raw
	}
	return value.Str
}

// stableID is the same each time a record is read, so that consumers can drop a repeat.
func stableID(record kafka.Record) string {
	return events.StableID(fmt.Sprintf("graph:%s/%d/%d#%s", record.Topic, record.Partition, record.Offset, record.Value))
}
