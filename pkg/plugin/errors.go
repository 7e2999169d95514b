package plugin

import (
	"context"
	"encoding/json"
	"errors"
	"fmt"
	"net/http"
	"runtime/debug"

	"github.com/rs/zerolog"
	"google.golang.org/grpc/codes"
	"google.golang.org/grpc/status"

	dmiv1 "example.com/ncmp/proto/dmi/v1"
)

// Error is a failure that NCMP's client may see.
type Error struct {
	// Status is an HTTP status from 400 to 599.
	Status  int    `json:"status"`
	Message string `json:"message"`
	// Tag is a NETCONF error-tag, such as data-exists. With one, the client
	// gets RFC 8040's ietf-restconf:errors, which also holds Path and AppTag.
	Tag    string `json:"tag,omitempty"`
	Path   string `json:"path,omitempty"`
	AppTag string `json:"appTag,omitempty"`

	notSent bool
}

// Errorf returns an *Error.
func Errorf(status int, format string, args ...any) error {
	return &Error{Status: status, Message: fmt.Sprintf(format, args...)}
}

func (e *Error) Error() string {
	return e.Message
}

// GRPCStatus is how the gRPC server sends the error.
func (e *Error) GRPCStatus() *status.Status {
	plain := status.New(codes.Unknown, e.Message)
	if detailed, err := plain.WithDetails(&dmiv1.Failure{HttpStatus: int32(e.Status), Body: e.body(), NotSent: e.notSent}); err == nil {
		return detailed
	}
	return plain
}

// body is the message or, with a Tag, RFC 8040's report of errors.
func (e *Error) body() []byte {
	if e.Tag == "" {
		return []byte(e.Message)
	}
	type entry struct {
		Type    string `json:"error-type"`
		Tag     string `json:"error-tag"`
		AppTag  string `json:"error-app-tag,omitempty"`
		Path    string `json:"error-path,omitempty"`
		Message string `json:"error-message,omitempty"`
	}
	body, _ := json.Marshal(map[string]map[string][]entry{ // strings always encode
		"ietf-restconf:errors": {"error": {{"application", e.Tag, e.AppTag, e.Path, e.Message}}},
	})
	return body
}

// NotSent marks the failure of a call that certainly did not reach the device, such as a
// refused connection. An async target then gets code 102, where a write's outcome would
// be unknown. The client sees err if it is or wraps an *Error, and otherwise 503.
func NotSent(err error) error {
	if err == nil {
		return nil
	}
	return &notSentError{err}
}

type notSentError struct {
	cause error
}

func (e *notSentError) Error() string {
	return e.cause.Error()
}

func (e *notSentError) Unwrap() error {
	return e.cause
}

// shown is what a client may see of a driver's error. Others, and what is wrapped around an *Error, can hold passwords.
func shown(ctx context.Context, err error) *Error {
	_, notSent := errors.AsType[*notSentError](err)
	refusal, ok := errors.AsType[*Error](err)
	switch ok = ok && refusal.Status >= 400 && refusal.Status < 600; {
	case ok && notSent:
		marked := *refusal
		marked.notSent = true
		return &marked
	case ok:
		return refusal
	case notSent:
		zerolog.Ctx(ctx).Warn().Err(err).Msg("cannot reach a device")
		return &Error{Status: http.StatusServiceUnavailable, Message: "the device cannot be reached; the plugin's log has the cause", notSent: true}
	case errors.Is(err, context.DeadlineExceeded), errors.Is(err, context.Canceled):
		return &Error{Status: http.StatusGatewayTimeout, Message: "the device did not answer in time"}
	}
	zerolog.Ctx(ctx).Error().Err(err).Msg("cannot serve a call")
	return &Error{Status: http.StatusInternalServerError, Message: "the plugin failed; its log has the cause"}
}

// catchPanic is deferred where a driver runs outside a listener, so that one device cannot end the process.
func catchPanic(err *error) {
	if cause := recover(); cause != nil {
		*err = fmt.Errorf("panic: %v\n%s", cause, debug.Stack())
	}
}

// contain gives a driver's panic as an *Error, and logs it.
func contain(ctx context.Context, call func() error) (err error) {
	panicked := func() (cause error) {
		defer catchPanic(&cause)
		err = call()
		return nil
	}()
	if panicked != nil {
		return shown(ctx, panicked)
	}
	return err
}
