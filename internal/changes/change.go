// Package changes reads the events in which plugins report changes on devices.
package changes

import (
	"errors"
	"fmt"
	"slices"
	"strings"
	"time"

	"example.com/ncmp/pkg/events"
	"example.com/ncmp/pkg/kafka"
)

// Change is a CloudEvent of any type, as it came. Its key is the handle's id.
type Change struct {
	Key, Value []byte
	Headers    []kafka.Header
	// Data is the value, or in structured mode the part of it that is not attributes.
	Data []byte
	// Attributes has the event's as headers, whichever its mode.
	Attributes []kafka.Header
}

// Decode checks that a record is a CloudEvent, and returns its time if that can be read.
func Decode(record kafka.Record) (Change, time.Time, error) {
	event, err := events.InBinaryMode(record)
	if err == nil {
		err = check(event)
	}
	if !events.DeclaresStructured(record) {
		record = event // clients' SDKs would not know a structured event without its content-type
	}
	change := Change{Key: record.Key, Value: record.Value, Headers: ownHeaders(record.Headers), Data: event.Value, Attributes: event.Headers}
	return change, parseTime(event.Header(events.HeaderTime)), err
}

// InBinaryMode returns the change with its attributes as headers, and its data as the value.
func (c Change) InBinaryMode() Change {
	c.Value, c.Headers = c.Data, ownHeaders(c.Attributes)
	return c
}

// ownHeaders leaves out those that are no part of a CloudEvent.
func ownHeaders(headers []kafka.Header) []kafka.Header {
	if slices.ContainsFunc(headers, foreign) {
		return slices.DeleteFunc(slices.Clone(headers), foreign)
	}
	return headers
}

func foreign(h kafka.Header) bool {
	return !strings.HasPrefix(h.Key, "ce_") && h.Key != events.HeaderContentType
}

func check(event kafka.Record) error {
	if event.Header(events.HeaderSpecVersion) == "" {
		return errors.New("not a CloudEvent: it has no header ce_specversion, and is not a structured event with a specversion")
	}
	for _, header := range [...]string{events.HeaderID, events.HeaderSource, events.HeaderType} {
		if event.Header(header) == "" {
			return fmt.Errorf("not a CloudEvent: it has no %s (in binary mode, the header %s)", strings.TrimPrefix(header, "ce_"), header)
		}
	}
	if version := event.Header(events.HeaderSpecVersion); version != "1.0" && version != "0.3" {
		return fmt.Errorf("not a CloudEvent: its specversion is %.20q, not 1.0 or 0.3", version)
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
