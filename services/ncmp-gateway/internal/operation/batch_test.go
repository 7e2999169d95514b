package operation

import (
	"cmp"
	"encoding/json"
	"testing"

	"github.com/stretchr/testify/assert"
	"github.com/stretchr/testify/require"

	"example.com/ncmp/internal/problem"
	"example.com/ncmp/pkg/dmi"
	"example.com/ncmp/pkg/kafka"
	ncmpv1 "example.com/ncmp/proto/ncmp/v1"
)

func batchOf(name, members string) string {
	return `{"operations":[{"operation":"` + name + `","operationId":7,"datastore":"` + dmi.Running + `","resourceIdentifier":"a",` + members + `}]}`
}

// parseBatch reads and validates a batch, as an entry point and Service do between them.
func parseBatch(body []byte, maxTargets int) (Batch, error) {
	batch, err := Limits{BodyBytes: 1 << 20, Targets: maxTargets}.ParseBatch(body)
	return batch, cmp.Or(err, Request{Batch: batch, Form: ncmpv1.Form_FORM_BATCH}.validate(kafka.Topics{}))
}

func TestTheDataOfAWrite(t *testing.T) {
	for members, want := range map[string]string{
		`"data": { "z": 18446744073709551615, "a": "<é>" }`: `{"z":18446744073709551615,"a":"<é>"}`,
		`"data": "{\"a\": 1.10}"`:                           `{"a":1.10}`,
		`"data": "<a/>", "dataType": "application/xml"`:     `<a/>`,
	} {
		batch, err := parseBatch([]byte(batchOf("UPDATE", `"targetIds":["n"],`+members)), 10)
		require.NoError(t, err)
		assert.Equal(t, want, string(batch.Operations[0].Data))
	}
}

func TestBatchesThatWriteAreHeldToTheLetter(t *testing.T) {
	for body, cause := range map[string]string{
		batchOf("update", `"targetIds":["n"]`):                             "needs data",
		batchOf("update", `"targetIds":["n"],"data":"<a/>"`):               "holds no JSON",
		batchOf("delete", `"targetIds":["n"],"data":{}`):                   "takes no data",
		batchOf("delete", `"targets":["n"]`):                               "neither targetIds nor targetQuery",
		batchOf("delete", `"targetIds":["n"],"targetQuery":{}`):            "both targetIds and targetQuery",
		batchOf("delete", `"targetIds":["n"],"maxFailures":1`):             `"maxFailures"`,
		batchOf("delete", `"targetQuery":[]`):                              "cannot be a JSON array",
		`{"maxFailure":1,` + batchOf("delete", `"targetIds":["n"]`)[1:]:    `"maxFailure"`,
		`{"maxFailures":0,` + batchOf("delete", `"targetIds":["n"]`)[1:]:   "from 1 up",
		`{"maxFailures":1.5,` + batchOf("delete", `"targetIds":["n"]`)[1:]: "from 1 up",
	} {
		_, err := parseBatch([]byte(body), 10)
		assert.ErrorContains(t, err, cause, body)
	}
	_, err := parseBatch([]byte(batchOf("read", `"targetIds":["n"],"comment":"mine"`)), 10)
	assert.NoError(t, err)
}

func TestTheFingerprintOfARequestNeverChanges(t *testing.T) {
	batch, err := parseBatch([]byte(batchOf("update", `"targetIds":["n"],"data":{}`)), 10)
	require.NoError(t, err)
	idempotency := Request{Batch: batch, Options: Options{Topic: "t"}, Key: []string{"header", "k"}}.Idempotency()
	assert.Equal(t, []string{"eb99d25adf102099", "7e0b52a86e6f8201"}, []string{idempotency.GetKey()[:16], idempotency.GetFingerprint()[:16]})
}

func requireFitForClient(t *testing.T, err error) {
	var p *problem.Problem
	require.ErrorAs(t, err, &p)
	require.Equal(t, 4, p.Status/100)
}

func FuzzParseBatch(f *testing.F) {
	f.Add(batchOf("read", `"targetIds":["n",1,true,null]`))
	f.Add(batchOf("patch", `"targetQuery":{},"data":"[1]"`))
	f.Add(`{"maxFailures":"2","operations":[null]}`)
	f.Fuzz(func(t *testing.T, body string) {
		batch, err := parseBatch([]byte(body), 3)
		if err != nil {
			requireFitForClient(t, err)
			return
		}
		require.LessOrEqual(t, len(Request{Batch: batch}.References()), 3)
		for _, o := range batch.Operations {
			require.True(t, o.Data == nil || json.Valid(o.Data) || !(dmi.Answer{ContentType: o.DataType}).IsJSON())
		}
	})
}
