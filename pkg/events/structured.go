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

// InBinaryMode returns a CloudEvent that is structured as JSON with its
// attributes in ce_ headers and its data as the value. Any other record is returned as it is.
func InBinaryMode(record kafka.Record) (kafka.Record, error) {
	mediaType, _, _ := strings.Cut(record.Header(HeaderContentType), ";")
	if !strings.EqualFold(strings.TrimSpace(mediaType), "application/cloudevents+json") {
		return record, nil
	}
	var members map[string]json.RawMessage
	if err := json.Unmarshal(bytes.TrimPrefix(record.Value, []byte("\uFEFF")), &members); err != nil {
		if _, syntax := errors.AsType[*json.SyntaxError](err); !syntax {
			err = errors.New("it is not an object")
		}
		return record, fmt.Errorf("not a structured CloudEvent: %w", err)
	}
	binary := record
	binary.Headers, binary.Value = nil, nil
	for _, name := range slices.Sorted(maps.Keys(members)) {
		switch raw := members[name]; name {
		case "data":
			binary.Value = raw
		case "data_base64":
			if json.Unmarshal(raw, &binary.Value) != nil {
				return record, errors.New("not a structured CloudEvent: its data_base64 is not base64")
			}
		case "datacontenttype":
			binary.Headers = append(binary.Headers, kafka.Header{Key: HeaderContentType, Value: attributeText(raw)})
		default:
			binary.Headers = append(binary.Headers, kafka.Header{Key: "ce_" + name, Value: attributeText(raw)})
		}
	}
	return binary, nil
}

// attributeText gives a number or a boolean as it was written.
func attributeText(raw json.RawMessage) (text string) {
	if json.Unmarshal(raw, &text) != nil {
		return string(raw)
	}
	return text
}
