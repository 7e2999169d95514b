package access

import (
	"crypto/ed25519"
	"crypto/rand"
	"crypto/tls"
	"crypto/x509"
	"encoding/json"
	"encoding/pem"
	"io"
	"net"
	"net/http"
	"net/http/httptest"
	"os"
	"path/filepath"
	"testing"
	"time"

	"github.com/go-jose/go-jose/v4"
	"github.com/go-jose/go-jose/v4/jwt"
	"github.com/rs/zerolog"
	"github.com/stretchr/testify/assert"
	"github.com/stretchr/testify/require"
)

func TestAnyNameInAClaimsPathMayHoldDots(t *testing.T) {
	var claims map[string]any
	require.NoError(t, json.Unmarshal([]byte(`{
		"https://example.org/roles": "flat",
		"realm_access": {"roles": "nested"},
		"resource_access": {"ncmp": {"roles": "plain"}, "ncmp.example.org": {"roles": "dotted"}}}`), &claims))
	for path, want := range map[string]any{
		"https://example.org/roles":              "flat",
		"realm_access.roles":                     "nested",
		"resource_access.ncmp.roles":             "plain",
		"resource_access.ncmp.example.org.roles": "dotted",
		"resource_access.ncmp.example.roles":     nil,
		"realm_access.roles.more":                nil,
	} {
		assert.Equal(t, want, claimAt(claims, path), path)
	}
}

func TestAnIssuerIsReachedThroughTheProxyOfTheEnvironment(t *testing.T) {
	const host, issuerURL = "issuer.test", "https://issuer.test"
	public, private, err := ed25519.GenerateKey(rand.Reader)
	require.NoError(t, err)
	template := &x509.Certificate{DNSNames: []string{host}, NotAfter: time.Now().Add(time.Hour)}
	certificate, err := x509.CreateCertificate(rand.Reader, template, template, public, private)
	require.NoError(t, err)
	caFile := filepath.Join(t.TempDir(), "ca.crt")
	require.NoError(t, os.WriteFile(caFile, pem.EncodeToMemory(&pem.Block{Type: "CERTIFICATE", Bytes: certificate}), 0o600))

	// One document serves for discovery and as the key set.
	issuer := httptest.NewUnstartedServer(http.HandlerFunc(func(w http.ResponseWriter, _ *http.Request) {
		assert.NoError(t, json.NewEncoder(w).Encode(map[string]any{"issuer": issuerURL, "jwks_uri": issuerURL + "/keys", "keys": []jose.JSONWebKey{{Key: public}}}))
	}))
	issuer.TLS = &tls.Config{Certificates: []tls.Certificate{{Certificate: [][]byte{certificate}, PrivateKey: private}}}
	issuer.StartTLS()
	defer issuer.Close()
	proxy := httptest.NewServer(http.HandlerFunc(func(w http.ResponseWriter, r *http.Request) {
		assert.Equal(t, "CONNECT "+host+":443", r.Method+" "+r.Host)
		server, dialErr := new(net.Dialer).DialContext(r.Context(), "tcp", issuer.Listener.Addr().String())
		client, _, hijackErr := http.NewResponseController(w).Hijack()
		if assert.NoError(t, dialErr) && assert.NoError(t, hijackErr) {
			defer client.Close()
			defer server.Close()
			// Only now, or net/http could read the first byte that this brings.
			_, _ = io.WriteString(client, "HTTP/1.1 200 OK\r\n\r\n")
			go func() { _, _ = io.Copy(server, client) }()
			_, _ = io.Copy(client, server)
		}
	}))
	defer proxy.Close()
	for name, value := range map[string]string{"HTTPS_PROXY": proxy.URL, "https_proxy": proxy.URL, "NO_PROXY": "", "no_proxy": ""} {
		t.Setenv(name, value)
	}

	gate, err := NewGate(Settings{Mode: OIDC, Issuer: issuerURL, Audience: "ncmp", IssuerCA: caFile, ClientClaim: "sub"}, zerolog.New(t.Output()))
	require.NoError(t, err)
	signer, err := jose.NewSigner(jose.SigningKey{Algorithm: jose.EdDSA, Key: private}, nil)
	require.NoError(t, err)
	token, err := jwt.Signed(signer).Claims(jwt.Claims{
		Issuer: issuerURL, Subject: "planner", Audience: jwt.Audience{"ncmp"}, Expiry: jwt.NewNumericDate(time.Now().Add(time.Hour)),
	}).Serialize()
	require.NoError(t, err)
	request := httptest.NewRequestWithContext(t.Context(), http.MethodGet, "/", nil)
	request.Header.Set("Authorization", "Bearer "+token)
	caller, err := gate.Identify(request)
	require.NoError(t, err)
	assert.Equal(t, "planner", caller.name)
}
