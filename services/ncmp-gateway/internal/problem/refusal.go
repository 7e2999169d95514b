package problem

import (
	"errors"
	"net/http"

	"google.golang.org/grpc/codes"
	"google.golang.org/grpc/status"

	ncmpv1 "example.com/ncmp/proto/ncmp/v1"
)

// OfRefusal returns the Problem of a call that another service turned down, or nil for any other error.
func OfRefusal(err error) *Problem {
	s := status.Convert(err)
	for _, detail := range s.Details() {
		if refusal, ok := detail.(*ncmpv1.Refusal); ok {
			return &Problem{Status: httpStatus(s.Code()), Message: refusal.GetMessage(), Details: refusal.GetDetails()}
		}
	}
	return nil
}

func httpStatus(code codes.Code) int {
	switch code {
	case codes.InvalidArgument:
		return http.StatusBadRequest
	case codes.PermissionDenied:
		return http.StatusForbidden
	case codes.NotFound:
		return http.StatusNotFound
	case codes.FailedPrecondition:
		return http.StatusConflict
	case codes.OutOfRange:
		return http.StatusRequestEntityTooLarge
	case codes.AlreadyExists:
		return http.StatusUnprocessableEntity
	case codes.ResourceExhausted:
		return http.StatusTooManyRequests
	default:
		return http.StatusServiceUnavailable
	}
}

// IsTemporary tells whether the same request may fare better later.
func IsTemporary(err error) bool {
	p, ok := errors.AsType[*Problem](err)
	return !ok || p.Status == http.StatusTooManyRequests || p.Status == http.StatusServiceUnavailable || p.Status == http.StatusGatewayTimeout
}
