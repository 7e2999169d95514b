package service

import (
	"context"
	"encoding/binary"
	"io"
	"net"
	"net/netip"
	"sync"
	"sync/atomic"
	"testing"
	"testing/synctest"
	"time"

	"github.com/stretchr/testify/assert"
	"github.com/stretchr/testify/require"
	"golang.org/x/net/dns/dnsmessage"
	"google.golang.org/grpc"
	"google.golang.org/grpc/credentials/insecure"
	"google.golang.org/grpc/health/grpc_health_v1"
	"google.golang.org/grpc/resolver"
	"google.golang.org/grpc/test/bufconn"
)

const (
	recoveryLimit = 30 * time.Second
	pluginTarget  = "dns:///plugin.test.:9000"
)

// A network has a DNS server and gRPC servers with default settings. It is in memory, so that tests can skip minutes.
type network struct {
	t       *testing.T
	servers map[string]*slowServer

	mu       sync.Mutex
	ips      []string
	dnsFails bool
	links    []*link
}

// A slowServer answers after the duration that a call names.
type slowServer struct {
	grpc_health_v1.UnimplementedHealthServer
	listener *bufconn.Listener
	calls    atomic.Int64
}

func (s *slowServer) Check(ctx context.Context, call *grpc_health_v1.HealthCheckRequest) (*grpc_health_v1.HealthCheckResponse, error) {
	s.calls.Add(1)
	delay, err := time.ParseDuration(call.GetService())
	select {
	case <-time.After(delay):
	case <-ctx.Done():
	}
	return &grpc_health_v1.HealthCheckResponse{}, err
}

// A link can swallow all traffic and stay open.
type link struct {
	net.Conn
	silent, closed atomic.Bool
}

func (l *link) Write(data []byte) (int, error) {
	if l.silent.Load() {
		return len(data), nil
	}
	return l.Conn.Write(data)
}

func (l *link) Read(data []byte) (int, error) {
	for {
		if n, err := l.Conn.Read(data); err != nil || !l.silent.Load() {
			return n, err
		}
	}
}

func (l *link) Close() error {
	l.closed.Store(true)
	return l.Conn.Close()
}

func inNetwork(t *testing.T, test func(*network)) {
	var current atomic.Pointer[network]
	system := net.DefaultResolver
	t.Cleanup(func() { net.DefaultResolver = system })
	net.DefaultResolver = &net.Resolver{PreferGo: true, Dial: func(context.Context, string, string) (net.Conn, error) {
		n := current.Load()
		if n == nil {
			return nil, net.ErrClosed
		}
		client, server := net.Pipe()
		go n.answerDNS(server)
		return client, nil
	}}
	// Package net makes channels at its first lookup, and those must not belong to a bubble.
	_, err := net.DefaultResolver.LookupHost(t.Context(), "plugin.test.")
	require.Error(t, err)

	synctest.Test(t, func(t *testing.T) {
		n := &network{t: t, servers: map[string]*slowServer{}, ips: []string{"127.0.0.1"}}
		current.Store(n)
		for _, address := range []string{"127.0.0.1:9000", "127.0.0.2:9000"} {
			s, server := &slowServer{listener: bufconn.Listen(1 << 20)}, grpc.NewServer()
			grpc_health_v1.RegisterHealthServer(server, s)
			go func() { _ = server.Serve(s.listener) }()
			t.Cleanup(server.Stop)
			n.servers[address] = s
		}
		test(n)
	})
}

func (n *network) change(edit func()) {
	n.mu.Lock()
	defer n.mu.Unlock()
	edit()
}

func (n *network) answerDNS(conn net.Conn) {
	defer conn.Close()
	var size uint16
	if binary.Read(conn, binary.BigEndian, &size) != nil {
		return
	}
	var message dnsmessage.Message
	query, _ := io.ReadAll(io.LimitReader(conn, int64(size)))
	if !assert.NoError(n.t, message.Unpack(query)) {
		return
	}
	question := message.Questions[0]
	message.Response, message.Authoritative = true, true
	n.change(func() {
		switch {
		case n.dnsFails:
			message.RCode = dnsmessage.RCodeServerFailure
		case len(n.ips) == 0:
			message.RCode = dnsmessage.RCodeNameError
		case question.Type == dnsmessage.TypeA:
			for _, ip := range n.ips {
				message.Answers = append(message.Answers, dnsmessage.Resource{
					Header: dnsmessage.ResourceHeader{Name: question.Name, Class: question.Class}, Body: &dnsmessage.AResource{A: netip.MustParseAddr(ip).As4()},
				})
			}
		}
	})
	answer, err := message.Pack()
	assert.NoError(n.t, err)
	_, _ = conn.Write(append(binary.BigEndian.AppendUint16(nil, uint16(len(answer))), answer...))
}

// dial returns a function that makes a call which the server answers after delay.
func (n *network) dial(options ...grpc.DialOption) (call func(delay, timeout time.Duration) error) {
	conn, err := Dial(pluginTarget, insecure.NewCredentials(), append(options, grpc.WithContextDialer(func(ctx context.Context, address string) (net.Conn, error) {
		conn, err := n.servers[address].listener.DialContext(ctx)
		l := &link{Conn: conn}
		n.change(func() { n.links = append(n.links, l) })
		return l, err
	}))...)
	require.NoError(n.t, err)
	n.t.Cleanup(func() { require.NoError(n.t, conn.Close()) })
	return func(delay, timeout time.Duration) error {
		ctx, cancel := context.WithTimeout(n.t.Context(), timeout)
		defer cancel()
		_, err := grpc_health_v1.NewHealthClient(conn).Check(ctx, &grpc_health_v1.HealthCheckRequest{Service: delay.String()})
		return err
	}
}

func (n *network) silenceLinks() {
	n.change(func() {
		for _, l := range n.links {
			l.silent.Store(true)
		}
	})
}

func (n *network) openLinks() (open int) {
	synctest.Wait()
	n.change(func() {
		for _, l := range n.links {
			if !l.closed.Load() {
				open++
			}
		}
	})
	return open
}

// requireRecovery makes a call each second, and expects all to succeed that begin after recoveryLimit.
func (n *network) requireRecovery(call func(delay, timeout time.Duration) error, timeout time.Duration) {
	var calls sync.WaitGroup
	for since := time.Duration(0); since < 2*recoveryLimit; since += time.Second {
		calls.Go(func() {
			if err := call(0, timeout); since >= recoveryLimit {
				assert.NoError(n.t, err, "after %s", since)
			}
		})
		time.Sleep(time.Second)
	}
	calls.Wait()
}

func TestASilentConnectionIsReplaced(t *testing.T) {
	list := grpc.WithResolvers(replicaResolver{fixed: []resolver.Address{{Addr: "127.0.0.1:9000"}, {Addr: "127.0.0.2:9000"}}})
	for name, c := range map[string]struct {
		timeout  time.Duration
		options  []grpc.DialOption
		dnsFails bool
		links    int
	}{
		"short calls":        {timeout: 200 * time.Millisecond, links: 1},
		"long calls":         {timeout: time.Minute, links: 1},
		"while DNS is down":  {timeout: time.Minute, dnsFails: true, links: 1},
		"a list of replicas": {timeout: time.Minute, options: []grpc.DialOption{list}, links: 2},
	} {
		t.Run(name, func(t *testing.T) {
			inNetwork(t, func(n *network) {
				call := n.dial(c.options...)
				require.NoError(n.t, call(0, time.Second))
				synctest.Wait()
				n.silenceLinks()
				n.change(func() { n.dnsFails = c.dnsFails })
				n.requireRecovery(call, c.timeout)
				require.Equal(n.t, c.links, n.openLinks(), "the silent ones are closed")
			})
		})
	}
}

func TestACallThatIsLostWithItsConnectionIsNotRepeated(t *testing.T) {
	inNetwork(t, func(n *network) {
		call := n.dial()
		time.AfterFunc(time.Second, n.silenceLinks)
		require.Error(n.t, call(2*time.Second, time.Minute))
		require.EqualValues(n.t, 1, n.servers["127.0.0.1:9000"].calls.Load())
		require.NoError(n.t, call(0, time.Second))
	})
}

func TestSlowCallsAreNeitherCutNorRepeated(t *testing.T) {
	inNetwork(t, func(n *network) {
		call := n.dial()
		var calls sync.WaitGroup
		for range 20 {
			calls.Go(func() { assert.NoError(n.t, call(5*time.Minute, 6*time.Minute)) })
			time.Sleep(7 * time.Second)
		}
		calls.Wait()
		require.EqualValues(n.t, 20, n.servers["127.0.0.1:9000"].calls.Load())
		require.Equal(n.t, 1, n.openLinks())
	})
}

func TestAConnectionThatAnswersOrIsIdleStays(t *testing.T) {
	inNetwork(t, func(n *network) {
		call := n.dial()
		var slow sync.WaitGroup
		slow.Go(func() { assert.NoError(n.t, call(2*time.Minute, 3*time.Minute)) })
		for range 20 {
			require.NoError(n.t, call(8*time.Second, time.Minute))
		}
		slow.Wait()
		n.change(func() { n.ips = nil })
		time.Sleep(5 * time.Minute)
		require.NoError(n.t, call(0, time.Second), "even while its name is missing")
		n.change(func() { assert.Len(n.t, n.links, 1) })
	})
}

func TestANameThatWasMissingIsFoundAgain(t *testing.T) {
	for _, outage := range []time.Duration{30 * time.Second, 200 * time.Second, 10 * time.Minute} {
		inNetwork(t, func(n *network) {
			n.ips = nil
			call := n.dial()
			require.ErrorContains(n.t, call(0, time.Second), "no such host")
			time.Sleep(outage)
			n.change(func() { n.ips = []string{"127.0.0.1"} })
			n.requireRecovery(call, time.Second)
		})
	}
}

func TestANewReplicaGetsCallsWhileTheOldOneStaysConnected(t *testing.T) {
	inNetwork(t, func(n *network) {
		call := n.dial()
		require.NoError(n.t, call(0, time.Second))
		n.change(func() { n.ips = append(n.ips, "127.0.0.2") })
		time.Sleep(recoveryLimit)
		for range 10 {
			require.NoError(n.t, call(0, time.Second))
		}
		require.EqualValues(n.t, 5, n.servers["127.0.0.2:9000"].calls.Load())
	})
}
