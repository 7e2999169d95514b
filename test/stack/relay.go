package stack

import (
	"context"
	"io"
	"net"
	"sync"
	"testing"
)

// Relay stands before a server that tests share, so that one test can lose it.
type Relay struct {
	Address string

	t        testing.TB
	target   string
	cut      func()
	listener net.Listener
}

// NewRelay passes connections on to target.
func NewRelay(t testing.TB, target string) *Relay {
	r := &Relay{Address: FreeAddress(), t: t, target: target}
	r.Restore()
	t.Cleanup(r.Cut)
	return r
}

// Cut breaks all connections, and refuses new ones.
func (r *Relay) Cut() {
	r.cut()
}

// RefuseNew leaves the open connections alone, as a new firewall rule would.
func (r *Relay) RefuseNew() {
	_ = r.listener.Close()
}

// Restore undoes Cut.
func (r *Relay) Restore() {
	listener := Listen(r.t, r.Address)
	ctx, cancel := context.WithCancel(context.Background())
	var all sync.WaitGroup
	r.listener = listener
	r.cut = func() {
		cancel()
		_ = listener.Close()
		all.Wait()
	}
	all.Go(func() {
		for client, err := listener.Accept(); err == nil; client, err = listener.Accept() {
			all.Go(func() { r.relay(ctx, client) })
		}
	})
}

func (r *Relay) relay(ctx context.Context, client net.Conn) {
	defer client.Close()
	server, err := net.Dial("tcp", r.target)
	if err != nil {
		return
	}
	defer server.Close()
	ctx, ended := context.WithCancel(ctx)
	defer ended()
	for from, to := range map[net.Conn]net.Conn{client: server, server: client} {
		go func() {
			defer ended()
			_, _ = io.Copy(to, from)
		}()
	}
	<-ctx.Done()
}
