// Package events reads and writes the Kafka records of ONAP's NCMP. Device data
// stays bytes throughout, so key order and big numbers survive.
package events

import (
	"regexp"
	"slices"
	"time"

	"example.com/ncmp/pkg/kafka"
)

// The headers of a CloudEvent in binary mode.
const (
	HeaderSpecVersion   = "ce_specversion"
	HeaderID            = "ce_id"
	HeaderSource        = "ce_source"
	HeaderType          = "ce_type"
	HeaderTime          = "ce_time"
	HeaderDataSchema    = "ce_dataschema"
	HeaderCorrelationID = "ce_correlationid"
	HeaderDestination   = "ce_destination"
)

// The values of ce_source.
const (
	SourceNCMP = "NCMP"
	SourceDMI  = "DMI"
)

// CloudEvent holds the attributes of an event. Those left empty are not written.
type CloudEvent struct {
	ID, Source, Type, DataSchema string
	CorrelationID, Destination   string
	Time                         time.Time
	// Extensions are further headers, named with their ce_ prefix.
	Extensions []kafka.Header
}

// Headers returns the attributes in binary mode.
func (e CloudEvent) Headers() []kafka.Header {
	var at string
	if !e.Time.IsZero() {
		at = e.Time.UTC().Format("2006-01-02T15:04:05.000Z")
	}
	attributes := [...]kafka.Header{
		{Key: HeaderSpecVersion, Value: "1.0"},
		{Key: HeaderID, Value: e.ID},
		{Key: HeaderSource, Value: e.Source},
		{Key: HeaderType, Value: e.Type},
		{Key: HeaderDataSchema, Value: e.DataSchema},
		{Key: HeaderCorrelationID, Value: e.CorrelationID},
		{Key: HeaderDestination, Value: e.Destination},
		{Key: HeaderTime, Value: at},
	}
	return slices.Concat(slices.DeleteFunc(attributes[:], func(h kafka.Header) bool { return h.Value == "" }), e.Extensions)
}

// The Java SDK drops a record that has an extension of any other name.
var extensionName = regexp.MustCompile(`^ce_[a-z0-9]+$`)

// ReadCloudEvent returns the attributes in a record's headers. A time that is
// not RFC 3339 is left zero.
func ReadCloudEvent(record kafka.Record) CloudEvent {
	var e CloudEvent
	for _, h := range record.Headers {
		switch h.Key {
		case HeaderSpecVersion:
		case HeaderID:
			e.ID = h.Value
		case HeaderSource:
			e.Source = h.Value
		case HeaderType:
			e.Type = h.Value
		case HeaderDataSchema:
			e.DataSchema = h.Value
		case HeaderCorrelationID:
			e.CorrelationID = h.Value
		case HeaderDestination:
			e.Destination = h.Value
		case HeaderTime:
			e.Time, _ = time.Parse(time.RFC3339, h.Value)
		default:
			if extensionName.MatchString(h.Key) {
				e.Extensions = append(e.Extensions, h)
			}
		}
	}
	return e
}

// TimestampLayout is that of upstream's times outside CloudEvents. Its offset lacks RFC 3339's colon.
const TimestampLayout = "2006-01-02T15:04:05.000-0700"

// Timestamp writes a time in UTC, by TimestampLayout.
func Timestamp(t time.Time) string {
	return t.UTC().Format(TimestampLayout)
}
