package e2e

import (
	"crypto/tls"
	"net/http"
	"strings"
	"testing"

	"github.com/stretchr/testify/assert"
	"github.com/stretchr/testify/require"
	"google.golang.org/grpc"
	"google.golang.org/grpc/credentials"
	"google.golang.org/grpc/credentials/insecure"
	"google.golang.org/grpc/health/grpc_health_v1"

	"example.com/ncmp/test/stack"
)

func answersGRPC(t *testing.T, p *stack.Process, security credentials.TransportCredentials) bool {
	conn, err := grpc.NewClient(p.GRPC, grpc.WithTransportCredentials(security))
	require.NoError(t, err)
	defer conn.Close()
	_, err = grpc_health_v1.NewHealthClient(conn).Check(t.Context(), &grpc_health_v1.HealthCheckRequest{})
	return err == nil
}

func (l *locked) testMutualTLS(t *testing.T) {
	with := func(own ...tls.Certificate) credentials.TransportCredentials {
		return credentials.NewTLS(l.authority.Client(own...))
	}
	for _, p := range []*stack.Process{l.Gateways[0], l.Forwarders[0], l.Coordinators[0], l.Stub} {
		assert.True(t, answersGRPC(t, p, with(l.authority.Issue("ncmp"))))
		assert.False(t, answersGRPC(t, p, insecure.NewCredentials()), "without TLS")
		assert.False(t, answersGRPC(t, p, with()), "without a certificate")
		assert.False(t, answersGRPC(t, p, with(stack.NewAuthority(t).Issue("ncmp"))), "from another authority")
		assert.False(t, answersGRPC(t, p, with(l.authority.Issue("plugin"))), "with a name that is not listed")
	}
	plain, err := http.Get("http://" + l.Gateways[0].HTTP + "/actuator/health")
	require.NoError(t, err)
	defer plain.Body.Close()
	assert.Equal(t, 400, plain.StatusCode)
}

// testRotation replaces every certificate and the authority, under gateways that keep running.
func (l *locked) testRotation(t *testing.T) {
	old, renewed := l.authority, stack.NewAuthority(t)
	renewed.Save(l.certs, "ncmp")
	for _, p := range append(l.services(), l.Stub) {
		p.HTTPS = &http.Transport{TLSClientConfig: renewed.Client()}
		p.AwaitReady()
		stack.Await(t, "the new authority", func() bool { return answersGRPC(t, p, credentials.NewTLS(renewed.Client(renewed.Issue("ncmp")))) })
		assert.False(t, answersGRPC(t, p, credentials.NewTLS(renewed.Client(old.Issue("ncmp")))))
	}
	// That makes the gateways connect anew.
	peers := append(stack.Replicas{l.Stub}, l.Forwarders...)
	peers.Kill()
	peers.Start()
	for _, device := range []string{"device-1", "device-2"} {
		for _, query := range []string{"", "&keep=true"} {
			var answer stack.Response
			stack.Await(t, "a read of "+device, func() bool {
				answer = l.as(t, "read", get, stack.DataPath(device, "radio:node")+query, nil)
				return answer.Status == 200
			})
			if query != "" {
				answer = l.as(t, "read", get, stack.RequestPath(answer.RequestID())+"/results", nil)
			}
			assert.True(t, strings.Contains(answer.Body, `"radio:node"`), answer.Body)
		}
	}
}
