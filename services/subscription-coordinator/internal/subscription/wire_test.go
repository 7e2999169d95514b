package subscription

import (
	"encoding/json"
	"fmt"
	"testing"
	"time"

	"github.com/google/uuid"
	"github.com/stretchr/testify/assert"
	"github.com/stretchr/testify/require"

	"example.com/ncmp/pkg/kafka"
	"example.com/ncmp/services/subscription-coordinator/internal/request"
)

func TestALargeOutcomeIsSharedOut(t *testing.T) {
	var r request.Request
	for i := range 1000 {
		r.Selectors = append(r.Selectors, fmt.Sprintf(`/Node[id="<%d>"]`, i))
	}
	const maxBytes = 4000
	records := Refused(r, "no", time.Now()).Records(maxBytes, uuid.NewString)
	var listed []string
	for i, record := range records {
		assert.LessOrEqual(t, record.Size(), maxBytes)
		assert.Equal(t, fmt.Sprintf("%d/%d", i+1, len(records)), record.Header("ce_part"))
		var body struct {
			Data struct{ RejectedTargets []string }
		}
		require.NoError(t, json.Unmarshal(record.Value, &body))
		listed = append(listed, body.Data.RejectedTargets...)
	}
	assert.Equal(t, r.Selectors, listed)
}

func TestVerdicts(t *testing.T) {
	for data, accepted := range map[string]bool{
		`{"statusCode":"1","statusMessage":"ACCEPTED"}`:   true,
		`{"statusCode":1,"statusMessage":"accepted"}`:     true,
		`{"statusCode":"1","statusMessage":"REJECTED"}`:   false,
		`{"statusCode":"104","statusMessage":"REJECTED"}`: false,
		`{"statusCode":"108"}`:                            false,
	} {
		reply, err := ReadReply(kafka.Record{Value: []byte(`{"data":` + data + `}`)})
		require.NoError(t, err)
		assert.Equal(t, accepted, reply.Accepted, data)
	}
}

func FuzzEventID(f *testing.F) {
	f.Add("123e4567-e89b-82d3-a456-42661417000a")
	f.Add("123e4567-e89b-42d3-a456-42661417000a")
	f.Fuzz(func(t *testing.T, key string) {
		if id, attempt, ours := ParseEventID(key); ours {
			require.EqualValues(t, 8, uuid.MustParse(key).Version())
			require.Equal(t, uuid.MustParse(key), uuid.MustParse((&Change{ID: id, Attempt: attempt}).Record().Header("ce_id")))
		}
	})
}
