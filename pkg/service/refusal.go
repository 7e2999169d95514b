package service

import (
	"google.golang.org/grpc/codes"
	"google.golang.org/grpc/status"

	ncmpv1 "example.com/ncmp/proto/ncmp/v1"
)

// Refuse is the error of a call between services that was turned down. Both texts reach the client.
func Refuse(code codes.Code, message, details string) error {
	s, err := status.New(code, message).WithDetails(&ncmpv1.Refusal{Message: message, Details: details})
	if err != nil {
		return err
	}
	return s.Err()
}
