package stack

import (
	"context"
	"net"
	"sync"
	"sync/atomic"
	"testing"
)

// Relay stands before a server that tests share, so that one test can lose it.
type Relay struct {
	Address string

	t        testing.TB
	cut      func()
	listener net.Listener

	mu     sync.Mutex
	target string
	open   map[*relayed]bool
}

// relayed is one connection through a Relay.
type relayed struct {
	silent atomic.Bool
	end    func()
}

// NewRelay passes connections on to target.
func NewRelay(t testing.TB, target string) *Relay {
	r := &Relay{Address: FreeAddress(), t: t, target: target, open: map[*relayed]bool{}}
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

// Silence drops all that the open connections carry from now on, and keeps them open, as a broken proxy does. New ones work.
func (r *Relay) Silence() {
	r.mu.Lock()
	defer r.mu.Unlock()
	for connection := range r.open {
		connection.silent.Store(true)
	}
}

// Redirect breaks all connections, and passes new ones on to another target.
func (r *Relay) Redirect(target string) {
	r.mu.Lock()
	defer r.mu.Unlock()
	r.target = target
	for connection := range r.open {
		connection.end()
	}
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
	ctx, end := context.WithCancel(ctx)
	defer end()
	connection := &relayed{end: end}
	r.mu.Lock()
	target := r.target
	r.open[connection] = true
	r.mu.Unlock()
	defer func() {
		r.mu.Lock()
		defer r.mu.Unlock()
		delete(r.open, connection)
	}()
	server, err := net.Dial("tcp", target)
	if err != nil {
		return
	}
	defer server.Close()
	go func() {
		connection.copy(server, client)
		end()
	}()
	go func() {
		// A silent connection hides the server's close too.
		if connection.copy(client, server); !connection.silent.Load() {
			end()
		}
	}()
	<-ctx.Done()
}

func (c *relayed) copy(to, from net.Conn) {
	for buffer := make([]byte, 32<<10); ; {
		n, err := from.Read(buffer)
		if n > 0 && !c.silent.Load() {
			_, err = to.Write(buffer[:n])
		}
		if err != nil {
			return
		}
	}
}
