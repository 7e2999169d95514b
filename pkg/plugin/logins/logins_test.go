package logins

import (
	"crypto/ecdsa"
	"crypto/ed25519"
	"crypto/elliptic"
	"crypto/rand"
	"encoding/pem"
	"errors"
	"net"
	"os"
	"path/filepath"
	"testing"
	"time"

	"github.com/rs/zerolog"
	"github.com/stretchr/testify/assert"
	"github.com/stretchr/testify/require"
	"golang.org/x/crypto/ssh"
	"golang.org/x/crypto/ssh/knownhosts"
)

const address = "router.example:830"

func must[T any](value T, err error) T {
	if err != nil {
		panic(err)
	}
	return value
}

func newKey() (ssh.Signer, string) {
	_, private, _ := ed25519.GenerateKey(nil)
	return must(ssh.NewSignerFromKey(private)), string(pem.EncodeToMemory(must(ssh.MarshalPrivateKey(private, ""))))
}

func save(t *testing.T, dir string, files map[string]string) string {
	for name, text := range files {
		require.NoError(t, os.WriteFile(filepath.Join(dir, name), []byte(text), 0o600))
	}
	return filepath.Join(dir, "logins.yaml")
}

// logIn shakes hands with a server on loopback that the client takes for address.
func logIn(t *testing.T, file *File, name string, server *ssh.ServerConfig) error {
	config, err := file.SSHConfig(name, address)
	if err != nil {
		return err
	}
	listener := must(net.Listen("tcp", "127.0.0.1:0"))
	defer listener.Close()
	near, far := must(net.Dial("tcp", listener.Addr().String())), must(listener.Accept())
	t.Cleanup(func() { _ = far.Close() })
	defer near.Close()
	go func() { _, _, _, _ = ssh.NewServerConn(far, server) }()
	_, _, _, err = ssh.NewClientConn(near, address, config)
	return err
}

func asking(password string, hostKeys ...ssh.Signer) *ssh.ServerConfig {
	server := &ssh.ServerConfig{KeyboardInteractiveCallback: func(_ ssh.ConnMetadata, ask ssh.KeyboardInteractiveChallenge) (*ssh.Permissions, error) {
		if answers, err := ask("", "", []string{"Password:"}, []bool{false}); err != nil || answers[0] != password {
			return nil, errors.New("wrong")
		}
		return nil, nil
	}}
	for _, key := range hostKeys {
		server.AddHostKey(key)
	}
	return server
}

func TestHostKeysAreCheckedUnlessALoginOptsOut(t *testing.T) {
	known, _ := newKey()
	other, _ := newKey()
	// The library prefers this kind to the known one.
	second := must(ssh.NewSignerFromKey(must(ecdsa.GenerateKey(elliptic.P256(), rand.Reader))))
	file := must(Open(zerolog.Nop(), save(t, t.TempDir(), map[string]string{
		"logins.yaml": "core: {username: u, passwordFile: pw, knownHostsFile: hosts}\nlab: {username: u, passwordFile: pw, insecureIgnoreHostKey: true}",
		"pw":          "secret\r\n", "hosts": knownhosts.Line([]string{address}, known.PublicKey()) + "\r\n",
	})))

	assert.NoError(t, logIn(t, file, "core", asking("secret", second, known)))
	assert.ErrorAs(t, logIn(t, file, "core", asking("secret", other)), new(*knownhosts.KeyError))
	assert.NoError(t, logIn(t, file, "lab", asking("secret", other)))
	assert.ErrorContains(t, logIn(t, file, "lab", asking("another", other)), "unable to authenticate")
	assert.ErrorIs(t, logIn(t, file, "edge", asking("secret", known)), ErrUnknown)
}

func TestAnAuthorityVouchesForAHost(t *testing.T) {
	authority, _ := newKey()
	host, _ := newKey()
	certificate := &ssh.Certificate{Key: host.PublicKey(), CertType: ssh.HostCert, ValidPrincipals: []string{"router.example"}, ValidBefore: ssh.CertTimeInfinity}
	require.NoError(t, certificate.SignCert(rand.Reader, authority))
	file := must(Open(zerolog.Nop(), save(t, t.TempDir(), map[string]string{
		"logins.yaml": "core: {username: u, passwordFile: pw, knownHostsFile: hosts}", "pw": "secret",
		"hosts": "# ours\n@cert-authority [*.example]:830 " + string(ssh.MarshalAuthorizedKey(authority.PublicKey())),
	})))
	assert.NoError(t, logIn(t, file, "core", asking("secret", host, must(ssh.NewCertSigner(certificate, host)))))
}

func TestChangedFilesTakeEffect(t *testing.T) {
	host, _ := newKey()
	dir, text := t.TempDir(), "core: {username: u, passwordFile: pw, insecureIgnoreHostKey: true}\n"
	file := must(Open(zerolog.Nop(), save(t, dir, map[string]string{"logins.yaml": text, "pw": "first"})))
	works := func(name, password string) {
		require.Eventually(t, func() bool { return logIn(t, file, name, asking(password, host)) == nil }, time.Minute, 100*time.Millisecond)
	}
	save(t, dir, map[string]string{"pw": "second"})
	works("core", "second")
	save(t, dir, map[string]string{"logins.yaml": text + "edge: {username: u, passwordFile: pw, insecureIgnoreHostKey: true}"})
	works("edge", "second")
}

func TestAnUnusableFileIsRefusedWithItsCauseAndWithoutItsSecrets(t *testing.T) {
	_, key := newKey()
	for text, cause := range map[string]string{
		"":                                       "holds no login",
		"core: hunter2":                          "must map to username",
		"core: {username: u, password: hunter2}": "field password not found",
		"core: {username: u, passwordFile: hunter2, knownHostsFile: hosts}":        "passwordFile cannot be read",
		"core: {username: u, privateKeyFile: key}":                                 "either a knownHostsFile or",
		"core: {username: u, knownHostsFile: hosts}":                               "a passwordFile or a privateKeyFile",
		"core: {privateKeyFile: key, knownHostsFile: hosts}":                       "needs a username",
		"core: {username: u, privateKeyFile: hosts, knownHostsFile: hosts}":        "must hold a private key",
		"core: {username: u, privateKeyFile: key, knownHostsFile: marked}":         "byte order mark",
		"a: {username: u}\na: {username: v}":                                       "already defined",
		"a: {username: u, privateKeyFile: key, knownHostsFile: hosts}\n---\nb: {}": "more than one YAML document",
	} {
		_, err := Open(zerolog.Nop(), save(t, t.TempDir(), map[string]string{"logins.yaml": text, "key": key, "hosts": "#", "marked": "\uFEFF#"}))
		if assert.ErrorContains(t, err, cause, text) {
			assert.NotContains(t, err.Error(), "hunter2")
		}
	}
}

func FuzzParse(f *testing.F) {
	f.Add([]byte("core:\n  username: u\n  passwordFile: pw\n  insecureIgnoreHostKey: true\n"))
	f.Fuzz(func(t *testing.T, text []byte) {
		entries, err := parse(text)
		assert.True(t, (err == nil) == (len(entries) > 0))
	})
}
