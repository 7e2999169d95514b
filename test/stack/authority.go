package stack

import (
	"crypto/ecdsa"
	"crypto/elliptic"
	"crypto/rand"
	"crypto/tls"
	"crypto/x509"
	"crypto/x509/pkix"
	"encoding/pem"
	"net"
	"os"
	"path/filepath"
	"testing"
	"time"

	"github.com/stretchr/testify/require"
)

// Authority issues certificates for 127.0.0.1.
type Authority struct {
	Pool *x509.CertPool

	t    testing.TB
	root tls.Certificate
}

// NewAuthority returns one that nobody trusts yet.
func NewAuthority(t testing.TB) *Authority {
	a := &Authority{t: t, Pool: x509.NewCertPool()}
	a.root = a.sign(&x509.Certificate{Subject: pkix.Name{CommonName: rand.Text()}, IsCA: true, BasicConstraintsValid: true, KeyUsage: x509.KeyUsageCertSign})
	a.Pool.AddCert(a.root.Leaf)
	return a
}

func (a *Authority) sign(template *x509.Certificate) tls.Certificate {
	key, err := ecdsa.GenerateKey(elliptic.P256(), rand.Reader)
	require.NoError(a.t, err)
	template.NotAfter = time.Now().Add(time.Hour)
	parent := a.root
	if template.IsCA {
		parent = tls.Certificate{Leaf: template, PrivateKey: key}
	}
	der, err := x509.CreateCertificate(rand.Reader, template, parent.Leaf, key.Public(), parent.PrivateKey)
	require.NoError(a.t, err)
	leaf, err := x509.ParseCertificate(der)
	require.NoError(a.t, err)
	return tls.Certificate{Certificate: [][]byte{der}, PrivateKey: key, Leaf: leaf}
}

// Issue returns a certificate for servers and clients, with a DNS name beside the address.
func (a *Authority) Issue(name string) tls.Certificate {
	return a.sign(&x509.Certificate{DNSNames: []string{name}, IPAddresses: []net.IP{net.IPv4(127, 0, 0, 1)}})
}

// Save issues a certificate, and writes or replaces the files of a directory that TLSFiles names.
func (a *Authority) Save(dir, name string) {
	issued := a.Issue(name)
	key, err := x509.MarshalPKCS8PrivateKey(issued.PrivateKey)
	require.NoError(a.t, err)
	for file, block := range map[string]*pem.Block{
		"CERT": {Type: "CERTIFICATE", Bytes: issued.Leaf.Raw}, "KEY": {Type: "PRIVATE KEY", Bytes: key}, "CA": {Type: "CERTIFICATE", Bytes: a.root.Leaf.Raw},
	} {
		require.NoError(a.t, os.WriteFile(filepath.Join(dir, file), pem.EncodeToMemory(block), 0o600))
	}
}

// TLSFiles gives the settings <prefix>_<kind>_FILE, for kinds among CERT, KEY and CA.
func TLSFiles(dir, prefix string, kinds ...string) (env []string) {
	for _, kind := range kinds {
		env = append(env, prefix+"_"+kind+"_FILE="+filepath.Join(dir, kind))
	}
	return env
}

// Client trusts the authority alone.
func (a *Authority) Client(own ...tls.Certificate) *tls.Config {
	return &tls.Config{RootCAs: a.Pool, Certificates: own}
}
