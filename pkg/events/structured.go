package events

import (
	"bytes"
	"encoding/json"
	"errors"
	"fmt"
	"maps"
	"slices"
	"strings"

	"example.com/ncmp/pkg/kafka"
)

// HeaderContentType tells a CloudEvent's two modes apart.
const HeaderContentType = "content-type"

const (
	structuredPrefix = "application/cloudevents"
	structuredJSON   = structuredPrefix + "+json"
)

// InBinaryMode returns a CloudEvent that is structured as JSON with its
// attributes in ce_ headers and its data as the value. Any other record is returned as it is.
//
// The specification marks a structured event by its content-type. Python's SDK
// sends none, or that of the data, so an event is also known by its value.
func InBinaryMode(record kafka.Record) (kafka.Record, error) {
	binary, _, err := convert(record)
	return binary, err
}

// InBinaryModeWrapped is InBinaryMode for ONAP's event types, whose payload is
// {"data":{...}}. A structured event's data may have that wrapper, or leave it out.
func InBinaryModeWrapped(record kafka.Record) (kafka.Record, error) {
	binary, converted, err := convert(record)
	if !converted {
		return binary, err
	}
	var members map[string]json.RawMessage
	// Subscription requests for data jobs, and those of ONAP's first design, have "event" in place of "data".
	if json.Unmarshal(binary.Value, &members) == nil && members["data"] == nil && members["event"] == nil {
		binary.Value = slices.Concat([]byte(`{"data":`), binary.Value, []byte("}"))
	}
	return binary, err
}

// DeclaresStructured tells whether a record's content-type says that it is a structured CloudEvent.
func DeclaresStructured(record kafka.Record) bool {
	contentType := strings.TrimSpace(record.Header(HeaderContentType))
	return len(contentType) >= len(structuredPrefix) && strings.EqualFold(contentType[:len(structuredPrefix)], structuredPrefix)
}

func convert(record kafka.Record) (binary kafka.Record, converted bool, err error) {
	members, err := structuredMembers(record)
	if err != nil || members == nil {
		return record, false, err
	}
	binary, declared := record, DeclaresStructured(record)
	binary.Value = nil
	binary.Headers = slices.DeleteFunc(slices.Clone(record.Headers), func(h kafka.Header) bool {
		if h.Key == HeaderContentType {
			return declared || members["datacontenttype"] != nil
		}
		return declared && strings.HasPrefix(h.Key, "ce_")
	})
	for _, name := range slices.Sorted(maps.Keys(members)) {
		switch raw := members[name]; {
		case name == "data":
			binary.Value = raw
		case string(raw) == "null": // the same as absent
		case name == "data_base64":
			var data []byte
			if json.Unmarshal(raw, &data) != nil {
				return record, false, errors.New("not a structured CloudEvent: its data_base64 is not base64")
			}
			binary.Value = data
		case name == "datacontenttype":
			binary.Headers = append(binary.Headers, kafka.Header{Key: HeaderContentType, Value: attributeText(raw)})
		default:
			binary.Headers = append(binary.Headers, kafka.Header{Key: "ce_" + name, Value: attributeText(raw)})
		}
	}
	return binary, true, nil
}

// structuredMembers returns nil for a record that is no structured event, and does not claim to be.
func structuredMembers(record kafka.Record) (map[string]json.RawMessage, error) {
	if !DeclaresStructured(record) {
		return undeclaredMembers(record), nil
	}
	mediaType, _, _ := strings.Cut(record.Header(HeaderContentType), ";")
	if !strings.EqualFold(strings.TrimSpace(mediaType), structuredJSON) {
		if record.Header(HeaderSpecVersion) != "" {
			return nil, nil // it can be read in binary mode
		}
		return nil, fmt.Errorf("not a CloudEvent that NCMP reads: its content-type is %.80q, not %s", mediaType, structuredJSON)
	}
	members, err := membersOf(record.Value)
	if _, syntax := errors.AsType[*json.SyntaxError](err); syntax {
		return nil, fmt.Errorf("not a structured CloudEvent: %w", err)
	} else if members == nil {
		return nil, errors.New("not a structured CloudEvent: it is not an object")
	}
	return members, nil
}

// undeclaredMembers takes a value for an event if it has a specversion, and nothing beside its data that cannot be an attribute.
func undeclaredMembers(record kafka.Record) map[string]json.RawMessage {
	if record.Header(HeaderSpecVersion) != "" || record.Header(HeaderID) != "" || record.Header(HeaderType) != "" ||
		!bytes.Contains(record.Value, []byte(`"specversion"`)) {
		return nil
	}
	members, _ := membersOf(record.Value) // what is wrong with it is for the topic's own decoder to say
	if members["specversion"] == nil {
		return nil
	}
	for name, raw := range members {
		if name != "data" && (raw[0] == '{' || raw[0] == '[') {
			return nil
		}
	}
	return members
}

func membersOf(value []byte) (members map[string]json.RawMessage, err error) {
	err = json.Unmarshal(bytes.TrimPrefix(value, []byte("\uFEFF")), &members)
	return members, err
}

// attributeText gives a number or a boolean as it was written.
func attributeText(raw json.RawMessage) (text string) {
	if json.Unmarshal(raw, &text) != nil {
		return string(raw)
	}
	return text
}
