// Package netconftest is a scripted NETCONF device on loopback, for what no real one can be made to do.
package netconftest

import (
	"crypto/ed25519"
	"errors"
	"fmt"
	"html"
	"io"
	"net"
	"slices"
	"strings"
	"sync"
	"sync/atomic"
	"testing"

	"github.com/stretchr/testify/require"
	"golang.org/x/crypto/ssh"

	"example.com/ncmp/services/dmi-plugin-netconf/internal/netconf"
)

// Password is the one that a Server takes.
const Password = "open sesame"

// What a script can return, besides the content of a reply.
const (
	OK      = "<ok/>"
	HangUp  = "hang up"
	Silence = "silence"
)

// Refusal is the content of a reply with an rpc-error.
func Refusal(tag, message string) string {
	return "<rpc-error><error-type>application</error-type><error-tag>" + tag + "</error-tag><error-severity>error</error-severity>" +
		"<error-message>" + message + "</error-message></rpc-error>"
}

// Call is an operation that a Server got.
type Call struct {
	// Session counts from 1.
	Session   int
	Operation *netconf.Element
	XML       string
}

// Name is that of the operation, such as lock.
func (c Call) Name() string {
	return c.Operation.Name.Local
}

// Server answers until the test ends.
type Server struct {
	Address string
	// RefuseLogins keeps new sessions out.
	RefuseLogins atomic.Bool

	capabilities []string
	script       func(Call) string

	mu         sync.Mutex
	calls      []Call
	sessions   int
	sockets    map[net.Conn]bool
	subscribed []*netconf.Framer
}

// Start serves a device that answers each call as script says.
func Start(t testing.TB, capabilities []string, script func(Call) string) *Server {
	listener, err := net.Listen("tcp", "127.0.0.1:0")
	require.NoError(t, err)
	s := &Server{Address: listener.Addr().String(), capabilities: capabilities, script: script, sockets: map[net.Conn]bool{}}
	config := &ssh.ServerConfig{PasswordCallback: func(_ ssh.ConnMetadata, password []byte) (*ssh.Permissions, error) {
		if string(password) != Password || s.RefuseLogins.Load() {
			return nil, errors.New("refused")
		}
		return nil, nil
	}}
	hostKey, err := ssh.NewSignerFromKey(ed25519.NewKeyFromSeed(make([]byte, ed25519.SeedSize)))
	require.NoError(t, err)
	config.AddHostKey(hostKey)
	go func() {
		for socket, err := listener.Accept(); err == nil; socket, err = listener.Accept() {
			go s.serve(socket, config)
		}
	}()
	t.Cleanup(func() {
		_ = listener.Close()
		s.DropSessions()
	})
	return s
}

func (s *Server) serve(socket net.Conn, config *ssh.ServerConfig) {
	s.locked(func() { s.sockets[socket] = true })
	defer s.locked(func() { delete(s.sockets, socket) })
	defer socket.Close()
	_, channels, requests, err := ssh.NewServerConn(socket, config)
	if err != nil {
		return
	}
	go ssh.DiscardRequests(requests)
	for opening := range channels {
		channel, requests, err := opening.Accept()
		if err != nil {
			return
		}
		if subsystem := <-requests; subsystem != nil && subsystem.Reply(true, nil) == nil {
			s.converse(netconf.NewFramer(channel, 1<<30))
		}
		_ = socket.Close()
	}
}

func (s *Server) converse(framer *netconf.Framer) {
	var session int
	s.locked(func() {
		s.sessions++
		session = s.sessions
	})
	var hello strings.Builder
	for _, capability := range s.capabilities {
		hello.WriteString("<capability>" + html.EscapeString(capability) + "</capability>")
	}
	_ = framer.Write(fmt.Appendf(nil, `<hello xmlns="%s"><capabilities>%s</capabilities><session-id>%d</session-id></hello>`, netconf.Namespace, &hello, session))
	if _, err := framer.Read(io.ReadAll); err != nil {
		return
	}
	framer.Chunked = slices.Contains(s.capabilities, netconf.Base11)
	for {
		message, _ := framer.Read(io.ReadAll)
		rpc, err := netconf.ParseElement(message)
		if err != nil || rpc.Child("close-session") != nil {
			return
		}
		call := Call{session, rpc.Children[0], string(message)}
		s.locked(func() {
			s.calls = append(s.calls, call)
			if call.Name() == "create-subscription" {
				s.subscribed = append(s.subscribed, framer)
			}
		})
		switch content := s.script(call); content {
		case HangUp:
			return
		case Silence:
		default:
			_ = framer.Write(fmt.Appendf(nil, `<rpc-reply message-id="%s" xmlns="%s">%s</rpc-reply>`, rpc.Attribute("message-id"), netconf.Namespace, content))
		}
	}
}

func (s *Server) locked(do func()) {
	s.mu.Lock()
	defer s.mu.Unlock()
	do()
}

// TakeCalls returns those that have come since it was last called.
func (s *Server) TakeCalls() (calls []Call) {
	s.locked(func() { calls, s.calls = s.calls, nil })
	return calls
}

// OpenSessions counts the connections.
func (s *Server) OpenSessions() (count int) {
	s.locked(func() { count = len(s.sockets) })
	return count
}

// DropSessions closes every connection, as a restart would.
func (s *Server) DropSessions() {
	s.locked(func() {
		for socket := range s.sockets {
			_ = socket.Close()
		}
	})
}

// Notify sends an event to the sessions that have subscribed.
func (s *Server) Notify(event string) {
	s.locked(func() {
		for _, framer := range s.subscribed {
			_ = framer.Write([]byte(`<notification xmlns="urn:ietf:params:xml:ns:netconf:notification:1.0"><eventTime>2026-01-02T03:04:05Z</eventTime>` + event + `</notification>`))
		}
	})
}
