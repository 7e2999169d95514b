package stack

import (
	"crypto"
	"crypto/rand"
	"crypto/rsa"
	"crypto/sha256"
	"crypto/tls"
	"encoding/base64"
	"encoding/json"
	"maps"
	"net/http"
	"net/http/httptest"
	"sync/atomic"
	"testing"
	"time"

	"github.com/stretchr/testify/require"
)

var unpadded = base64.RawURLEncoding.EncodeToString

// An Issuer publishes one key over HTTPS, and answers 503 while it has none.
type Issuer struct {
	URL string
	Key atomic.Pointer[rsa.PrivateKey]
}

// NewIssuer serves until the test ends.
func NewIssuer(t *testing.T, authority *Authority) *Issuer {
	i := &Issuer{}
	server := httptest.NewUnstartedServer(http.HandlerFunc(func(w http.ResponseWriter, r *http.Request) {
		switch key := i.Key.Load(); {
		case key == nil:
			w.WriteHeader(http.StatusServiceUnavailable)
		case r.URL.Path == "/.well-known/openid-configuration":
			_ = json.NewEncoder(w).Encode(Object{"issuer": i.URL, "jwks_uri": i.URL + "/keys"})
		default:
			_ = json.NewEncoder(w).Encode(Object{"keys": []Object{{"kty": "of the future"}, {"kty": "RSA", "e": "AQAB", "n": unpadded(key.N.Bytes())}}})
		}
	}))
	i.URL, server.TLS = "https://"+server.Listener.Addr().String(), &tls.Config{Certificates: []tls.Certificate{authority.Issue("issuer")}}
	server.StartTLS()
	t.Cleanup(server.Close)
	return i
}

// NewKey is short, to be quick.
func NewKey(t *testing.T) *rsa.PrivateKey {
	key, err := rsa.GenerateKey(rand.Reader, 1024)
	require.NoError(t, err)
	return key
}

// Unsigned is an admin's token, but for what changes says.
func (i *Issuer) Unsigned(t *testing.T, algorithm string, changes Object) string {
	claims := Object{"iss": i.URL, "aud": []string{"account", "ncmp"}, "exp": time.Now().Add(time.Hour).Unix(), "azp": "root", "realm": Object{"roles": []string{"ncmp-admin"}}}
	maps.Copy(claims, changes)
	encoded, err := json.Marshal(claims)
	require.NoError(t, err)
	return unpadded([]byte(`{"alg":"`+algorithm+`"}`)) + "." + unpadded(encoded)
}

// Token is Unsigned, signed.
func (i *Issuer) Token(t *testing.T, key *rsa.PrivateKey, changes Object) string {
	text := i.Unsigned(t, "RS256", changes)
	digest := sha256.Sum256([]byte(text))
	signature, err := rsa.SignPKCS1v15(nil, key, crypto.SHA256, digest[:])
	require.NoError(t, err)
	return text + "." + unpadded(signature)
}
