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
			require.Equal(t, id, beat.ID)
		}
	})
}
