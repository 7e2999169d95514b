package driver

import (
	"context"
	"errors"
	"fmt"
	"net"
	"net/http"
	"strings"
	"syscall"

	"github.com/rs/zerolog"
	"golang.org/x/crypto/ssh"
	"golang.org/x/crypto/ssh/knownhosts"

	"example.com/ncmp/pkg/plugin"
	"example.com/ncmp/pkg/yang"
	"example.com/ncmp/services/dmi-plugin-netconf/internal/modules"
	"example.com/ncmp/services/dmi-plugin-netconf/internal/netconf"
)

// statusOf follows RFC 8040, section 7. Where that gives a choice, a call that has changed nothing gets the 4xx.
func statusOf(tag string, unchanged bool) int {
	switch tag {
	case "in-use", "lock-denied", "resource-denied", "data-exists", "data-missing":
		return http.StatusConflict
	case "invalid-value", "missing-attribute", "bad-attribute", "unknown-attribute",
		"missing-element", "bad-element", "unknown-element", "unknown-namespace", "malformed-message":
		return http.StatusBadRequest
	case "too-big":
		return http.StatusRequestEntityTooLarge
	case "access-denied":
		return http.StatusForbidden
	case "operation-not-supported":
		return http.StatusMethodNotAllowed
	case "operation-failed":
		if unchanged {
			return http.StatusPreconditionFailed
		}
	}
	return http.StatusInternalServerError
}

func refuse(tag, format string, args ...any) error {
	return &plugin.Error{Status: statusOf(tag, true), Tag: tag, Message: fmt.Sprintf(format, args...)}
}

func notFound(path yang.Path) error {
	return &plugin.Error{Status: http.StatusNotFound, Tag: "invalid-value", Path: path.InstanceIdentifier(), Message: "the device has no " + path.String()}
}

// invalid is the client's error for a path or a body that the device's modules do not allow.
func invalid(err error) error {
	faults, ok := errors.AsType[*yang.Error](err)
	if !ok {
		return refuse("invalid-value", "%v", err)
	}
	first := faults.Faults[0]
	return &plugin.Error{Status: statusOf(first.Tag, true), Tag: first.Tag, Path: first.Path.InstanceIdentifier(), Message: faults.Error()}
}

// refusalOf gives an rpc-error as the client sees it, and nil for any other error.
func (s *session) refusalOf(err error, unchanged bool) *plugin.Error {
	refusal, ok := errors.AsType[*netconf.RPCError](err)
	if !ok {
		return nil
	}
	shown := &plugin.Error{Status: statusOf(refusal.Tag, unchanged), Tag: refusal.Tag, AppTag: refusal.AppTag, Path: refusal.Path.Text(), Message: refusal.Error()}
	if path, err := s.schema.ParseXPath(shown.Path, refusal.Path.Namespace); err == nil && shown.Path != "" {
		shown.Path = path.InstanceIdentifier()
	}
	return shown
}

// beforeChange is for the result of a call that cannot have changed the running configuration.
func (s *session) beforeChange(err error) error {
	if refusal := s.refusalOf(err, true); refusal != nil {
		return refusal
	}
	return err
}

// ofChange is for the result of a call that changes the device, unless it is refused.
func (s *session) ofChange(ctx context.Context, err error, atomic bool) error {
	if err == nil {
		return nil
	}
	if refusal := s.refusalOf(err, atomic); refusal != nil {
		return refusal
	}
	return plugin.Errorf(http.StatusBadGateway, "the change was sent, and then %s", describe(ctx, err))
}

// dialError is a failure to open a session. Its text may name the device's address, which is private, so clients get reason.
type dialError struct {
	error
}

func (e dialError) Unwrap() error {
	return e.error
}

func (e dialError) reason() string {
	hostKey, isHostKey := errors.AsType[*knownhosts.KeyError](e)
	_, isRevoked := errors.AsType[*knownhosts.RevokedError](e)
	_, isName := errors.AsType[*net.DNSError](e)
	negotiation, isNegotiation := errors.AsType[*ssh.AlgorithmNegotiationError](e)
	switch {
	case isHostKey && len(hostKey.Want) == 0:
		return "the device's host key is not in the login's known hosts"
	case isHostKey || isRevoked || isNegotiation && strings.Contains(negotiation.What, "host key"):
		return "the device's host key is not the known one"
	case isNegotiation:
		return "the device and the plugin share no SSH algorithm for " + negotiation.What
	case errors.Is(e, netconf.ErrLogin):
		return "the device refused the login"
	case isName:
		return "the device's host name cannot be resolved"
	case errors.Is(e, syscall.ECONNREFUSED):
		return "the device refused the connection"
	case errors.Is(e, context.DeadlineExceeded):
		return "the device did not answer the attempt to connect"
	}
	return "no NETCONF session to the device can be opened; the plugin's log has the cause"
}

// notOpened is for an error of the pool.
func notOpened(err error) error {
	if failure, ok := errors.AsType[dialError](err); ok {
		err = plugin.Errorf(http.StatusBadGateway, "%s", failure.reason())
	} else if !isShown(err) {
		err = plugin.Errorf(http.StatusGatewayTimeout, "no session to the device came free in time")
	}
	return plugin.NotSent(err)
}

func isShown(err error) bool {
	_, shown := errors.AsType[*plugin.Error](err)
	return shown
}

// describe words a failure of an open session for clients, and logs what it leaves out.
func describe(ctx context.Context, err error) string {
	switch {
	case isShown(err) || errors.Is(err, modules.ErrNoModules) || errors.Is(err, netconf.ErrNoNotifications) || errors.Is(err, errUnspecifiedChange):
		return err.Error()
	case errors.Is(err, netconf.ErrTooLarge):
		return "the device's message is over NCMP_NETCONF_MAX_MESSAGE_BYTES"
	case errors.Is(err, context.DeadlineExceeded) || errors.Is(err, context.Canceled):
		return "the device did not answer in time"
	}
	if refusal, ok := errors.AsType[*netconf.RPCError](err); ok {
		return "the device refused: " + refusal.Error()
	}
	zerolog.Ctx(ctx).Warn().Err(err).Msg("a NETCONF call failed")
	if errors.Is(err, netconf.ErrBroken) {
		return "the session to the device broke"
	}
	return "the device's answer cannot be read; the plugin's log has the cause"
}

// readFailure is a read's last word on any error.
func readFailure(ctx context.Context, err error) error {
	switch {
	case err == nil || isShown(err):
		return err
	case ctx.Err() != nil:
		return plugin.Errorf(http.StatusGatewayTimeout, "%s", describe(ctx, err))
	}
	return plugin.Errorf(http.StatusBadGateway, "%s", describe(ctx, err))
}
