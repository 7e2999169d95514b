package e2e

import (
	"io"
	"net"
	"net/http"
	"strings"
	"testing"
	"time"

	"github.com/stretchr/testify/assert"
	"github.com/stretchr/testify/require"

	"example.com/ncmp/pkg/kafka"
	"example.com/ncmp/test/stack"
)

// failedStart runs a gateway that cannot listen, and returns what it says until then.
func failedStart(t *testing.T, env ...string) string {
	output, err := stack.Command("ncmp-gateway", append([]string{"NCMP_DATA_DIR=" + t.TempDir(), "NCMP_HTTP_ADDR=127.0.0.1:none", "NCMP_GRPC_ADDR=localhost:none"}, env...)).CombinedOutput()
	require.Error(t, err)
	return string(output)
}

func TestAnOpenPortIsAnnounced(t *testing.T) {
	t.Parallel()
	assert.NotContains(t, failedStart(t), "INSECURE")
	open := failedStart(t, "NCMP_HTTP_ADDR=:none", "NCMP_GRPC_ADDR=0.0.0.0:none", "NCMP_LOG_LEVEL=error")
	assert.Contains(t, open, "INSECURE: the REST API has no authentication")
	assert.Contains(t, open, "INSECURE: gRPC is open")
}

func TestHalfAProtectionStopsTheGateway(t *testing.T) {
	t.Parallel()
	const secret = "hunter2"
	for cause, env := range map[string][]string{
		"needs NCMP_AUTH_CLIENTS_FILE":        {"NCMP_AUTH=basic"},
		"but NCMP_AUTH is none":               {"NCMP_AUTH_CLIENTS_FILE=clients.yaml"},
		"must be a bcrypt hash":               {"NCMP_AUTH=basic", "NCMP_AUTH_CLIENTS_FILE=" + saved(t, "clients: [{name: a, passwordHash: "+secret+"}]")},
		"NCMP_OIDC_ISSUER must be an https":   {"NCMP_AUTH=oidc", "NCMP_OIDC_AUDIENCE=ncmp", "NCMP_OIDC_ISSUER=http://issuer.invalid"},
		"SECURITY_AUTH_ENABLED is set":        {"SECURITY_AUTH_ENABLED=true"},
		"DMI_ALLOWED_URL_PATTERN is set":      {"DMI_ALLOWED_URL_PATTERN=.*"},
		"mutual TLS needs":                    {"NCMP_GRPC_TLS_CLIENTS=ncmp"},
		"NCMP_HTTP_TLS_KEY_FILE go together":  {"NCMP_HTTP_TLS_CERT_FILE=cert.pem"},
		"holds no PEM certificate":            {"NCMP_PLUGIN_TLS_CA_FILE=" + saved(t, secret)},
		"NCMP_PLUGIN_ALLOWED_URLS: entry 1":   {"NCMP_PLUGIN_ALLOWED_URLS=https://user:" + secret + "@dmi"},
		"NCMP_PLUGIN_TOKEN_KEY needs":         {"NCMP_PLUGIN_TOKEN_KEY=" + secret},
		"NCMP_DATABASE_URL_FILE cannot be re": {"NCMP_DATABASE_URL_FILE=postgres://user:" + secret + "@db"},
	} {
		output := failedStart(t, env...)
		assert.Contains(t, output, cause)
		assert.NotContains(t, output, secret)
	}
}

func TestAStackWithoutAuthentication(t *testing.T) {
	s := start(t, "NCMP_HTTP_CLIENT_TIMEOUT=4s")
	send := func(t *testing.T, text string) net.Conn {
		conn, err := net.Dial("tcp", s.Gateways[0].HTTP)
		require.NoError(t, err)
		t.Cleanup(func() { _ = conn.Close() })
		require.NoError(t, conn.SetDeadline(time.Now().Add(stack.Patience)))
		_, err = io.WriteString(conn, text)
		require.NoError(t, err)
		return conn
	}
	t.Run("cuts slow clients off, but not a long poll", func(t *testing.T) {
		endless := stack.NewPlugin(t, func(w http.ResponseWriter, r *http.Request, call stack.Call) {
			if !strings.Contains(call.URI, "=large") {
				stack.Hanging(w, r, call)
			}
			w.Header().Set("Content-Type", "text/plain")
			_, _ = w.Write(make([]byte, 24<<20))
		})
		s.CreateReady(t, endless.URL, "endless")
		const unfinished = " HTTP/1.1\r\nHost: ncmp\r\nContent-Length: 10\r\n\r\n{"
		stalled := map[net.Conn]string{
			send(t, "GET /ncmp/v1/requests HTTP/1.1\r\nHost: "): "",
			send(t, "POST /ncmpInventory/v1/ch"+unfinished):     "408 REQUEST_TIMEOUT",
			send(t, "POST /nowhere"+unfinished):                 "",
		}
		send(t, "GET "+stack.DataPath("endless", "large")+" HTTP/1.1\r\nHost: ncmp\r\n\r\n")
		id := s.Do(t, get, stack.DataPath("endless", "a")+"&keep=true&timeout=5s", nil).RequestID()
		assert.Contains(t, s.Do(t, get, stack.RequestPath(id)+"/results", nil).Expect(200).Body, `"endless"`)
		for conn, expected := range stalled {
			answer, err := io.ReadAll(conn)
			require.NoError(t, err)
			assert.Contains(t, string(answer), expected)
		}
		stack.Await(t, "the answer that nobody reads to be given up", func() bool {
			for _, line := range logged[struct{ Path, Error string }](t, s.Gateways, "request") {
				if strings.Contains(line.Path, "endless") && strings.Contains(line.Error, "i/o timeout") {
					return true
				}
			}
			return false
		})
	})
	t.Run("follows no redirect, and passes no token on", func(t *testing.T) {
		elsewhere := stack.NewPlugin(t, stack.Replying(200, "{}"))
		plugin := stack.NewPlugin(t, func(w http.ResponseWriter, r *http.Request, _ stack.Call) {
			http.Redirect(w, r, elsewhere.URL, http.StatusTemporaryRedirect)
		})
		s.CreateReady(t, plugin.URL, "moved")
		assertRefused(t, s.Do(t, get, stack.DataPath("moved", "a"), nil, "Authorization", "Bearer abc"), 502, `"http-code":307`)
		assert.Empty(t, elsewhere.Calls())
		assert.Empty(t, plugin.Calls()[0].Header.Get("Authorization"))
	})
	t.Run("audits a write by message", func(t *testing.T) {
		s.Kafka.Publish(t, kafka.Record{
			Topic:   s.Topics.Requests,
			Headers: []kafka.Header{{Key: "ce_id", Value: "1"}, {Key: "ce_source", Value: "app"}, {Key: "ce_keep", Value: "true"}},
			Value:   []byte(`{"operations":[{"operation":"delete","operationId":"1","datastore":"` + stack.Running + `","resourceIdentifier":"a:b","targetIds":["device-1"]}]}`),
		})
		assert.Equal(t, object{"count": 1.0, "first": []any{"delete a:b"}}, awaitAudit(t, s, "source", "app")["writes"])
	})
}
