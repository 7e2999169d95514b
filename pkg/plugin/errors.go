package plugin

import (
	"context"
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
}

// Errorf returns an *Error.
func Errorf(status int, format string, args ...any) error {
	return &Error{status, fmt.Sprintf(format, args...)}
}

func (e *Error) Error() string {
	return e.Message
}

// GRPCStatus is how the gRPC server sends the error.
func (e *Error) GRPCStatus() *status.Status {
	plain := status.New(codes.Unknown, e.Message)
	if detailed, err := plain.WithDetails(&dmiv1.Failure{HttpStatus: int32(e.Status), Body: []byte(e.Message)}); err == nil {
		return detailed
	}
	return plain
}

// shown is what a client may see of a driver's error. Others, and what is wrapped around an *Error, can hold passwords.
func shown(ctx context.Context, err error) *Error {
	if refusal, ok := errors.AsType[*Error](err); ok && refusal.Status >= 400 && refusal.Status < 600 {
		return refusal
	}
	if errors.Is(err, context.DeadlineExceeded) || errors.Is(err, context.Canceled) {
		return &Error{http.StatusGatewayTimeout, "the device did not answer in time"}
	}
	zerolog.Ctx(ctx).Error().Err(err).Msg("cannot serve a call")
	return &Error{http.StatusInternalServerError, "the plugin failed; its log has the cause"}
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
