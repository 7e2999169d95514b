package kafka

import (
	"context"
	"net"
	"time"

	"github.com/IBM/sarama"
)

// dialWithin makes a client's connections close when ctx ends. That is the one
// way to interrupt a sarama call that waits for a broker.
func dialWithin(ctx context.Context, config *sarama.Config) *sarama.Config {
	config.Net.Proxy.Enable, config.Net.Proxy.Dialer = true, contextDialer{ctx, config.Net.DialTimeout}
	return config
}

type contextDialer struct {
	ctx     context.Context
	timeout time.Duration
}

func (d contextDialer) Dial(network, address string) (net.Conn, error) {
	conn, err := (&net.Dialer{Timeout: d.timeout}).DialContext(d.ctx, network, address)
	if err != nil {
		return nil, err
	}
	return contextConn{conn, context.AfterFunc(d.ctx, func() { _ = conn.Close() })}, nil
}

type contextConn struct {
	net.Conn
	forget func() bool
}

func (c contextConn) Close() error {
	c.forget()
	return c.Conn.Close()
}
