// Package changes reads the events in which plugins report changes on devices.
package changes

import (
	"encoding/json"
	"errors"
	"fmt"
	"slices"
	"strings"
	"time"

	"example.com/ncmp/pkg/events"
	"example.com/ncmp/pkg/kafka"
	"example.com/ncmp/services/response-forwarder/internal/stream"
)

const headerContentType = "content-type"

// Change is a CloudEvent of any type, as it came. Its key is the handle's id.
type Change struct {
	Key, Value []byte
	Headers    []kafka.Header
	// Structured says that the attributes are in the value, around the data.
	Structured bool
}

// Forward returns the stages that pass every change on to one topic.
func Forward(topic string) stream.Stages[Change] {
	return stream.Stages[Change]{
		Decode: Decode,
		Route: func(to []kafka.Record, change Change, _ time.Time) []kafka.Record {
			return append(to, kafka.Record{Topic: topic, Key: change.Key, Value: change.Value, Headers: change.Headers})
		},
	}
}

// attributes are those that every CloudEvent must have, and its time.
type attributes struct {
	SpecVersion, ID, Source, Type string
	Time                          any // one of another type is merely unreadable
}

// Decode checks that a record is a CloudEvent, and returns its time if that can be read.
func Decode(record kafka.Record) (Change, time.Time, error) {
	change := Change{Key: record.Key, Value: record.Value, Headers: record.Headers}
	if slices.ContainsFunc(change.Headers, foreign) {
		change.Headers = slices.DeleteFunc(slices.Clone(change.Headers), foreign)
	}
	mediaType, _, _ := strings.Cut(record.Header(headerContentType), ";")
	if change.Structured = strings.EqualFold(strings.TrimSpace(mediaType), "application/cloudevents+json"); !change.Structured {
		binary := attributes{
			SpecVersion: record.Header(events.HeaderSpecVersion), ID: record.Header(events.HeaderID),
			Source: record.Header(events.HeaderSource), Type: record.Header(events.HeaderType),
		}
		return change, parseTime(record.Header(events.HeaderTime)), binary.check("header ce_")
	}
	var structured attributes
	if err := json.Unmarshal(record.Value, &structured); err != nil {
		if _, syntax := errors.AsType[*json.SyntaxError](err); !syntax {
			err = errors.New("it is not an object whose attributes are strings")
		}
		return change, time.Time{}, fmt.Errorf("not a structured CloudEvent: %w", err)
	}
	text, _ := structured.Time.(string)
	return change, parseTime(text), structured.check("member ")
}

func foreign(h kafka.Header) bool {
	return !strings.HasPrefix(h.Key, "ce_") && h.Key != headerContentType
}

func (a attributes) check(prefix string) error {
	for _, required := range [...][2]string{{"specversion", a.SpecVersion}, {"id", a.ID}, {"source", a.Source}, {"type", a.Type}} {
		if required[1] == "" {
			return fmt.Errorf("not a CloudEvent: it has no %s%s", prefix, required[0])
		}
	}
	if a.SpecVersion != "1.0" && a.SpecVersion != "0.3" {
		return fmt.Errorf("not a CloudEvent: its %sspecversion is %.20q, not 1.0 or 0.3", prefix, a.SpecVersion)
	}
	return nil
}

// parseTime also takes the zone +0000, which ONAP's docs show and RFC 3339 forbids.
func parseTime(text string) time.Time {
	if text == "" {
		return time.Time{}
	}
	text = strings.ToUpper(text)
	at, err := time.Parse(time.RFC3339, text)
	if err != nil {
		at, _ = time.Parse("2006-01-02T15:04:05-0700", text)
	}
	return at
}
