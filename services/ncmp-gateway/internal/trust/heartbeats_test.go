package trust

import (
	"testing"

	"github.com/stretchr/testify/require"

	"example.com/ncmp/pkg/kafka"
)

func FuzzReadHeartbeat(f *testing.F) {
	f.Add("n1", `{"data":{"trustLevel":"NONE"}}`)
	f.Add("n1", "\uFEFF"+`{"data":{"trustLevel":"none"}}`)
	f.Add("n1", `{"data":{"trustLevel":"COMPLETE"}}`)
	f.Add("", `{"data":{"trustLevel":"NONE"}}`)
	f.Fuzz(func(t *testing.T, id, value string) {
		if beat, err := readHeartbeat(kafka.Record{Value: []byte(value), Headers: []kafka.Header{{Key: "ce_id", Value: id}}}); err == nil {
			require.Contains(t, []string{"COMPLETE", "NONE"}, beat.Level)
			require.NotEmpty(t, beat.ID)
			require.True(t, beat.ID == id || id == "", "only a structured event has its id in its value")
		}
	})
}

func TestAHeartbeatMayBeAStructuredEvent(t *testing.T) {
	for _, data := range []string{`{"trustLevel":"NONE"}`, `{"data":{"trustLevel":"NONE"}}`} {
		beat, err := readHeartbeat(kafka.Record{Value: []byte(`{"specversion":"1.0","id":"n1","source":"s","type":"t","data":` + data + `}`)})
		require.NoError(t, err)
		require.Equal(t, []string{"n1", "NONE"}, []string{beat.ID, beat.Level})
	}
}
