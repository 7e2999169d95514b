package events_test

import (
	"testing"

	"github.com/stretchr/testify/assert"
	"github.com/stretchr/testify/require"

	"example.com/ncmp/pkg/events"
	"example.com/ncmp/pkg/kafka"
)

func structuredEvent(value string) kafka.Record {
	return kafka.Record{Key: []byte("k"), Value: []byte(value), Headers: []kafka.Header{{Key: "content-type", Value: "application/cloudevents+json; charset=UTF-8"}}}
}

func TestAStructuredEventInBinaryMode(t *testing.T) {
	want := kafka.Record{Key: []byte("k"), Value: []byte(`{"a": 1.0}`), Headers: []kafka.Header{
		{Key: "ce_count", Value: "3"}, {Key: "content-type", Value: "application/json"}, {Key: "ce_id", Value: "a/b"},
	}}
	for _, data := range []string{`"data":{"a": 1.0}`, `"data_base64":"eyJhIjogMS4wfQ=="`} {
		got, err := events.InBinaryMode(structuredEvent(`{"id":"a\/b","count":3,"datacontenttype":"application/json",` + data + `}`))
		require.NoError(t, err)
		assert.Equal(t, want, got)
	}
	same, err := events.InBinaryMode(want)
	require.NoError(t, err)
	assert.Equal(t, want, same)
}

func FuzzInBinaryMode(f *testing.F) {
	f.Add(`{"id":"1","data_base64":"!"}`)
	f.Add(`{"id":null,"data":[]}`)
	f.Fuzz(func(t *testing.T, value string) {
		got, err := events.InBinaryMode(structuredEvent(value))
		if err != nil {
			require.Equal(t, structuredEvent(value), got, "a refused record stays whole for its dead letter")
		}
		require.LessOrEqual(t, len(got.Value), len(value))
	})
}
