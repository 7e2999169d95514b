package events

import (
	"cmp"
	"encoding/json"
	"errors"
	"fmt"
	"net/http"
	"strconv"
	"time"
	"unicode/utf8"

	"example.com/ncmp/pkg/kafka"
)

const (
	// HeaderJavaType tells a Spring client which class to read a record into.
	HeaderJavaType = "__TypeId__"

	pluginSingleClass = "org.onap.cps.ncmp.event.model.DmiAsyncRequestResponseEvent"
	clientSingleClass = "org.onap.cps.ncmp.event.model.NcmpAsyncRequestResponseEvent"
)

// The values of eventSource.
const (
	LegacySourceNCMP = "org.onap.ncmp"
	LegacySourceDMI  = "org.onap.cps.ncmp.dmi"
)

// Envelope is the head of an event that is not a CloudEvent.
type Envelope struct {
	ID            string `json:"eventId"`
	CorrelationID string `json:"eventCorrelationId"`
	Time          string `json:"eventTime"`
	Target        string `json:"eventTarget,omitempty"`
	Type          string `json:"eventType"`
	Schema        string `json:"eventSchema"`
	SchemaVersion string `json:"eventSchemaVersion"`
	Source        string `json:"eventSource,omitempty"`
}

// Content is the outcome of a single request.
type Content struct {
	DataSchema string `json:"response-data-schema"`
	Status     Code   `json:"response-status"`
	Code       Code   `json:"response-code"`
	// Data must be a valid JSON object. It is written as it is.
	Data json.RawMessage `json:"response-data,omitempty"`
}

// Single is the result of a single async request. Its CorrelationID is the request id.
type Single struct {
	Envelope
	Content
}

// NewSingle returns a result with an HTTP status and a JSON object.
func NewSingle(envelope Envelope, status int, data json.RawMessage) Single {
	return Single{envelope, Content{Status: Code(http.StatusText(status)), Code: Code(strconv.Itoa(status)), Data: data}}.withDefaults()
}

func (s Single) withDefaults() Single {
	s.Type = cmp.Or(s.Type, pluginSingleClass)
	s.Schema = cmp.Or(s.Schema, "urn:cps:"+pluginSingleClass)
	s.SchemaVersion = cmp.Or(s.SchemaVersion, "v1")
	s.Source = cmp.Or(s.Source, LegacySourceDMI)
	s.DataSchema = cmp.Or(s.DataSchema, "urn:cps:"+pluginSingleClass+":v1")
	return s
}

// ErrorData is the response-data of a failure. code is what a batch would have said, or empty.
func ErrorData(details string, code Code) json.RawMessage {
	return appendJSON(nil, struct {
		Details string `json:"errorDetails"`
		Code    Code   `json:"statusCode,omitempty"`
	}{details, code})
}

// Record encodes the result as a plugin sends it to NCMP.
func (s Single) Record(topic string) kafka.Record {
	data := s.Data
	s.Data = nil
	content := appendMember(appendJSON(nil, s.Content), "response-data", data)
	return s.record(topic, pluginSingleClass, appendMember(appendJSON(nil, s.Envelope), "eventContent", content))
}

// Forwarded encodes the result as NCMP sends it to a client, under a new id and time.
func (s Single) Forwarded(topic, id string, at time.Time) kafka.Record {
	s.Target = topic
	s.ID, s.Time = cmp.Or(s.ID, id), cmp.Or(s.Time, Timestamp(at))
	outer := s.Envelope
	outer.ID, outer.Time, outer.Source = id, Timestamp(at), ""
	data := s.Data
	s.Data = nil
	inner := appendMember(appendJSON(nil, s), "response-data", data)
	return s.record(topic, clientSingleClass, appendMember(appendJSON(nil, outer), "forwardedEvent", inner))
}

func (s Single) record(topic, class string, value []byte) kafka.Record {
	return kafka.Record{Topic: topic, Key: []byte(s.CorrelationID), Value: value, Headers: []kafka.Header{{Key: HeaderJavaType, Value: class}}}
}

// DecodeSingle reads a plugin's result, in today's spelling or that of ONAP's
// first design, where the content is named event and status and code are swapped.
func DecodeSingle(value []byte) (Single, error) {
	var body struct {
		Envelope
		Content *Content `json:"eventContent"`
		Early   *Content `json:"event"`
	}
	if !utf8.Valid(value) {
		return Single{}, errNotUTF8
	}
	if err := decodeResult(value, &body); err != nil {
		return Single{}, fmt.Errorf("the value is not a DmiAsyncRequestResponseEvent: %w", err)
	}
	content := cmp.Or(body.Content, body.Early)
	switch {
	case body.CorrelationID == "":
		return Single{}, errors.New("eventCorrelationId is missing")
	case content == nil:
		return Single{}, errors.New("eventContent is missing")
	}
	if _, numeric := content.Code.Number(); !numeric {
		content.Code, content.Status = content.Status, content.Code
	}
	status, numeric := content.Code.Number()
	if !numeric {
		return Single{}, errors.New("response-code is not an HTTP status")
	}
	content.Status = cmp.Or(content.Status, Code(http.StatusText(status)))
	content.Data = wrapJSON(content.Data)
	return Single{body.Envelope, *content}.withDefaults(), nil
}

// DecodeForwarded reads a result from a client's topic.
func DecodeForwarded(value []byte) (Single, error) {
	var body struct {
		Forwarded *Single `json:"forwardedEvent"`
	}
	if err := json.Unmarshal(value, &body); err != nil {
		return Single{}, err
	}
	if body.Forwarded == nil {
		return Single{}, errors.New("forwardedEvent is missing")
	}
	return *body.Forwarded, nil
}
