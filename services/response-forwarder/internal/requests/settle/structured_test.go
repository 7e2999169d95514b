package settle

import (
	"testing"

	"github.com/stretchr/testify/assert"
	"github.com/stretchr/testify/require"

	"example.com/ncmp/pkg/events"
	"example.com/ncmp/pkg/kafka"
)

func TestAStructuredEventIsAResult(t *testing.T) {
	const responses = `{"responses":[{"operationId":"o","ids":["d"],"statusCode":"0","result":{"b":1.0}}]}`
	event := func(kind, data string) []byte {
		return []byte(`{"specversion":"1.0","id":"e","source":"DMI","type":"` + kind + `","correlationid":"r","data":` + data + `}`)
	}
	for _, contentType := range []string{"application/cloudevents+json", "application/json", ""} {
		for _, data := range []string{responses, `{"data":` + responses + `}`} {
			record := kafka.Record{Value: event(events.BatchType, data), Headers: []kafka.Header{{Key: "content-type", Value: contentType}}}
			answer, err := Decode(record)
			require.NoError(t, err)
			assert.Equal(t, "r", answer.RequestID)
			assert.Equal(t, `{"b":1.0}`, string(answer.Batch.Responses[0].Result))
			assert.Equal(t, record, answer.Record, "a dead letter is the record as it came")
		}
	}
	for cause, value := range map[string][]byte{
		`"change" is not a result`: event("change", responses), "has no type": event("", responses), "responses is missing": event(events.BatchType, `{}`),
	} {
		_, err := Decode(kafka.Record{Value: value})
		assert.ErrorContains(t, err, cause)
	}
}
