package messages

import (
	"encoding/json"
	"testing"

	"github.com/stretchr/testify/require"

	"example.com/ncmp/internal/problem"
	"example.com/ncmp/pkg/kafka"
)

func FuzzParseMessage(f *testing.F) {
	f.Add(`{"data":{"operations":[]}}`, "", "1")
	f.Add(`{"specversion":"1.0","id":"1","source":"s","type":"t","destination":"t","keep":true,"data":{"operations":[]}}`, "application/cloudevents+json", "")
	f.Fuzz(func(t *testing.T, value, contentType, id string) {
		m, err := parseMessage(kafka.Record{Value: []byte(value), Headers: []kafka.Header{
			{Key: "content-type", Value: contentType}, {Key: "ce_id", Value: id}, {Key: "ce_source", Value: "s"}, {Key: "ce_destination", Value: "t"},
		}})
		if err != nil {
			require.False(t, problem.IsTemporary(err), err)
			return
		}
		require.NotEmpty(t, m.ID)
		require.NotContains(t, m.ID, "\x00")
		require.True(t, json.Valid(m.body))
	})
}
