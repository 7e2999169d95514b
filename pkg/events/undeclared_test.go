package events_test

import (
	"testing"

	"github.com/stretchr/testify/assert"
	"github.com/stretchr/testify/require"

	"example.com/ncmp/pkg/events"
	"example.com/ncmp/pkg/kafka"
)

const attributes = `"specversion":"1.0","id":"e1","source":"plugin","type":"change"`

func recordWith(value string, headers ...string) kafka.Record {
	record := kafka.Record{Value: []byte(value)}
	for i := 0; i < len(headers); i += 2 {
		record.Headers = append(record.Headers, kafka.Header{Key: headers[i], Value: headers[i+1]})
	}
	return record
}

func TestAStructuredEventIsKnownByItsValue(t *testing.T) {
	for name, c := range map[string]struct {
		record            kafka.Record
		contentType, data string
	}{
		"no header":           {recordWith(`{` + attributes + `,"datacontenttype":"application/json","data":{}}`), "application/json", `{}`},
		"the data's own type": {recordWith(`{`+attributes+`,"data_base64":"PGEvPg=="}`, "content-type", "text/xml"), "text/xml", `<a/>`},
		"both":                {recordWith(`{`+attributes+`,"datacontenttype":"a/b","data":1}`, "content-type", "application/json"), "a/b", `1`},
		"a capitalised name":  {recordWith(`{`+attributes+`,"data":[]}`, "Content-Type", "application/cloudevents+json"), "", `[]`},
		"nulls":               {recordWith("\uFEFF {" + attributes + `,"time":null,"data":{},"data_base64":null}`), "", `{}`},
		"no data":             {recordWith(`{` + attributes + `}`), "", ``},
	} {
		c.record.Headers = append(c.record.Headers, kafka.Header{Key: "traceparent", Value: "00"})
		got, err := events.InBinaryMode(c.record)
		require.NoError(t, err, name)
		assert.Equal(t, events.CloudEvent{ID: "e1", Source: "plugin", Type: "change"}, events.ReadCloudEvent(got), name)
		assert.Equal(t, []string{c.contentType, c.data, "00"}, []string{got.Header("content-type"), string(got.Value), got.Header("traceparent")}, name)
	}
}

func TestAValueThatOnlyResemblesAnEventIsLeftAlone(t *testing.T) {
	for name, record := range map[string]kafka.Record{
		"an event as a binary event's data": recordWith(`{`+attributes+`,"data":{}}`, "ce_specversion", "1.0"),
		"a heartbeat's id in its header":    recordWith(`{`+attributes+`,"data":{}}`, "ce_id", "d1"),
		"an event in a device's data":       recordWith(`{"eventContent":{` + attributes + `}}`),
		"a payload beside the attributes":   recordWith(`{` + attributes + `,"event":{}}`),
		"a list":                            recordWith(`[{` + attributes + `}]`),
		"half an event":                     recordWith(`{` + attributes),
	} {
		got, err := events.InBinaryModeWrapped(record)
		require.NoError(t, err, name)
		assert.Equal(t, record, got, name)
	}
}

func TestAnotherEventFormatIsNamed(t *testing.T) {
	_, err := events.InBinaryMode(recordWith(`[]`, "content-type", "application/cloudevents-batch+json"))
	assert.ErrorContains(t, err, `content-type is "application/cloudevents-batch+json"`)
}

func TestONAPsWrapperIsOptionalInAStructuredEvent(t *testing.T) {
	for data, want := range map[string]string{`{"a":1}`: `{"data":{"a":1}}`, `{"data":{"a":1}}`: `{"data":{"a":1}}`, `{"event":{}}`: `{"event":{}}`} {
		got, err := events.InBinaryModeWrapped(recordWith(`{` + attributes + `,"data":` + data + `}`))
		require.NoError(t, err)
		assert.Equal(t, want, string(got.Value))
	}
}

func FuzzUndeclaredEvent(f *testing.F) {
	f.Add(`{` + attributes + `,"data":{"a":1}}`)
	f.Add(`{"specversion":null,"data_base64":"!"}`)
	f.Fuzz(func(t *testing.T, value string) {
		record := recordWith(value, "content-type", "application/json")
		if got, err := events.InBinaryModeWrapped(record); err != nil {
			require.Equal(t, record, got)
		}
		require.Equal(t, recordWith(value, "content-type", "application/json"), record, "the record stays whole for its dead letter")
	})
}
