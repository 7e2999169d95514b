package httpx

import (
	"crypto/sha256"
	"encoding/base64"
	"net/http"
	"testing"

	"github.com/stretchr/testify/require"

	"example.com/ncmp/internal/problem"
)

func FuzzCheckDigests(f *testing.F) {
	f.Add("md5=:AAAA:", []byte("{}"))
	f.Add("", []byte{})
	f.Fuzz(func(t *testing.T, others string, body []byte) {
		sum := sha256.Sum256(body)
		member := "sha-256=:" + base64.StdEncoding.EncodeToString(sum[:]) + ":"
		require.NoError(t, checkDigests(http.Header{"Content-Digest": {member}}, body))
		require.False(t, problem.IsTemporary(checkDigests(http.Header{"Content-Digest": {others, member}}, append(body, ' '))))
	})
}
