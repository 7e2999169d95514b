// Package netconf is a client for NETCONF 1.0 and 1.1 (RFC 6241) over SSH (RFC 6242).
package netconf

import (
	"bytes"
	"cmp"
	"context"
	"errors"
	"fmt"
	"io"
	"slices"
	"strconv"
	"strings"
	"sync"
	"time"
)

// The capabilities that the client looks for.
const (
	Base10            = "urn:ietf:params:netconf:base:1.0"
	Base11            = "urn:ietf:params:netconf:base:1.1"
	Candidate         = capability + "candidate:1.0"
	WritableRunning   = capability + "writable-running:1.0"
	Startup           = capability + "startup:1.0"
	RollbackOnError   = capability + "rollback-on-error:1.0"
	Validate10        = capability + "validate:1.0"
	Validate11        = capability + "validate:1.1"
	ConfirmedCommit10 = capability + "confirmed-commit:1.0"
	ConfirmedCommit11 = capability + "confirmed-commit:1.1"
	Notifications     = capability + "notification:1.0"
	YANGLibrary10     = capability + "yang-library:1.0"
	YANGLibrary11     = capability + "yang-library:1.1"

	capability = "urn:ietf:params:netconf:capability:"
)

// Namespace is that of the protocol's own elements.
const Namespace = "urn:ietf:params:xml:ns:netconf:base:1.0"

const (
	hello = `<?xml version="1.0" encoding="UTF-8"?><hello xmlns="` + Namespace + `"><capabilities><capability>` +
		Base10 + `</capability><capability>` + Base11 + `</capability></capabilities></hello>`
	// noOperation selects nothing.
	noOperation = `<get-config><source><running/></source><filter type="subtree"/></get-config>`
)

// Session serves one caller at a time, except for Alive and Close. Any failure but an *RPCError ends it.
type Session struct {
	// ID is the device's name for the session.
	ID string

	transport *transport
	framer    *Framer
	// protocol has the capabilities of NETCONF itself, without their parameters.
	protocol []string
	// early holds the notifications that came before an awaited reply.
	early [][]byte

	writing sync.Mutex
	lastID  int
}

// greet exchanges hellos, and returns all that the device can do.
func (s *Session) greet(ctx context.Context) (capabilities []string, err error) {
	if err := s.framer.Write([]byte(hello)); err != nil {
		return nil, err
	}
	message, err := s.framer.Read(io.ReadAll)
	if err != nil {
		return nil, fmt.Errorf("the device sent no NETCONF hello: %w", err)
	}
	theirs, err := ParseElement(message)
	if err != nil {
		return nil, err
	}
	for c := range theirs.Child("capabilities").All("capability") {
		capabilities = append(capabilities, c.Text())
		if name, _, _ := strings.Cut(c.Text(), "?"); strings.HasPrefix(name, "urn:ietf:params:netconf:") {
			s.protocol = append(s.protocol, strings.Clone(name))
		}
	}
	if !s.Can(Base10) && !s.Can(Base11) {
		return nil, errors.New("the device's hello names neither NETCONF 1.0 nor 1.1")
	}
	s.ID, s.framer.Chunked = theirs.Child("session-id").Text(), s.Can(Base11)
	if slices.ContainsFunc(capabilities, func(c string) bool { return strings.Contains(c, "module=yuma-ncx") }) {
		err = s.flushHello(ctx)
	}
	return capabilities, err
}

// flushHello is for netconfd, which leaves a call that it reads together with our hello unanswered until more input comes.
func (s *Session) flushHello(ctx context.Context) error {
	repeating, stop := context.WithCancel(ctx)
	var repeater sync.WaitGroup
	defer repeater.Wait()
	defer stop()
	repeater.Go(func() {
		for pause := 10 * time.Millisecond; ; pause *= 2 {
			_, _ = s.send(noOperation) // a failure shows in the read
			select {
			case <-repeating.Done():
				return
			case <-time.After(pause):
			}
		}
	})
	_, err := s.framer.Read(io.ReadAll)
	return err
}

// Can tells whether the device has one of the capabilities above.
func (s *Session) Can(capability string) bool {
	return slices.Contains(s.protocol, capability)
}

// Alive is false once the connection is known to have ended.
func (s *Session) Alive() bool {
	return !s.transport.ended.Load()
}

// Close says goodbye without waiting for an answer. The device then drops the session's locks and uncommitted edits.
func (s *Session) Close() error {
	defer time.AfterFunc(time.Second, s.transport.close).Stop()
	_, _ = s.send("<close-session/>")
	s.transport.close()
	return nil
}

// Call sends an operation, and returns the whole rpc-reply.
func (s *Session) Call(ctx context.Context, operation string) ([]byte, error) {
	return s.CallWith(ctx, operation, io.ReadAll)
}

// CallWith is Call, with a say in how the reply comes into memory.
func (s *Session) CallWith(ctx context.Context, operation string, receive Receiver) (reply []byte, err error) {
	err = s.transport.until(ctx, func() error {
		id, err := s.send(operation)
		if err == nil {
			reply, err = s.awaitReply(id, receive)
		}
		return err
	})
	if err != nil {
		return nil, err
	}
	// Most replies are data, which is spared a parse here.
	if !bytes.Contains(reply, []byte("rpc-error")) {
		return reply, nil
	}
	parsed, err := ParseElement(reply)
	if err != nil {
		s.transport.close()
		return nil, err
	}
	if refusal := firstError(parsed); refusal != nil {
		return nil, refusal
	}
	return reply, nil
}

func (s *Session) send(operation string) (id string, err error) {
	s.writing.Lock()
	defer s.writing.Unlock()
	s.lastID++
	id = strconv.Itoa(s.lastID)
	return id, s.framer.Write([]byte(`<rpc message-id="` + id + `" xmlns="` + Namespace + `">` + operation + `</rpc>`))
}

func (s *Session) awaitReply(id string, receive Receiver) ([]byte, error) {
	const maxEarly = 100
	for {
		message, err := s.framer.Read(receive)
		if err != nil {
			return nil, err
		}
		root, err := parseElement(message, true)
		switch {
		case err != nil:
			return nil, err
		case root.Name.Local == "notification" && len(s.early) < maxEarly:
			s.early = append(s.early, message)
		case root.Name.Local != "rpc-reply":
			return nil, fmt.Errorf("the device sent <%.40s> in place of a reply", root.Name.Local)
		// A device that could not parse the call does not know its id.
		case cmp.Or(root.Attribute("message-id"), id) == id:
			return message, nil
		}
	}
}

// NextNotification waits for one, after Subscribe.
func (s *Session) NextNotification(ctx context.Context) (notification *Element, err error) {
	err = s.transport.until(ctx, func() (err error) {
		for notification == nil || notification.Name.Local != "notification" {
			var message []byte
			if len(s.early) > 0 {
				message, s.early = s.early[0], s.early[1:]
			} else if message, err = s.framer.Read(io.ReadAll); err != nil {
				return err
			}
			if notification, err = ParseElement(message); err != nil {
				return err
			}
		}
		return nil
	})
	return notification, err
}
