package netconf

import (
	"context"
	"errors"
	"fmt"
	"io"
	"net"
	"strings"
	"sync/atomic"
	"time"

	"golang.org/x/crypto/ssh"
)

var (
	// ErrLogin is the error for a login that the device refuses.
	ErrLogin = errors.New("the device refused the login")
	// ErrBroken is the error for a connection that has ended.
	ErrBroken = errors.New("the session broke")
)

// Options are those of a session.
type Options struct {
	MaxMessageBytes int
	// KeepAlive is the time between SSH keep-alives. A session ends when one goes unanswered for as long. Zero sends none.
	KeepAlive time.Duration
}

// transport is an SSH connection with one channel.
type transport struct {
	socket net.Conn
	ended  atomic.Bool
}

// Dial opens a session, and returns the capabilities in the device's hello. ctx bounds only the opening.
func Dial(ctx context.Context, address string, config *ssh.ClientConfig, options Options) (s *Session, capabilities []string, err error) {
	socket, err := new(net.Dialer).DialContext(ctx, "tcp", address)
	if err != nil {
		return nil, nil, err
	}
	s = &Session{transport: &transport{socket: socket}}
	err = s.transport.until(ctx, func() error {
		channel, err := s.transport.open(address, config, options.KeepAlive)
		if err != nil {
			return err
		}
		s.framer = NewFramer(channel, options.MaxMessageBytes)
		capabilities, err = s.greet(ctx)
		return err
	})
	if err != nil {
		return nil, nil, err
	}
	return s, capabilities, nil
}

func (t *transport) open(address string, config *ssh.ClientConfig, keepAlive time.Duration) (ssh.Channel, error) {
	connection, channels, requests, err := ssh.NewClientConn(t.socket, address, config)
	if err != nil && strings.Contains(err.Error(), "unable to authenticate") { // the library has no type for it
		return nil, fmt.Errorf("%w: %w", ErrLogin, err)
	} else if err != nil {
		return nil, err
	}
	go t.serve(connection, channels, requests, keepAlive)
	channel, channelRequests, err := connection.OpenChannel("session", nil)
	if err != nil {
		return nil, err
	}
	go func() {
		ssh.DiscardRequests(channelRequests)
		t.close()
	}()
	// Unread, what the device prints there would use up the channel's window.
	go func() { _, _ = io.Copy(io.Discard, channel.Stderr()) }()
	started, err := channel.SendRequest("subsystem", true, ssh.Marshal(struct{ Name string }{"netconf"}))
	if err == nil && !started {
		err = errors.New("the SSH server has no netconf subsystem")
	}
	return channel, err
}

// serve declines what the device asks for, and sends keep-alives, until the connection ends.
func (t *transport) serve(connection ssh.Conn, channels <-chan ssh.NewChannel, requests <-chan *ssh.Request, keepAlive time.Duration) {
	var due <-chan time.Time
	if keepAlive > 0 {
		due = time.Tick(keepAlive)
	}
	for channels != nil || requests != nil {
		select {
		case channel, open := <-channels:
			if open {
				_ = channel.Reject(ssh.Prohibited, "")
			} else {
				channels = nil
			}
		case request, open := <-requests:
			if open {
				_ = request.Reply(false, nil)
			} else {
				requests = nil
			}
		case <-due:
			go func() {
				defer time.AfterFunc(keepAlive, t.close).Stop()
				_, _, _ = connection.SendRequest("keepalive@openssh.com", true, nil) // a refusal is an answer too
			}()
		}
	}
}

// until ends the connection if exchange fails or outlasts ctx, since the stream is then at an unknown place.
func (t *transport) until(ctx context.Context, exchange func() error) error {
	if err := ctx.Err(); err != nil {
		return err
	}
	stop := context.AfterFunc(ctx, t.close)
	err := exchange()
	if interrupted := !stop(); err != nil || interrupted {
		t.close()
	}
	switch {
	case err != nil && ctx.Err() != nil:
		return ctx.Err()
	case errors.Is(err, io.ErrUnexpectedEOF) || errors.Is(err, io.EOF) || errors.As(err, new(*net.OpError)):
		return fmt.Errorf("%w: %w", ErrBroken, err)
	}
	return err
}

func (t *transport) close() {
	t.ended.Store(true)
	_ = t.socket.Close()
}
