package events

import (
	"bytes"
	"cmp"
	"encoding/json"
	"errors"
	"fmt"
	"strings"
	"unicode/utf8"

	"github.com/go-json-experiment/json/jsontext"

	"example.com/ncmp/pkg/kafka"
)

const (
	// BatchType is the ce_type of a batch's results.
	BatchType = "org.onap.cps.ncmp.events.async1_0_0.DataOperationEvent"
	// HeaderExpectedResults is the number of targets in the request.
	HeaderExpectedResults = "ce_expectedresults"
)

var errNotUTF8 = errors.New("the value is not UTF-8")

// Batch is a DataOperationEvent: some of the results of a batch request. Its
// CorrelationID is the request id, or the id of the message that made the request.
type Batch struct {
	CloudEvent
	// RequestID is the record's key, where that is not the CorrelationID.
	RequestID string
	Responses []Response
}

// Response is one outcome of an operation, shared by the targets in IDs.
type Response struct {
	OperationID        string   `json:"operationId"`
	IDs                []string `json:"ids"`
	ResourceIdentifier string   `json:"resourceIdentifier,omitempty"`
	Options            string   `json:"options,omitempty"`
	StatusCode         Code     `json:"statusCode"`
	StatusMessage      string   `json:"statusMessage"`
	// Result must be valid JSON, or empty. It is written as it is.
	Result json.RawMessage `json:"result,omitempty"`
	// Extra is a compact JSON object of the members that a plugin has added, or empty.
	Extra json.RawMessage `json:"-"`
}

// IsBatch applies upstream's filter.
func IsBatch(record kafka.Record) bool {
	return strings.Contains(record.Header(HeaderType), "DataOperationEvent")
}

// Record encodes the event, keyed by its request id.
func (b Batch) Record(topic string) kafka.Record {
	b.Type, b.DataSchema = BatchType, cmp.Or(b.DataSchema, "urn:cps:"+BatchType+":1.0.0")
	const head, tail = `{"data":{"responses":[`, "]}}"
	size := len(head + tail)
	for i := range b.Responses {
		size += b.Responses[i].size()
	}
	value := append(make([]byte, 0, size), head...)
	for i := range b.Responses {
		if i > 0 {
			value = append(value, ',')
		}
		value = b.Responses[i].appendTo(value)
	}
	return kafka.Record{Topic: topic, Key: []byte(cmp.Or(b.RequestID, b.CorrelationID)), Headers: b.Headers(), Value: append(value, tail...)}
}

// size is enough for the response's JSON, unless its text needs escapes.
func (r *Response) size() int {
	const names = 112
	size := names + len(r.OperationID) + len(r.ResourceIdentifier) + len(r.Options) + len(r.StatusCode) + len(r.StatusMessage) + len(r.Result) + len(r.Extra)
	for _, id := range r.IDs {
		size += len(id) + len(`"",`)
	}
	return size
}

// appendTo writes what encoding/json would, at a fraction of its cost.
func (r *Response) appendTo(to []byte) []byte {
	to = append(appendString(to, `{"operationId":`, r.OperationID), `,"ids":`...)
	if len(r.IDs) == 0 {
		to = appendJSON(to, r.IDs)
	} else {
		separator := "["
		for _, id := range r.IDs {
			to, separator = appendString(to, separator, id), ","
		}
		to = append(to, ']')
	}
	to = appendOptional(to, `,"resourceIdentifier":`, r.ResourceIdentifier)
	to = appendOptional(to, `,"options":`, r.Options)
	to = appendString(to, `,"statusCode":`, string(r.StatusCode))
	to = appendString(to, `,"statusMessage":`, r.StatusMessage)
	if to = appendMembers(append(to, '}'), r.Extra); len(r.Result) > 0 {
		to = appendMember(to, "result", r.Result)
	}
	return to
}

// DecodeBatch reads a record for which IsBatch holds.
func DecodeBatch(record kafka.Record) (Batch, error) {
	record.Value = bytes.Clone(record.Value)
	return DecodeBatchInPlace(record)
}

// DecodeBatchInPlace is DecodeBatch, with results that are slices of the record's value.
func DecodeBatchInPlace(record kafka.Record) (Batch, error) {
	var body struct {
		Data struct {
			Responses []struct {
				Response
				Result  span           `json:"result"`
				Unknown jsontext.Value `json:",embed"` //nolint:staticcheck // it knows only encoding/json's tags
			} `json:"responses"`
		} `json:"data"`
	}
	if !utf8.Valid(record.Value) {
		return Batch{}, errNotUTF8
	}
	if err := decodeResult(record.Value, &body); err != nil {
		return Batch{}, fmt.Errorf("the value is not a DataOperationEvent: %w", err)
	}
	batch := Batch{CloudEvent: ReadCloudEvent(record), Responses: make([]Response, len(body.Data.Responses))}
	switch {
	case batch.CorrelationID == "":
		return Batch{}, errors.New("ce_correlationid is missing")
	case body.Data.Responses == nil:
		return Batch{}, errors.New("data.responses is missing")
	}
	for i, response := range body.Data.Responses {
		switch {
		case len(response.IDs) == 0:
			return Batch{}, fmt.Errorf("data.responses[%d] has no ids", i)
		case response.StatusCode == "":
			return Batch{}, fmt.Errorf("data.responses[%d] has no statusCode", i)
		}
		response.Response.Result, response.Extra = response.Result.in(record.Value), json.RawMessage(response.Unknown)
		batch.Responses[i] = response.Response
	}
	return batch, nil
}
