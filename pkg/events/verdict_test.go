package events

import (
	"fmt"
	"testing"
	"time"

	"github.com/stretchr/testify/assert"
	"github.com/stretchr/testify/require"
)

func TestManyVerdictsAreSharedOutOverRecords(t *testing.T) {
	verdicts, want := Verdicts{{Status: VerdictAccepted}}, map[string]string{}
	for i := range 30_000 {
		id, reason := fmt.Sprint("device-", i), fmt.Sprint("reason ", i)
		if want[id] = VerdictAccepted; i%10 == 0 {
			verdicts, want[id] = append(verdicts, Verdict{VerdictRejected, reason, []string{id}}), VerdictRejected+reason
		} else {
			verdicts[0].Handles = append(verdicts[0].Handles, id)
		}
	}
	got := map[string]string{}
	for _, record := range verdicts.Records("replies", CloudEvent{ID: "request"}, func() string { return "id" }, time.Now()) {
		assert.Less(t, record.Size(), 2*verdictBytes)
		assert.Equal(t, "request", string(record.Key))
		whole, err := DecodeSubscriptionReply(record.Value)
		require.NoError(t, err)
		assert.False(t, whole.Accepted())
		part, err := DecodeVerdicts(record.Value)
		require.NoError(t, err)
		for _, verdict := range part {
			for _, id := range verdict.Handles {
				got[id] += verdict.Status + verdict.Reason
			}
		}
	}
	assert.Equal(t, want, got)

	_, err := DecodeVerdicts([]byte(`{"data":{"verdicts":[{"status":"accepted"}]}}`))
	assert.ErrorContains(t, err, `"accepted", not ACCEPTED`)
}
