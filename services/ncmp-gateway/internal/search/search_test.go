package search

import (
	"testing"

	"github.com/stretchr/testify/require"

	"example.com/ncmp/internal/problem"
)

func TestASlipDoesNotPickEveryHandleAsATarget(t *testing.T) {
	for body, cause := range map[string]string{`{"cmHandleQueryParameter":[]}`: `"cmHandleQueryParameter"`, "null": "null", "[]": "array"} {
		_, err := ParseTargets([]byte(body))
		require.ErrorContains(t, err, cause)
	}
}

func FuzzParseSearch(f *testing.F) {
	for _, condition := range [][2]string{
		{"hasAllModules", `{"moduleName":"m"}`}, {"hasAllProperties", `{"a":7},{"":null}`}, {"hasAllAdditionalProperties", `{"a":"b"}`},
		{"cmHandleWithDmiPlugin", `{"dmiPluginName":"u"}`}, {"cmHandleWithTrustLevel", `null`}, {"cmHandleWithCpsPath", `{"cpsPath":"//state"}`},
	} {
		f.Add(`{"cmHandleQueryParameters":[{"conditionName":"` + condition[0] + `","conditionParameters":[` + condition[1] + `]}]}`)
		f.Add(`{"conditions":[{"name":"` + condition[0] + `","conditionParameters":[` + condition[1] + `]}]}`)
	}
	f.Fuzz(func(t *testing.T, body string) {
		query, err := ParseTargets([]byte(body))
		if err != nil {
			var refusal *problem.Problem
			require.ErrorAs(t, err, &refusal)
			require.Equal(t, 400, refusal.Status)
		}
		require.Empty(t, query.Private)
		require.Empty(t, query.Plugins)
	})
}
