package events

import (
	"cmp"
	"encoding/json"
	"errors"
	"fmt"
	"net/http"
	"slices"
	"strconv"
	"strings"
	"time"
	"unicode/utf8"

	"github.com/go-json-experiment/json/jsontext"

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
	// Extra is a compact JSON object of the members that a plugin has added to the event or its content, or empty.
	Extra json.RawMessage `json:"-"`
}

// NewSingle returns a result with an HTTP status and a JSON object.
func NewSingle(envelope Envelope, status int, data json.RawMessage) Single {
	return Single{Envelope: envelope, Content: Content{Status: Code(http.StatusText(status)), Code: Code(strconv.Itoa(status)), Data: data}}.withDefaults()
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
	inner := appendMember(appendMembers(appendJSON(nil, s), s.Extra), "response-data", data)
	return s.record(topic, clientSingleClass, appendMember(appendJSON(nil, outer), "forwardedEvent", inner))
}

func (s Single) record(topic, class string, value []byte) kafka.Record {
	return kafka.Record{Topic: topic, Key: []byte(s.CorrelationID), Value: value, Headers: []kafka.Header{{Key: HeaderJavaType, Value: class}}}
}

// DecodeSingle reads a plugin's result, in today's spelling or that of ONAP's
// first design, where the content is named event and status and code are swapped.
func DecodeSingle(value []byte) (Single, error) {
	type sentContent struct {
		Content
		Unknown map[string]jsontext.Value `json:",embed"` //nolint:staticcheck // it knows only encoding/json's tags
	}
	var body struct {
		Envelope
		Content *sentContent              `json:"eventContent"`
		Early   *sentContent              `json:"event"`
		Unknown map[string]jsontext.Value `json:",embed"` //nolint:staticcheck // it knows only encoding/json's tags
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
	return Single{body.Envelope, content.Content, extraMembers(body.Unknown, content.Unknown)}.withDefaults(), nil
}

// extraMembers leaves out those that would pass for NCMP's own, since a client gets both levels in one object.
func extraMembers(levels ...map[string]jsontext.Value) json.RawMessage {
	own := []string{
		"eventId", "eventCorrelationId", "eventTime", "eventTarget", "eventType", "eventSchema", "eventSchemaVersion", "eventSource",
		"response-data-schema", "response-status", "response-code", "response-data",
	}
	extra := map[string]json.RawMessage{}
	for _, members := range levels {
		for name, value := range members {
			if !slices.ContainsFunc(own, func(taken string) bool { return strings.EqualFold(taken, name) }) {
				extra[name] = json.RawMessage(value)
			}
		}
	}
	if len(extra) == 0 {
		return nil
	}
	return appendJSON(nil, extra)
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
