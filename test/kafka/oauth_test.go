package kafka_test

import (
	"crypto/rand"
	"encoding/base64"
	"fmt"
	"net/http"
	"net/http/httptest"
	"os"
	"sync/atomic"
	"testing"
	"time"

	"github.com/stretchr/testify/assert"
	"github.com/stretchr/testify/require"

	"example.com/ncmp/pkg/kafka"
)

// The broker's listener takes unsigned tokens that have the scope "kafka", and ends a session when its token expires.
func TestOAuthAgainstApacheKafka(t *testing.T) {
	address := os.Getenv("NCMP_TEST_KAFKA_OAUTH")
	if address == "" {
		t.Skip("the embedded broker has no OAUTHBEARER; scripts/with-real-servers.sh starts one that does")
	}
	t.Parallel()
	const lifetime = 3 * time.Second
	var issued atomic.Int32
	endpoint := httptest.NewServer(http.HandlerFunc(func(w http.ResponseWriter, r *http.Request) {
		issued.Add(1)
		encode := base64.RawURLEncoding.EncodeToString
		claims := fmt.Appendf(nil, `{"sub":"ncmp","scope":%q,"exp":%.3f}`, r.PostFormValue("scope"), float64(time.Now().Add(lifetime).UnixMilli())/1000)
		w.Header().Set("Content-Type", "application/json")
		_, _ = fmt.Fprintf(w, `{"access_token":"%s.%s.","expires_in":%.0f}`, encode([]byte(`{"alg":"none"}`)), encode(claims), lifetime.Seconds())
	}))
	t.Cleanup(endpoint.Close)
	name := "t" + rand.Text()[:10]
	settings := kafka.Settings{
		Brokers: []string{address}, Protocol: "SASL_PLAINTEXT", Mechanism: "OAUTHBEARER", GroupPrefix: name, SessionTimeout: 10 * time.Second,
		OAuthTokenURL: endpoint.URL, OAuthClientID: "ncmp", OAuthClientSecret: "s3cret", OAuthScope: "mail",
	}
	_, err := connect(t, settings).catalog.Describe(t.Context(), name)
	require.ErrorContains(t, err, "invalid credentials with SASL mechanism OAUTHBEARER")

	settings.OAuthScope = "kafka"
	r := &reader{t: t, client: connect(t, settings), name: name}
	_, err = r.catalog.Ensure(t.Context(), kafka.TopicSpec{Name: name, Partitions: 1})
	require.NoError(t, err)
	r.start()
	for sent, first := 0, issued.Load(); issued.Load() < first+3; sent++ {
		require.NoError(t, r.Publish(t.Context(), kafka.Record{Topic: name, Value: fmt.Append(nil, sent)}))
		r.await(fmt.Sprint(sent))
	}
	assert.Empty(t, r.resets)
	t.Log(len(r.values), r.notes)
}
