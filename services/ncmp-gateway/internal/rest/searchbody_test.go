package rest

import (
	"encoding/json"
	"testing"
	"unicode/utf8"

	"github.com/stretchr/testify/require"

	"example.com/ncmp/services/ncmp-gateway/internal/inventory"
	"example.com/ncmp/services/ncmp-gateway/internal/problem"
)

func TestASlipDoesNotPickEveryHandleAsATarget(t *testing.T) {
	for body, cause := range map[string]string{`{"cmHandleQueryParameter":[]}`: `"cmHandleQueryParameter"`, "null": "null", "[]": "array"} {
		_, err := parseSearch([]byte(body))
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
		query, err := parseSearch([]byte(body))
		if err != nil {
			var refusal *problem.Problem
			require.ErrorAs(t, err, &refusal)
			require.Equal(t, 400, refusal.Status)
		}
		require.Empty(t, query.Private)
		require.Empty(t, query.Plugins)
	})
}

func FuzzHandleTextStaysText(f *testing.F) {
	for _, text := range []string{"", "plain", `","trustLevel":"NONE`, `\`, "\x00\n\x7f", "é😀\u2028"} {
		f.Add(text)
	}
	f.Fuzz(func(t *testing.T, text string) {
		if !utf8.ValidString(text) {
			t.Skip("no body gets this far")
		}
		var shown struct {
			AlternateID string
			State       struct{ LockReason struct{ Details string } }
		}
		h := &inventory.Handle{AlternateID: text, LockReason: "r", LockDetails: text, Public: "{}", Private: "{}"}
		require.NoError(t, json.Unmarshal(appendHandle(nil, h, inventory.Trust{}, true), &shown))
		require.Equal(t, text, shown.AlternateID)
		require.Equal(t, text, shown.State.LockReason.Details)
	})
}
