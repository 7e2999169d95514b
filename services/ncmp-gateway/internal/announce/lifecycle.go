package announce

import (
	"encoding/binary"
	"encoding/json"
	"strings"
	"unicode/utf16"

	"example.com/ncmp/pkg/events"
	"example.com/ncmp/pkg/kafka"
	"example.com/ncmp/services/ncmp-gateway/internal/inventory"
)

// Settings shape the events.
type Settings struct {
	LifecycleVersion string `envconfig:"NCMP_LIFECYCLE_EVENT_VERSION" default:"v1" oneof:"v1 v2"`
}

type lifecycleEvent struct {
	ID            string           `json:"eventId"`
	CorrelationID string           `json:"eventCorrelationId"`
	Time          string           `json:"eventTime"`
	Source        string           `json:"eventSource"`
	Type          string           `json:"eventType"`
	Schema        string           `json:"eventSchema"`
	SchemaVersion string           `json:"eventSchemaVersion"`
	Payload       lifecyclePayload `json:"event"`
}

type lifecyclePayload struct {
	Handle       string  `json:"cmHandleId"`
	AlternateID  string  `json:"alternateId"`
	ModuleSetTag *string `json:"moduleSetTag,omitempty"`
	DataProducer *string `json:"dataProducerIdentifier,omitempty"`
	Old          *values `json:"oldValues,omitempty"`
	New          *values `json:"newValues,omitempty"`
}

// values holds only what has changed.
type values struct {
	State        inventory.State `json:"cmHandleState,omitempty"`
	DataSync     json.RawMessage `json:"dataSyncEnabled,omitempty"`
	Public       json.RawMessage `json:"cmHandleProperties,omitempty"`
	AlternateID  *string         `json:"alternateId,omitempty"`
	ModuleSetTag *string         `json:"moduleSetTag,omitempty"`
	DataProducer *string         `json:"dataProducerIdentifier,omitempty"`
}

// Lifecycle formats upstream's LCM events.
func (s Settings) Lifecycle(e inventory.Event) kafka.Record {
	kind, payload := payloadV2(e)
	schema := "org.onap.ncmp:cmhandle-lcm-event.v2"
	if s.LifecycleVersion == "v1" {
		schema, payload.ModuleSetTag, payload.DataProducer = "org.onap.ncmp:cmhandle-lcm-event", &e.New.ModuleSetTag, &e.New.DataProducer
		payload.Old, payload.New = payload.Old.inV1(), payload.New.inV1()
	}
	event := lifecycleEvent{
		ID: e.ID, CorrelationID: e.Handle, Time: events.Timestamp(e.Time), Source: "org.onap.ncmp",
		Type: "org.onap.ncmp.cmhandle-lcm-event." + kind, Schema: schema, SchemaVersion: "1.0", Payload: payload,
	}
	value, _ := json.Marshal(&event) // strings and stored JSON always encode
	return kafka.Record{Key: []byte(e.Handle), Value: value, Headers: []kafka.Header{
		{Key: "eventId", Value: javaString(event.ID)},
		{Key: "eventCorrelationId", Value: javaString(event.CorrelationID)},
		{Key: "eventTime", Value: javaString(event.Time)},
		{Key: "eventSource", Value: javaString(event.Source)},
		{Key: "eventType", Value: javaString(event.Type)},
		{Key: "eventSchema", Value: javaString(event.Schema)},
		{Key: "eventSchemaVersion", Value: javaString(event.SchemaVersion)},
		{Key: "__TypeId__", Value: "org.onap.cps.ncmp.events.lcm.LcmEvent" + strings.ToUpper(s.LifecycleVersion)},
	}}
}

func payloadV2(e inventory.Event) (kind string, p lifecyclePayload) {
	p = lifecyclePayload{Handle: e.Handle, AlternateID: e.New.AlternateID}
	switch {
	case e.New.State == inventory.Deleted:
		return "delete", p
	case e.Old.State == "":
		p.New = &values{e.New.State, json.RawMessage("null"), json.RawMessage(e.New.Public), &e.New.AlternateID, &e.New.ModuleSetTag, &e.New.DataProducer}
		return "create", p
	}
	p.Old, p.New = differing(e.Old, e.New), differing(e.New, e.Old)
	if p.New.State == inventory.Ready {
		p.Old.DataSync, p.New.DataSync = json.RawMessage("null"), json.RawMessage("false")
	}
	return "update", p
}

func differing(facts, from inventory.Facts) *values {
	unless := func(text, same string) *string {
		if text == same {
			return nil
		}
		return &text
	}
	v := &values{
		Public: json.RawMessage(facts.Public), AlternateID: unless(facts.AlternateID, from.AlternateID),
		ModuleSetTag: unless(facts.ModuleSetTag, from.ModuleSetTag), DataProducer: unless(facts.DataProducer, from.DataProducer),
	}
	if facts.State != from.State {
		v.State = facts.State
	}
	return v
}

// inV1 has three fields and no nulls, and wraps the properties in an array.
func (v *values) inV1() *values {
	if v == nil {
		return nil
	}
	v1 := &values{State: v.State}
	if string(v.DataSync) != "null" {
		v1.DataSync = v.DataSync
	}
	if len(v.Public) > 0 {
		v1.Public = json.RawMessage("[" + string(v.Public) + "]")
	}
	return v1
}

// javaString is what ObjectOutputStream writes for a string of under 64 KiB: a
// stream header, a tag, the length, and each UTF-16 unit in modified UTF-8.
func javaString(text string) string {
	const prefix = "\xac\xed\x00\x05\x74\x00\x00"
	out := append(make([]byte, 0, 128), prefix...)
	for _, unit := range utf16.Encode([]rune(text)) {
		switch {
		case unit > 0 && unit < 0x80:
			out = append(out, byte(unit))
		case unit < 0x800:
			out = append(out, 0xc0|byte(unit>>6), 0x80|byte(unit&0x3f))
		default:
			out = append(out, 0xe0|byte(unit>>12), 0x80|byte(unit>>6&0x3f), 0x80|byte(unit&0x3f))
		}
	}
	binary.BigEndian.PutUint16(out[len(prefix)-2:], uint16(len(out)-len(prefix)))
	return string(out)
}
