package datajob

import (
	"encoding/json"
	"testing"

	"github.com/stretchr/testify/assert"
	"github.com/stretchr/testify/require"

	"example.com/ncmp/services/ncmp-gateway/internal/inventory"
)

func jobWith(operations string) []byte {
	return []byte(`{"dataJobWriteRequest":{"data":` + operations + `}}`)
}

func TestABadJobIsRefusedWithItsCause(t *testing.T) {
	const one = `{"path":"/A=1","op":"add"}`
	for body, cause := range map[string]string{
		"": "It is empty", "{": "not JSON at line 1", "{}": "no dataJobWriteRequest.data",
		string(jobWith(`{}`)):                                    "must be a JSON array",
		string(jobWith(`[` + one + `,{"op":"add"}]`)):            "Operation 2 of the data job needs a path",
		string(jobWith(`[{"path":1}]`)):                          "/dataJobWriteRequest/data/0/path",
		string(jobWith(`[{"path":"/A=1","path":"/A=2"}]`)):       "duplicate",
		string(jobWith(`[` + one + `,` + one + `,` + one + `]`)): "at most 2",
	} {
		_, err := ParseWrite("j", []byte(body), 2)
		assert.ErrorContains(t, err, cause, body)
	}
}

func FuzzParseWrite(f *testing.F) {
	f.Add(jobWith(`[{"path":"/A=1","op":"add","operationId":7,"value":{"k":1.10}},{"path":"/A=2","op":"remove"}]`))
	f.Fuzz(func(t *testing.T, body []byte) {
		job, err := ParseWrite("j", body, 10)
		if err != nil {
			return
		}
		subJobs, _, err := job.Split(func(path string) *inventory.Handle { return &inventory.Handle{DataProducer: path} })
		require.NoError(t, err)
		sent := 0
		for _, subJob := range subJobs {
			var decoded struct{ Data []json.RawMessage }
			text, err := job.Body(subJob)
			require.NoError(t, err)
			require.NoError(t, json.Unmarshal(text, &decoded))
			sent += len(decoded.Data)
		}
		require.Len(t, job.Operations, sent)
	})
}
