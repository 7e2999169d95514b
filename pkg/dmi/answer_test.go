package dmi

import (
	"encoding/json"
	"testing"
	"unicode/utf8"

	"github.com/stretchr/testify/require"
)

func FuzzValidJSON(f *testing.F) {
	for _, seed := range []string{``, ` {} `, `{}{}`, `{"a":1,"a":2}`, `"\ud800"`, "\"\xff\"", `[1,]`, `01`, `1e999`} {
		f.Add([]byte(seed))
	}
	f.Fuzz(func(t *testing.T, body []byte) {
		require.Equal(t, json.Valid(body) && utf8.Valid(body), ValidJSON(body))
	})
}
