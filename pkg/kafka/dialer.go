package kafka

import (
	"context"
	"crypto/tls"
	"net"
	"time"

	"github.com/IBM/sarama"

	"example.com/ncmp/pkg/certs"
)

const (
	dialTimeout      = 5 * time.Second
	handshakeTimeout = 30 * time.Second
)

// dialWithin makes a client's connections close when ctx ends. That is the one
// way to interrupt a sarama call that waits for a broker.
func (c *Cluster) dialWithin(ctx context.Context, config *sarama.Config) *sarama.Config {
	config.Net.Proxy.Enable, config.Net.Proxy.Dialer = true, dialer{ctx, c.tls}
	return config
}

// dialer also does the TLS handshake, since sarama would keep its first certificates for ever.
type dialer struct {
	ctx context.Context
	tls *certs.Source // nil for plain text
}

func (d dialer) Dial(network, address string) (net.Conn, error) {
	conn, err := (&net.Dialer{Timeout: dialTimeout}).DialContext(d.ctx, network, address)
	if err != nil {
		return nil, err
	}
	// sarama can tell that an idle connection is dead only if it is not wrapped.
	if socket := conn; d.ctx.Done() != nil {
		conn = contextConn{socket, context.AfterFunc(d.ctx, func() { _ = socket.Close() })}
	}
	if d.tls == nil {
		return conn, nil
	}
	return d.handshake(conn, address)
}

func (d dialer) handshake(conn net.Conn, address string) (net.Conn, error) {
	ctx, cancel := context.WithTimeout(d.ctx, handshakeTimeout)
	defer cancel()
	config := d.tls.Client()
	config.ServerName, _, _ = net.SplitHostPort(address) // it has been dialled
	secured := tls.Client(conn, config)
	if err := secured.HandshakeContext(ctx); err != nil {
		_ = conn.Close()
		return nil, err
	}
	return secured, nil
}

type contextConn struct {
	net.Conn
	forget func() bool
}

func (c contextConn) Close() error {
	c.forget()
	return c.Conn.Close()
}
