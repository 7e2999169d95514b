package stack

import (
	"crypto"
	"crypto/rand"
	"crypto/rsa"
	"crypto/sha256"
	"crypto/tls"
	"encoding/base64"
	"encoding/json"
	"io"
	"maps"
	"net/http"
	"net/http/httptest"
	"net/url"
	"sync"
	"sync/atomic"
	"testing"
	"time"

	"github.com/stretchr/testify/require"
)

var unpadded = base64.RawURLEncoding.EncodeToString

// An Issuer publishes one key over HTTPS, and answers 503 while it has none. It signs in whoever gives a name.
type Issuer struct {
	URL string
	Key atomic.Pointer[rsa.PrivateKey]
	// grants has the form of each sign-in, by its code.
	grants sync.Map
}

// NewIssuer serves until the test ends.
func NewIssuer(t *testing.T, authority *Authority) *Issuer {
	i := &Issuer{}
	server := httptest.NewUnstartedServer(http.HandlerFunc(func(w http.ResponseWriter, r *http.Request) {
		switch key := i.Key.Load(); {
		case key == nil:
			w.WriteHeader(http.StatusServiceUnavailable)
		case r.URL.Path == "/.well-known/openid-configuration":
			_ = json.NewEncoder(w).Encode(Object{"issuer": i.URL, "jwks_uri": i.URL + "/keys", "authorization_endpoint": i.URL + "/authorize", "token_endpoint": i.URL + "/token"})
		case r.URL.Path == "/authorize":
			i.authorize(w, r)
		case r.URL.Path == "/token":
			i.redeem(t, w, r)
		default:
			_ = json.NewEncoder(w).Encode(Object{"keys": []Object{{"kty": "of the future"}, {"kty": "RSA", "e": "AQAB", "n": unpadded(key.N.Bytes())}}})
		}
	}))
	i.URL, server.TLS = "https://"+server.Listener.Addr().String(), &tls.Config{Certificates: []tls.Certificate{authority.Issue("issuer")}}
	server.StartTLS()
	t.Cleanup(server.Close)
	return i
}

func (i *Issuer) authorize(w http.ResponseWriter, r *http.Request) {
	if r.FormValue("name") == "" {
		_, _ = io.WriteString(w, `<!DOCTYPE html><form method="post">The issuer asks your name <input name="name"></form>`)
		return
	}
	code := rand.Text()
	i.grants.Store(code, r.Form)
	http.Redirect(w, r, r.FormValue("redirect_uri")+"?"+url.Values{"code": {code}, "state": {r.FormValue("state")}}.Encode(), http.StatusSeeOther)
}

// redeem gives a reader's token, once, to whoever has the verifier of a code's challenge.
func (i *Issuer) redeem(t *testing.T, w http.ResponseWriter, r *http.Request) {
	stored, _ := i.grants.LoadAndDelete(r.FormValue("code"))
	grant, _ := stored.(url.Values)
	digest := sha256.Sum256([]byte(r.FormValue("code_verifier")))
	if grant.Get("code_challenge") != unpadded(digest[:]) || grant.Get("redirect_uri") != r.FormValue("redirect_uri") || grant.Get("client_id") != r.FormValue("client_id") {
		http.Error(w, `{"error":"invalid_grant"}`, http.StatusBadRequest)
		return
	}
	w.Header().Set("Content-Type", "application/json")
	token := i.Token(t, i.Key.Load(), Object{"azp": grant.Get("name"), "realm": Object{"roles": []string{"ncmp-read"}}})
	_ = json.NewEncoder(w).Encode(Object{"access_token": token, "token_type": "Bearer"})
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
