package kafka

import (
	"encoding/pem"
	"fmt"
	"io"
	"log"
	"net/http"
	"net/http/httptest"
	"os"
	"path/filepath"
	"sync/atomic"
	"testing"
	"time"

	"github.com/rs/zerolog"
	"github.com/stretchr/testify/assert"
	"github.com/stretchr/testify/require"
)

// A tokenEndpoint issues the tokens "1", "2" and so on, over TLS.
type tokenEndpoint struct {
	settings Settings
	calls    atomic.Int32
	down     atomic.Bool
}

func newTokenEndpoint(t *testing.T) *tokenEndpoint {
	e := &tokenEndpoint{}
	server := httptest.NewUnstartedServer(http.HandlerFunc(func(w http.ResponseWriter, r *http.Request) {
		call := e.calls.Add(1)
		assert.NoError(t, r.ParseForm())
		assert.Equal(t, "audience=kafka&grant_type=client_credentials&scope=read+write", r.PostForm.Encode())
		w.Header().Set("Content-Type", "application/json")
		switch id, secret, _ := r.BasicAuth(); {
		case e.down.Load():
			w.WriteHeader(http.StatusServiceUnavailable)
		case id != "ncmp" || secret != "s3cret":
			w.WriteHeader(http.StatusUnauthorized)
			_, _ = io.WriteString(w, `{"error":"invalid_client"}`)
		default:
			_, _ = fmt.Fprintf(w, `{"access_token":"%d","expires_in":1000}`, call)
		}
	}))
	server.Config.ErrorLog = log.New(io.Discard, "", 0)
	server.StartTLS()
	t.Cleanup(server.Close)
	e.settings = Settings{
		Brokers: []string{"broker:9093"}, Protocol: "SASL_SSL", Mechanism: "OAUTHBEARER", OAuthTokenURL: server.URL, OAuthCAFile: filepath.Join(t.TempDir(), "ca.crt"),
		OAuthClientID: "ncmp", OAuthClientSecret: "s3cret", OAuthScope: "read write", OAuthAudience: "kafka",
	}
	require.NoError(t, os.WriteFile(e.settings.OAuthCAFile, pem.EncodeToMemory(&pem.Block{Type: "CERTIFICATE", Bytes: server.Certificate().Raw}), 0o600))
	return e
}

func TestATokenIsSharedRenewedEarlyAndOutlastsAnOutage(t *testing.T) {
	endpoint := newTokenEndpoint(t)
	p, err := newTokenProvider(endpoint.settings, zerolog.Nop())
	require.NoError(t, err)
	after := func(seconds time.Duration) string {
		p.refresh, p.expires = p.refresh.Add(-seconds*time.Second), p.expires.Add(-seconds*time.Second)
		token, err := p.Token()
		if err != nil {
			return err.Error()
		}
		return token.Token
	}

	assert.Equal(t, "1", after(0))
	assert.Equal(t, "1", after(700))
	assert.Equal(t, "2", after(110))
	endpoint.down.Store(true)
	assert.Equal(t, "2", after(810))
	assert.Contains(t, after(200), "503")
	for range 100 {
		assert.Contains(t, after(0), "503")
	}
	assert.Less(t, endpoint.calls.Load(), int32(50), "a failure is shared too")
	endpoint.down.Store(false)
	assert.Equal(t, fmt.Sprint(endpoint.calls.Load()+1), after(1))
}

func TestAFailureToGetATokenNamesItsCauseAndNoSecret(t *testing.T) {
	for cause, spoil := range map[string]func(*Settings){
		"invalid_client":    func(s *Settings) { s.OAuthClientSecret += "!" },
		"unknown authority": func(s *Settings) { s.OAuthCAFile = "" },
	} {
		settings := newTokenEndpoint(t).settings
		spoil(&settings)
		p, err := newTokenProvider(settings, zerolog.Nop())
		require.NoError(t, err)
		_, err = p.Token()
		require.ErrorContains(t, err, cause)
		assert.NotContains(t, err.Error(), "s3cret")
	}
}

func TestOAuthSettingsThatCannotWorkAreRefused(t *testing.T) {
	right := newTokenEndpoint(t).settings
	require.NoError(t, right.Validate())
	for cause, spoil := range map[string]func(*Settings){
		"OAUTHBEARER needs":       func(s *Settings) { s.OAuthClientSecret = "" },
		"SASL_MECHANISM":          func(s *Settings) { s.Mechanism = "PLAIN" },
		"a protocol with SASL":    func(s *Settings) { s.Protocol = "SSL" },
		"does not use":            func(s *Settings) { s.Username = "ncmp" },
		"must be an https":        func(s *Settings) { s.OAuthTokenURL = "sso.example/token" },
		"without a user name":     func(s *Settings) { s.OAuthTokenURL = "https://ncmp:s3cret@sso.example/token" },
		"_TOKEN_URL is not https": func(s *Settings) { s.OAuthTokenURL = "http://sso.example/token" },
	} {
		settings := right
		spoil(&settings)
		assert.ErrorContains(t, settings.Validate(), cause)
	}
}
