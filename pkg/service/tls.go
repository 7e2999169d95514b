package service

import (
	"crypto/tls"
	"errors"
	"net"
	"net/netip"
	"strings"

	"github.com/rs/zerolog"
	"google.golang.org/grpc/credentials"
	"google.golang.org/grpc/credentials/insecure"

	"example.com/ncmp/pkg/certs"
)

// transport is how a service's connections are secured.
type transport struct {
	// https is nil for plain HTTP.
	https                  *tls.Config
	grpcServer, grpcClient credentials.TransportCredentials
}

func (s Settings) transport(log zerolog.Logger) (transport, error) {
	t := transport{grpcServer: insecure.NewCredentials(), grpcClient: insecure.NewCredentials()}
	if s.HTTPCertFile+s.HTTPKeyFile != "" {
		source, err := certs.Load(log, certs.Files{Prefix: "NCMP_HTTP_TLS", Cert: s.HTTPCertFile, Key: s.HTTPKeyFile})
		if err != nil {
			return t, err
		}
		t.https = source.Server()
	}
	if s.GRPCCertFile+s.GRPCKeyFile+s.GRPCCAFile == "" && len(s.GRPCClients) == 0 {
		WarnIfExposed(log, s.GRPCAddr, "gRPC is open to anyone who can reach it, with an admin's rights; set NCMP_GRPC_TLS_CERT_FILE, _KEY_FILE and _CA_FILE")
		return t, nil
	}
	if s.GRPCCertFile == "" || s.GRPCCAFile == "" {
		return t, errors.New("mutual TLS needs NCMP_GRPC_TLS_CERT_FILE, NCMP_GRPC_TLS_KEY_FILE and NCMP_GRPC_TLS_CA_FILE")
	}
	source, err := certs.Load(log, certs.Files{Prefix: "NCMP_GRPC_TLS", Cert: s.GRPCCertFile, Key: s.GRPCKeyFile, CA: s.GRPCCAFile})
	if err != nil {
		return t, err
	}
	var clients []string
	for _, name := range s.GRPCClients {
		clients = append(clients, strings.TrimSpace(name))
	}
	t.grpcServer, t.grpcClient = credentials.NewTLS(source.Server(clients...)), source.GRPCClient()
	return t, nil
}

// WarnIfExposed logs a danger, whatever the log level, unless a host:port is on loopback.
func WarnIfExposed(log zerolog.Logger, address, danger string) {
	if host, _, _ := net.SplitHostPort(address); !IsLoopback(host) {
		loud := log.Level(zerolog.WarnLevel)
		loud.Warn().Str("address", address).Msg("INSECURE: " + danger)
	}
}

// IsLoopback tells whether only this machine can reach a host.
func IsLoopback(host string) bool {
	ip, _ := netip.ParseAddr(host)
	return host == "localhost" || ip.IsLoopback()
}
