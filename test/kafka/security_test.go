package kafka_test

import (
	"crypto/ed25519"
	"crypto/rand"
	"crypto/tls"
	"crypto/x509"
	"encoding/pem"
	"net"
	"os"
	"path/filepath"
	"testing"
	"time"

	"github.com/stretchr/testify/assert"
	"github.com/stretchr/testify/require"
	"github.com/twmb/franz-go/pkg/kfake"

	"example.com/ncmp/pkg/kafka"
	"example.com/ncmp/test/stack"
)

// An identity is a self-signed certificate for one address, and so its own authority.
type identity struct {
	certFile, keyFile string
	pair              tls.Certificate
	pool              *x509.CertPool
}

func newIdentity(t *testing.T, address string) identity {
	public, private, err := ed25519.GenerateKey(nil)
	require.NoError(t, err)
	template := &x509.Certificate{NotAfter: time.Now().Add(time.Hour), IPAddresses: []net.IP{net.ParseIP(address)}}
	certificate, err := x509.CreateCertificate(rand.Reader, template, template, public, private)
	require.NoError(t, err)
	key, err := x509.MarshalPKCS8PrivateKey(private)
	require.NoError(t, err)
	save := func(kind string, der []byte) string {
		file := filepath.Join(t.TempDir(), "file.pem")
		require.NoError(t, os.WriteFile(file, pem.EncodeToMemory(&pem.Block{Type: kind, Bytes: der}), 0o600))
		return file
	}
	id := identity{certFile: save("CERTIFICATE", certificate), keyFile: save("PRIVATE KEY", key), pool: x509.NewCertPool()}
	id.pair, err = tls.LoadX509KeyPair(id.certFile, id.keyFile)
	require.NoError(t, err)
	id.pool.AddCert(id.pair.Leaf)
	return id
}

func TestSecurityProtocols(t *testing.T) {
	t.Parallel()
	server, user, stranger := newIdentity(t, "127.0.0.1"), newIdentity(t, "127.0.0.1"), newIdentity(t, "127.0.0.1")
	serverTLS := kfake.TLS(&tls.Config{Certificates: []tls.Certificate{server.pair}})
	mutualTLS := kfake.TLS(&tls.Config{Certificates: []tls.Certificate{server.pair}, ClientAuth: tls.RequireAndVerifyClientCert, ClientCAs: user.pool})
	const password = "s3cret, =å"
	sasl := func(mechanism string, more ...kfake.Opt) []kfake.Opt {
		return append(more, kfake.EnableSASL(), kfake.Superuser(mechanism, "ncmp", password))
	}
	wrongPassword := func(s *kafka.Settings) { s.Password += "!" }

	for name, c := range map[string]struct {
		broker []kfake.Opt
		right  kafka.Settings
		spoil  func(*kafka.Settings)
		cause  string
	}{
		"TLS": {[]kfake.Opt{serverTLS}, kafka.Settings{Protocol: "SSL", CAFile: server.certFile},
			func(s *kafka.Settings) { s.CAFile = stranger.certFile }, "unknown authority"},
		"mutual TLS": {[]kfake.Opt{mutualTLS}, kafka.Settings{Protocol: "SSL", CAFile: server.certFile, CertFile: user.certFile, KeyFile: user.keyFile},
			func(s *kafka.Settings) { s.CertFile, s.KeyFile = stranger.certFile, stranger.keyFile }, "can be reached"},
		"PLAIN": {sasl("PLAIN"), kafka.Settings{Protocol: "SASL_PLAINTEXT", Mechanism: "PLAIN", Username: "ncmp", Password: password},
			wrongPassword, "SASL password"},
		"SCRAM-SHA-256": {sasl("SCRAM-SHA-256"), kafka.Settings{Protocol: "SASL_PLAINTEXT", Mechanism: "SCRAM-SHA-256", Username: "ncmp", Password: password},
			wrongPassword, "SASL password"},
		"SCRAM-SHA-512 over TLS": {sasl("SCRAM-SHA-512", serverTLS),
			kafka.Settings{Protocol: "SASL_SSL", CAFile: server.certFile, Mechanism: "SCRAM-SHA-512", Username: "ncmp", Password: password},
			wrongPassword, "SASL password"},
	} {
		t.Run(name, func(t *testing.T) {
			t.Parallel()
			_, plain := startBroker(t, 1, c.broker...)
			right := c.right
			right.Brokers, right.GroupPrefix, right.SessionTimeout = plain.Brokers, plain.GroupPrefix, plain.SessionTimeout
			wrong := right
			c.spoil(&wrong)

			err := connect(t, wrong).Send(t.Context(), kafka.Record{Topic: topic, Value: []byte("refused")})[0]
			require.ErrorIs(t, err, kafka.ErrUnreachable)
			assert.ErrorContains(t, err, c.cause)
			assert.NotContains(t, err.Error(), "s3cret")

			admitted := connect(t, right)
			admitted.send(t, "admitted")
			assert.Equal(t, "admitted", admitted.join(t).nextValue(t))
		})
	}
}

func TestRotatedFilesNeedNoRestart(t *testing.T) {
	t.Parallel()
	old, renewed, files := stack.NewAuthority(t), stack.NewAuthority(t), t.TempDir()
	old.Save(files, "ncmp")
	_, settings := startBroker(t, 1, kfake.TLS(&tls.Config{
		Certificates: []tls.Certificate{renewed.Issue("broker")}, ClientAuth: tls.RequireAndVerifyClientCert, ClientCAs: renewed.Pool,
	}))
	settings.Protocol = "SSL"
	settings.CAFile, settings.CertFile, settings.KeyFile = filepath.Join(files, "CA"), filepath.Join(files, "CERT"), filepath.Join(files, "KEY")
	c := connect(t, settings)
	send := func() error { return c.Send(t.Context(), kafka.Record{Topic: topic, Value: []byte("admitted")})[0] }
	member := c.join(t)
	require.ErrorContains(t, send(), "unknown authority")

	renewed.Save(files, "ncmp")
	stack.Await(t, "the producer to use the new files", func() bool { return send() == nil })
	assert.Equal(t, "admitted", member.nextValue(t))
}

func TestTLSChecksTheBrokersName(t *testing.T) {
	t.Parallel()
	misnamed := newIdentity(t, "127.0.0.2")
	_, settings := startBroker(t, 1, kfake.TLS(&tls.Config{Certificates: []tls.Certificate{misnamed.pair}}))
	settings.Protocol, settings.CAFile = "SSL", misnamed.certFile
	_, err := connect(t, settings).catalog.Describe(t.Context(), topic)
	assert.ErrorContains(t, err, "not 127.0.0.1")
}

func TestCredentialsThatWouldBeIgnoredAreRefused(t *testing.T) {
	for cause, settings := range map[string]kafka.Settings{
		"SASL_SSL needs":           {Protocol: "SASL_SSL", Username: "ncmp"},
		"SASL credentials are set": {Protocol: "SSL", Password: "p"},
		"TLS_* files are set":      {Protocol: "PLAINTEXT", CAFile: "ca.pem"},
		"go together":              {Protocol: "SSL", CertFile: "cert.pem"},
	} {
		settings.Brokers = []string{"broker:9092"}
		assert.ErrorContains(t, settings.Validate(), cause)
	}
}
