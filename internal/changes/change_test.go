package changes

import (
	"encoding/json"
	"slices"
	"strings"
	"testing"
	"time"

	"github.com/stretchr/testify/assert"
	"github.com/stretchr/testify/require"

	"example.com/ncmp/pkg/events"
	"example.com/ncmp/pkg/kafka"
)

const edits = `{"data":{"push-change-update":{"datastore-changes":{"ietf-yang-patch:yang-patch":{"edit":[
	{"value":{"target":"decoy"},"target":"/a/b=1"},{"value":"{\"target\":\"decoy\"}","target":"\/c"}]}}}}}`

func binary(more ...kafka.Header) kafka.Record {
	return kafka.Record{Headers: events.CloudEvent{ID: "1", Source: "DMI", Type: "t", Extensions: more}.Headers()}
}

func structured(value string) kafka.Record {
	return kafka.Record{Value: []byte(value), Headers: []kafka.Header{{Key: "content-type", Value: "application/CloudEvents+json; charset=UTF-8"}}}
}

func TestTimesInBothModes(t *testing.T) {
	noon := time.Date(2026, 3, 1, 12, 0, 0, 5e6, time.UTC)
	for text, want := range map[string]time.Time{
		"2026-03-01T12:00:00.005Z": noon, "2026-03-01t13:00:00.005+01:00": noon, "2026-03-01T12:00:00.005+0000": noon,
		"2026-03-01T12:00:00.005": {}, "noon": {}, "": {},
	} {
		for _, record := range []kafka.Record{
			binary(kafka.Header{Key: "ce_time", Value: text}),
			structured(`{"specversion":"1.0","id":"1","source":"DMI","type":"t","time":"` + text + `"}`),
		} {
			_, at, err := Decode(record)
			require.NoError(t, err)
			assert.True(t, want.Equal(at), "%q gave %v", text, at)
		}
	}
}

func TestWhatIsNoCloudEventIsRefusedWithItsCause(t *testing.T) {
	for cause, record := range map[string]kafka.Record{
		"header ce_specversion": {Value: []byte(edits)},
		"has no id":             binary(kafka.Header{Key: "ce_id"}),
		`specversion is "2"`:    binary(kafka.Header{Key: "ce_specversion", Value: "2"}),
		"has no source":         structured(`{"specversion":"1.0","id":"1","type":"t"}`),
		"unexpected end":        structured(`{"specversion":`),
		"not an object":         structured(`[]`),
	} {
		_, _, err := Decode(record)
		assert.ErrorContains(t, err, cause)
	}
}

func TestOnlyTheEventsOwnHeadersAreKept(t *testing.T) {
	own := binary(kafka.Header{Key: "content-type", Value: "application/json"}, kafka.Header{Key: "ce_vendor", Value: "x"}).Headers
	record := kafka.Record{Headers: slices.Concat([]kafka.Header{{Key: "ncmp-late", Value: "true"}}, own)}
	change, _, err := Decode(record)
	require.NoError(t, err)
	assert.Equal(t, own, change.Headers)
	assert.Equal(t, "true", record.Header("ncmp-late"), "the record read stays whole")
}

func TestTargets(t *testing.T) {
	both := []string{"/a/b=1", "/c"}
	assert.Equal(t, both, Change{Data: []byte(edits)}.Targets())
	for _, rest := range []string{`"data":` + edits + `}`, edits[1:]} {
		change, _, err := Decode(structured(`{"specversion":"1.0","id":"1","source":"DMI","type":"t",` + rest))
		require.NoError(t, err)
		assert.Equal(t, both, change.Targets())
	}
	for _, value := range []string{"", "rubbish", `{"data":{}}`} {
		assert.Equal(t, []string{"/"}, Change{Data: []byte(value)}.Targets())
	}
}

func TestAnEditsValueIsJSON(t *testing.T) {
	assert.Equal(t, []Edit{{"", "/a/b=1", `{"target":"decoy"}`}, {"", "/c", `{"target":"decoy"}`}}, Change{Data: []byte(edits)}.Edits())
	for written, want := range map[string]string{`"7"`: `"7"`, `"{oops"`: `"{oops"`, `7`: `7`, `" [1]"`: `[1]`, `{"a":}`: ``} {
		data := strings.Replace(edits, `{"target":"decoy"}`, written, 1)
		assert.Equal(t, want, Change{Data: []byte(data)}.Edits()[0].Value, written)
	}
}

func FuzzDecode(f *testing.F) {
	f.Add([]byte(edits), "2026-03-01T12:00:00Z", false)
	f.Add([]byte(`{"specversion":"1.0","id":"1","source":"s","type":"t","time":5,"data":`+edits+`}`), "", true)
	f.Fuzz(func(t *testing.T, value []byte, timeText string, isStructured bool) {
		record := binary(kafka.Header{Key: "ce_time", Value: timeText})
		if record.Value = value; isStructured {
			record = structured(string(value))
		}
		change, _, err := Decode(record)
		if err != nil {
			require.True(t, isStructured, "neither value nor time can spoil a binary event")
			return
		}
		require.Equal(t, string(value), string(change.Value))
		require.NotEmpty(t, change.Targets())
		for _, edit := range change.Edits() {
			require.True(t, edit.Value == "" || json.Valid([]byte(edit.Value)), edit.Value)
		}
	})
}

func TestAStructuredEventWithoutItsContentTypeLeavesInBinaryMode(t *testing.T) {
	value := []byte(`{"specversion":"1.0","id":"e1","source":"plugin","type":"change","datacontenttype":"application/json","data":` + edits + `}`)
	for _, headers := range [][]kafka.Header{nil, {{Key: "content-type", Value: "application/json"}}} {
		change, _, err := Decode(kafka.Record{Key: []byte("sw2"), Value: value, Headers: headers})
		require.NoError(t, err)
		change.Attributes = nil
		assert.Equal(t, Change{Key: []byte("sw2"), Value: []byte(edits), Data: []byte(edits), Headers: []kafka.Header{
			{Key: "content-type", Value: "application/json"}, {Key: "ce_id", Value: "e1"}, {Key: "ce_source", Value: "plugin"},
			{Key: "ce_specversion", Value: "1.0"}, {Key: "ce_type", Value: "change"},
		}}, change)
	}
}
