// Package certs sets up TLS from PEM files, and follows their rotation: each new connection uses what they hold then.
package certs

import (
	"context"
	"crypto/tls"
	"crypto/x509"
	"errors"
	"fmt"
	"net"
	"os"
	"path/filepath"
	"slices"

	"github.com/rs/zerolog"
	"google.golang.org/grpc/credentials"

	"example.com/ncmp/pkg/reload"
)

// Files are the values of the settings <Prefix>_CERT_FILE, _KEY_FILE and _CA_FILE. Each may be empty.
type Files struct {
	Prefix, Cert, Key, CA string
	// CAGlob, of <Prefix>_CA_GLOB, is a pattern for files of further authorities, which may come and go.
	CAGlob string
}

// Source gives TLS settings. Without a CA file, its clients trust the system's authorities.
type Source struct {
	files *reload.Value[material]
}

type material struct {
	own         []tls.Certificate
	authorities *x509.CertPool
}

// Load fails on files that cannot be used.
func Load(log zerolog.Logger, f Files) (*Source, error) {
	if (f.Cert == "") != (f.Key == "") {
		return nil, fmt.Errorf("%s_CERT_FILE and %[1]s_KEY_FILE go together", f.Prefix)
	}
	if f.CAGlob != "" && f.CA == "" {
		return nil, fmt.Errorf("%s_CA_GLOB adds to %[1]s_CA_FILE, which is not set", f.Prefix)
	}
	files, err := reload.NewReading(log, f.read, f.parse, f.Cert, f.Key, f.CA)
	if err != nil {
		return nil, fmt.Errorf("%s_*_FILE: %w", f.Prefix, err)
	}
	return &Source{files}, nil
}

// read gives the CA file together with those that CAGlob matches.
func (f Files) read(path string) ([]byte, error) {
	text, err := os.ReadFile(path)
	if err != nil || path != f.CA || f.CAGlob == "" {
		return text, err
	}
	further, err := filepath.Glob(f.CAGlob)
	if err != nil {
		return nil, fmt.Errorf("%s_CA_GLOB: %w", f.Prefix, err)
	}
	for _, path := range further {
		more, err := os.ReadFile(path)
		if err != nil {
			return nil, err
		}
		text = slices.Concat(text, []byte("\n"), more)
	}
	return text, nil
}

func (f Files) parse(contents [][]byte) (*material, error) {
	m := &material{}
	if f.Cert != "" {
		own, err := tls.X509KeyPair(contents[0], contents[1])
		if err != nil {
			return nil, fmt.Errorf("%s and %s are not a PEM certificate and its key: %w", f.Cert, f.Key, err)
		}
		m.own = []tls.Certificate{own}
	}
	if f.CA != "" {
		if m.authorities = x509.NewCertPool(); !m.authorities.AppendCertsFromPEM(contents[2]) {
			return nil, fmt.Errorf("%s holds no PEM certificate", f.CA)
		}
	}
	return m, nil
}

// Server demands a client certificate if there is a CA file, and with names, one that is issued to one of them.
func (s *Source) Server(names ...string) *tls.Config {
	return &tls.Config{GetConfigForClient: func(*tls.ClientHelloInfo) (*tls.Config, error) {
		m := s.files.Get()
		config := &tls.Config{MinVersion: tls.VersionTLS12, Certificates: m.own}
		if m.authorities != nil {
			config.ClientAuth, config.ClientCAs = tls.RequireAndVerifyClientCert, m.authorities
			config.VerifyConnection = func(state tls.ConnectionState) error { return issuedTo(state.PeerCertificates[0], names) }
		}
		return config, nil
	}}
}

func issuedTo(certificate *x509.Certificate, names []string) error {
	has := slices.Clone(certificate.DNSNames)
	for _, uri := range certificate.URIs {
		has = append(has, uri.String())
	}
	if len(names) > 0 && !slices.ContainsFunc(has, func(name string) bool { return slices.Contains(names, name) }) {
		return errors.New("the client's certificate has none of the names that may call")
	}
	return nil
}

// Client is good for one connection.
func (s *Source) Client() *tls.Config {
	m := s.files.Get()
	return &tls.Config{MinVersion: tls.VersionTLS12, Certificates: m.own, RootCAs: m.authorities}
}

// DialHTTPS is an http.Transport's DialTLSContext. The dialer's timeout covers the handshake too.
func (s *Source) DialHTTPS(dialer *net.Dialer) func(ctx context.Context, network, address string) (net.Conn, error) {
	return func(ctx context.Context, network, address string) (net.Conn, error) {
		config := s.Client()
		config.NextProtos = []string{"h2", "http/1.1"}
		return (&tls.Dialer{NetDialer: dialer, Config: config}).DialContext(ctx, network, address)
	}
}

// GRPCClient is the security of a gRPC connection.
func (s *Source) GRPCClient() credentials.TransportCredentials {
	return grpcClient{credentials.NewTLS(nil), s}
}

// grpcClient takes fresh settings for each handshake, since a tls.Config cannot change its authorities.
type grpcClient struct {
	credentials.TransportCredentials
	source *Source
}

func (c grpcClient) ClientHandshake(ctx context.Context, authority string, conn net.Conn) (net.Conn, credentials.AuthInfo, error) {
	return credentials.NewTLS(c.source.Client()).ClientHandshake(ctx, authority, conn)
}

func (c grpcClient) Clone() credentials.TransportCredentials {
	return c
}
