package service

import (
	"cmp"
	"context"
	"errors"
	"net"
	"strings"
	"sync/atomic"
	"time"

	"google.golang.org/grpc/attributes"
	"google.golang.org/grpc/resolver"

	"example.com/ncmp/pkg/backoff"
)

const (
	// lookupInterval is how soon a new replica is found, whether or not its server ever ends connections.
	lookupInterval = 10 * time.Second
	// lookupPause parts two lookups that are asked for, and those of a name that does not resolve.
	lookupPause   = time.Second
	lookupTimeout = 10 * time.Second
)

// replicaResolver takes the place of gRPC's DNS resolver, which waits up to two minutes after failed
// lookups, and looks a name up again only when a connection is lost. It also replaces silent connections.
type replicaResolver struct {
	// fixed, if set, are the addresses, and the target is not looked up.
	fixed []resolver.Address
}

func (replicaResolver) Scheme() string { return "dns" }

func (r replicaResolver) Build(target resolver.Target, conn resolver.ClientConn, options resolver.BuildOptions) (resolver.Resolver, error) {
	if target.URL.Host != "" { // the target names a DNS server of its own
		return resolver.Get("dns").Build(target, conn, options)
	}
	ctx, cancel := context.WithCancel(context.Background())
	w := &addressWatcher{conn: conn, wake: NewSignal(), stop: cancel, stopped: make(chan struct{})}
	w.lookUp = func(ctx context.Context) ([]resolver.Address, error) {
		if r.fixed != nil {
			return r.fixed, nil
		}
		return lookUpHost(ctx, target.Endpoint())
	}
	go w.run(ctx)
	return w, nil
}

// lookUpHost has gRPC's defaults for a missing host or port.
func lookUpHost(ctx context.Context, endpoint string) (addresses []resolver.Address, err error) {
	host, port, err := net.SplitHostPort(endpoint)
	if err != nil {
		host, port = strings.Trim(endpoint, "[]"), "443"
	}
	ctx, cancel := context.WithTimeout(ctx, lookupTimeout)
	defer cancel()
	ips, err := net.DefaultResolver.LookupHost(ctx, cmp.Or(host, "localhost"))
	for _, ip := range ips {
		addresses = append(addresses, resolver.Address{Addr: net.JoinHostPort(ip, port)})
	}
	return addresses, err
}

// A connection is the attribute by which the balancer asks for an address to be connected anew. The old
// connection takes no further calls, and closes when its calls have ended, so none is cut or repeated.
type connection struct {
	silent  atomic.Bool
	watcher Signal
}

type connectionKey struct{}

// connectionOf is nil for an address from another resolver.
func connectionOf(address resolver.Address) *connection {
	c, _ := address.Attributes.Value(connectionKey{}).(*connection)
	return c
}

func (c *connection) replace() {
	if c != nil && !c.silent.Swap(true) {
		c.watcher.Wake()
	}
}

// String is what gRPC logs, which would otherwise read the fields while they change.
func (c *connection) String() string { return "connection" }

// An addressWatcher keeps one gRPC channel supplied with addresses.
type addressWatcher struct {
	conn    resolver.ClientConn
	lookUp  func(context.Context) ([]resolver.Address, error)
	wake    Signal
	stop    context.CancelFunc
	stopped chan struct{}

	// current belongs to run.
	current []resolver.Address
}

func (w *addressWatcher) ResolveNow(resolver.ResolveNowOptions) { w.wake.Wake() }

func (w *addressWatcher) Close() {
	w.stop()
	<-w.stopped
}

func (w *addressWatcher) run(ctx context.Context) {
	defer close(w.stopped)
	for inTrouble := true; ; {
		w.refresh(ctx, inTrouble)
		if !backoff.Sleep(ctx, lookupPause) {
			return
		}
		if len(w.current) == 0 {
			continue
		}
		select {
		case <-w.wake:
			inTrouble = true
		case <-time.After(lookupInterval - lookupPause):
			inTrouble = false
		case <-ctx.Done():
			return
		}
	}
}

// refresh keeps the known addresses through a fault of DNS. It drops them only if the name is gone and
// a connection is in trouble too, since another server may then get the address.
func (w *addressWatcher) refresh(ctx context.Context, inTrouble bool) {
	// A lookup may be slow, and a silent connection must not wait for it.
	w.update(w.current)
	found, err := w.lookUp(ctx)
	if missing, ok := errors.AsType[*net.DNSError](err); err == nil || ok && missing.IsNotFound && inTrouble {
		w.update(found)
	}
	if err != nil && len(w.current) == 0 {
		w.conn.ReportError(err)
	}
}

// update gives each address the connection that it has, unless that is silent. gRPC
// tells addresses apart by their attributes too, so a new one there means a new connection.
func (w *addressWatcher) update(addresses []resolver.Address) {
	healthy := map[string]*connection{}
	for _, address := range w.current {
		if c := connectionOf(address); !c.silent.Load() {
			healthy[address.Addr] = c
		}
	}
	// An update would make the balancer forget which replicas answer.
	changed := len(addresses) != len(w.current)
	w.current = nil
	for _, address := range addresses {
		changed = changed || healthy[address.Addr] == nil
		address.Attributes = attributes.New(connectionKey{}, cmp.Or(healthy[address.Addr], &connection{watcher: w.wake}))
		w.current = append(w.current, address)
	}
	if changed {
		_ = w.conn.UpdateState(resolver.State{Addresses: w.current}) // it fails for no addresses, and run then asks again
	}
}
