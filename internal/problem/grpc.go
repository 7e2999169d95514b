package problem

import (
	"cmp"
	"errors"
	"net/http"

	"google.golang.org/grpc/codes"
	"google.golang.org/grpc/status"

	"example.com/ncmp/pkg/service"
	ncmpv1 "example.com/ncmp/proto/ncmp/v1"
)

var codeOfStatus = map[int]codes.Code{
	http.StatusBadRequest:            codes.InvalidArgument,
	http.StatusForbidden:             codes.PermissionDenied,
	http.StatusNotFound:              codes.NotFound,
	http.StatusConflict:              codes.FailedPrecondition,
	http.StatusRequestEntityTooLarge: codes.OutOfRange,
	http.StatusUnprocessableEntity:   codes.AlreadyExists,
	http.StatusTooManyRequests:       codes.ResourceExhausted,
	http.StatusInternalServerError:   codes.Internal,
	http.StatusServiceUnavailable:    codes.Unavailable,
}

// GRPCStatus has a gRPC server send the Problem as a refusal, which says that the call changed nothing.
func (p *Problem) GRPCStatus() *status.Status {
	return status.Convert(service.Refuse(cmp.Or(codeOfStatus[p.Status], codes.Internal), p.Message, p.Details))
}

// Of returns the Problem that err is, or that another service sent in it. It is nil for any other error.
func Of(err error) *Problem {
	if p, ok := errors.AsType[*Problem](err); ok {
		return p
	}
	s := status.Convert(err)
	for _, detail := range s.Details() {
		if refusal, ok := detail.(*ncmpv1.Refusal); ok {
			return &Problem{Status: statusOfCode(s.Code()), Message: refusal.GetMessage(), Details: refusal.GetDetails()}
		}
	}
	return nil
}

func statusOfCode(wanted codes.Code) int {
	for httpStatus, code := range codeOfStatus {
		if code == wanted {
			return httpStatus
		}
	}
	return http.StatusServiceUnavailable
}

// IsTemporary tells whether the same request may fare better later.
func IsTemporary(err error) bool {
	p, ok := errors.AsType[*Problem](err)
	return !ok || p.Status == http.StatusTooManyRequests || p.Status == http.StatusServiceUnavailable || p.Status == http.StatusGatewayTimeout
}
