package events

import (
	"encoding/json"
	"strings"
	"testing"
	"time"

	"github.com/stretchr/testify/assert"
	"github.com/stretchr/testify/require"

	"example.com/ncmp/pkg/kafka"
)

const singleValue = `{"eventId":"d-1","eventCorrelationId":"req-1","eventTarget":"plugins-choice",` +
	`"eventContent":{"response-status":"OK","response-code":"200","response-data":{"z": 18446744073709551615,"a":1.0}}}`

func TestForwarded(t *testing.T) {
	single, err := DecodeSingle([]byte(singleValue))
	require.NoError(t, err)
	record := single.Forwarded("client", "n-1", time.Date(2026, 3, 1, 11, 15, 30, 140e6, time.FixedZone("", 3600)))

	const head = `"eventCorrelationId":"req-1","eventTime":"2026-03-01T10:15:30.140+0000","eventTarget":"client",` +
		`"eventType":"$D","eventSchema":"urn:cps:$D","eventSchemaVersion":"v1"`
	const want = `{"eventId":"n-1",` + head + `,"forwardedEvent":{"eventId":"d-1",` + head + `,"eventSource":"org.onap.cps.ncmp.dmi",` +
		`"response-data-schema":"urn:cps:$D:v1","response-status":"OK","response-code":"200","response-data":{"z": 18446744073709551615,"a":1.0}}}`
	assert.Equal(t, strings.ReplaceAll(want, "$D", "org.onap.cps.ncmp.event.model.DmiAsyncRequestResponseEvent"), string(record.Value))
	assert.Equal(t, "req-1", string(record.Key))
	assert.Equal(t, []kafka.Header{{Key: "__TypeId__", Value: "org.onap.cps.ncmp.event.model.NcmpAsyncRequestResponseEvent"}}, record.Headers)
}

func TestDecodeSingleTakesEachSpelling(t *testing.T) {
	for content, want := range map[string][3]string{
		`"event":{"response-status":"200","response-code":"SUCCESS","response-data":{}}`: {"200", "SUCCESS", `{}`},
		`"eventContent":{"response-code":404,"response-data":[1]}`:                       {"404", "Not Found", `{"value":[1]}`},
		`"eventContent":{"response-code":"204"}`:                                         {"204", "No Content", `{"value":null}`},
	} {
		single, err := DecodeSingle([]byte(`{"eventCorrelationId":"r",` + content + `}`))
		require.NoError(t, err)
		assert.Equal(t, want, [3]string{string(single.Code), string(single.Status), string(single.Data)})
	}
}

func TestDecodeSingleNamesTheFault(t *testing.T) {
	for value, cause := range map[string]string{
		`[]`:                         "not a DmiAsyncRequestResponseEvent",
		"{\"a\":\"\xff\"}":           "not UTF-8",
		`{"eventContent":{}}`:        "eventCorrelationId is missing",
		`{"eventCorrelationId":"r"}`: "eventContent is missing",
		`{"eventCorrelationId":"r","event":{"response-code":"2000"}}`: "not an HTTP status",
	} {
		_, err := DecodeSingle([]byte(value))
		assert.ErrorContains(t, err, cause)
	}
}

func FuzzDecodeSingle(f *testing.F) {
	f.Add([]byte(singleValue))
	f.Add([]byte(`{"eventCorrelationId":"\"}","event":{"response-status":200,"response-code":"SUCCESS","response-data":"text"}}`))
	f.Add([]byte(`{"eventCorrelationId":"r","eventContent":{"response-code":"599"}}`))
	f.Fuzz(func(t *testing.T, value []byte) {
		single, err := DecodeSingle(value)
		if err != nil {
			return
		}
		require.Regexp(t, `^\d+$`, string(single.Code))
		require.True(t, json.Valid(single.Data) && single.Data[0] == '{', "response-data is %s", single.Data)

		again, err := DecodeSingle(single.Record("results").Value)
		require.NoError(t, err)
		require.Equal(t, single, again)

		forwarded, err := DecodeForwarded(single.Forwarded("client", "n-1", time.Time{}).Value)
		require.NoError(t, err)
		require.Equal(t, single.Content, forwarded.Content)
		require.Equal(t, single.CorrelationID, forwarded.CorrelationID)
	})
}
