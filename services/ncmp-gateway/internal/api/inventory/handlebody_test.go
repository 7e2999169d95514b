package inventory

import (
	"encoding/json"
	"testing"
	"unicode/utf8"

	"github.com/stretchr/testify/require"

	"example.com/ncmp/services/ncmp-gateway/internal/inventory"
)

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
