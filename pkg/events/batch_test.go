package events

import (
	"bytes"
	"encoding/json"
	"testing"
	"time"

	"github.com/stretchr/testify/assert"
	"github.com/stretchr/testify/require"

	"example.com/ncmp/pkg/kafka"
)

const batchValue = `{"data":{"responses":[` +
	`{"operationId":"op-1","ids":["a","b"],"resourceIdentifier":"x=<&>","options":"(depth=1)","statusCode":"0","statusMessage":"ok","result":{"z": 18446744073709551615,"a":1.0}},` +
	`{"operationId":"","ids":["c"],"statusCode":"100","statusMessage":""}]}}`

func batchRecord(value string) kafka.Record {
	return kafka.Record{Value: []byte(value), Headers: []kafka.Header{{Key: HeaderCorrelationID, Value: "req-1"}}}
}

func TestBatchRecord(t *testing.T) {
	batch, err := DecodeBatch(batchRecord(batchValue))
	require.NoError(t, err)
	batch.ID, batch.Source, batch.Time = "e-1", SourceNCMP, time.Date(2026, 3, 1, 11, 15, 30, 123456789, time.FixedZone("", 3600))
	batch.Extensions = []kafka.Header{{Key: HeaderExpectedResults, Value: "3"}}

	record := batch.Record("client")
	assert.Equal(t, batchValue, string(record.Value))
	assert.Equal(t, "req-1", string(record.Key))
	assert.True(t, IsBatch(record))
	assert.ElementsMatch(t, []kafka.Header{
		{Key: "ce_specversion", Value: "1.0"},
		{Key: "ce_id", Value: "e-1"},
		{Key: "ce_source", Value: "NCMP"},
		{Key: "ce_type", Value: "org.onap.cps.ncmp.events.async1_0_0.DataOperationEvent"},
		{Key: "ce_dataschema", Value: "urn:cps:org.onap.cps.ncmp.events.async1_0_0.DataOperationEvent:1.0.0"},
		{Key: "ce_correlationid", Value: "req-1"},
		{Key: "ce_time", Value: "2026-03-01T10:15:30.123Z"},
		{Key: "ce_expectedresults", Value: "3"},
	}, record.Headers)
}

func TestDecodeBatchTakesWhatJavaTakes(t *testing.T) {
	batch, err := DecodeBatch(batchRecord(`{"data":{"responses":[{"ids":["a"],"statusCode":103,"result":null},{"ids":["b"],"statusCode":"0","result":"text"}]}}`))
	require.NoError(t, err)
	assert.Equal(t, []Response{
		{IDs: []string{"a"}, StatusCode: ReadFailed},
		{IDs: []string{"b"}, StatusCode: Success, Result: json.RawMessage(`"text"`)},
	}, batch.Responses)
}

func TestDecodeBatchNamesTheFault(t *testing.T) {
	for value, cause := range map[string]string{
		``:                 "not a DataOperationEvent",
		"{\"a\":\"\xff\"}": "not UTF-8",
		`{"responses":[]}`: "data.responses is missing",
		`{"data":{"responses":[{"ids":[],"statusCode":"0"}]}}`: "data.responses[0] has no ids",
		`{"data":{"responses":[{"ids":["a"]}]}}`:               "data.responses[0] has no statusCode",
	} {
		_, err := DecodeBatch(batchRecord(value))
		assert.ErrorContains(t, err, cause)
	}
	_, err := DecodeBatch(kafka.Record{Value: []byte(batchValue)})
	assert.ErrorContains(t, err, "ce_correlationid is missing")
}

func TestDeviceDataNeedNotBeStrictJSON(t *testing.T) {
	const data = `{"a":1, "a":"\ud800"}`
	batch, err := DecodeBatch(batchRecord(`{"data":{"responses":[{"ids":["a"],"statusCode":"0","result":` + data + `}]}}`))
	require.NoError(t, err)
	single, err := DecodeSingle([]byte(`{"eventCorrelationId":"1","eventContent":{"response-code":200,"response-data":` + data + `}}`))
	require.NoError(t, err)
	assert.Equal(t, []string{data, data}, []string{string(batch.Responses[0].Result), string(single.Data)})
}

func FuzzDecodeBatch(f *testing.F) {
	f.Add(batchValue)
	f.Add(`{"data":{"responses":[{"ids":["\u0000\"",null],"statusCode":1e2,"result":null},{"ids":["a"],"statusCode":0,"result": [ ] }]}}`)
	f.Add(`{"data":{"responses":[]}}`)
	f.Fuzz(func(t *testing.T, value string) {
		batch, err := DecodeBatch(batchRecord(value))
		if err != nil {
			return
		}
		again, err := DecodeBatch(batch.Record("client"))
		require.NoError(t, err)
		require.Equal(t, batch.Responses, again.Responses)
	})
}

// A replay must give the same bytes in every release.
func FuzzAResponseIsWrittenAsEncodingJSONWouldWriteIt(f *testing.F) {
	f.Add("op", "device-1", "", "0")
	f.Add("a\"b\\", "<é>&\u2028", "\x00\t\x7f", "\xff")
	f.Fuzz(func(t *testing.T, operation, id, optional, code string) {
		for _, ids := range [][]string{nil, {}, {id}, {id, operation}} {
			response := Response{OperationID: operation, IDs: ids, ResourceIdentifier: optional, Options: optional, StatusCode: Code(code), StatusMessage: id, Result: []byte("{}")}
			assert.Equal(t, string(appendJSON(nil, response)), string(response.appendTo(nil)))
		}
	})
}

func TestOnlyADecodingInPlaceSharesTheRecordsBytes(t *testing.T) {
	record := batchRecord(`{"data":{"responses":[{"ids":["a"],"statusCode":"0","result" : {"n":1} }]}}`)
	own, err := DecodeBatch(record)
	require.NoError(t, err)
	shared, err := DecodeBatchInPlace(record)
	require.NoError(t, err)
	record.Value[bytes.IndexByte(record.Value, '1')] = '2'
	assert.Equal(t, `{"n":1}`, string(own.Responses[0].Result))
	assert.Equal(t, `{"n":2}`, string(shared.Responses[0].Result))
}
