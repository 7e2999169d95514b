package kafka

import (
	"context"
	"net"
	"time"
)

// A contextDialer's connections close when its context ends. That is the one
// way to interrupt a sarama call that waits for a broker.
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
