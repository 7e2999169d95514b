// Package forwarder is the gateway's side of response-forwarder's gRPC API.
package forwarder

import (
	"context"
	"net/http"
	"time"

	"github.com/rs/zerolog"
	"google.golang.org/grpc"
	"google.golang.org/grpc/codes"
	"google.golang.org/grpc/peer"
	"google.golang.org/grpc/status"
	"google.golang.org/protobuf/proto"

	"example.com/ncmp/pkg/backoff"
	"example.com/ncmp/pkg/service"
	ncmpv1 "example.com/ncmp/proto/ncmp/v1"
	"example.com/ncmp/services/ncmp-gateway/internal/problem"
)

const (
	// outagePatience rides out a restart. A client that is told 503 can wait longer itself.
	outagePatience = 2 * time.Second
	// doubtPatience is how long Submit tries to learn whether a request was recorded.
	doubtPatience = 20 * time.Second
	callTimeout   = 12 * time.Second
)

// Settings say where the forwarder is.
type Settings struct {
	Addresses []string `envconfig:"NCMP_FORWARDER_ADDR" default:"localhost:9181"`
}

// Client calls any replica of the forwarder.
type Client struct {
	requests ncmpv1.RequestsClient
}

// NewClient returns a Client on a connection.
func NewClient(conn grpc.ClientConnInterface) *Client {
	return &Client{requests: ncmpv1.NewRequestsClient(conn)}
}

// Submit returns nil once the ledger holds the request. A 504 means that nobody
// knows whether it does; any other error, that it certainly does not.
func (c *Client) Submit(ctx context.Context, submit *ncmpv1.SubmitRequest) error {
	if proto.Size(submit) > service.MaxMessageBytes {
		return problem.TooLarge("Request is too large", "With their private properties, its targets take over %d MiB. Split it.", service.MaxMessageBytes>>20)
	}
	start, inDoubt := time.Now(), false
	ctx, cancel := context.WithTimeout(ctx, doubtPatience)
	defer cancel()
	for failures := 1; ; failures++ {
		refusal, err := c.attempt(ctx, submit)
		if err == nil {
			return nil
		}
		// A refusal speaks for its own call only: an earlier one may yet be recorded.
		inDoubt = inDoubt || refusal == nil
		if !inDoubt && refusal.Status != http.StatusServiceUnavailable {
			return refusal
		}
		if (inDoubt || time.Since(start) < outagePatience) && (backoff.Policy{Min: 20 * time.Millisecond, Max: 400 * time.Millisecond}).Wait(ctx, failures) {
			continue
		}
		zerolog.Ctx(ctx).Warn().Err(err).Bool("in_doubt", inDoubt).Msg("cannot submit")
		if !inDoubt {
			return refusal
		}
		return &problem.Problem{
			Status: http.StatusGatewayTimeout, RequestID: submit.GetRequestId(), Message: "The request may have been accepted",
			Details: "The response forwarder did not confirm it. If it was, its results arrive under requestId.",
		}
	}
}

// attempt returns a refusal beside its error if the call certainly recorded nothing.
func (c *Client) attempt(ctx context.Context, submit *ncmpv1.SubmitRequest) (*problem.Problem, error) {
	ctx, cancel := context.WithTimeout(ctx, callTimeout)
	defer cancel()
	var reached peer.Peer
	_, err := c.requests.Submit(ctx, submit, grpc.Peer(&reached))
	if err != nil && reached.Addr == nil {
		return problem.New(http.StatusServiceUnavailable, "The response forwarder is unavailable", "The request was not accepted."), err
	}
	return refusalOf(err), err
}

func refusalOf(err error) *problem.Problem {
	s := status.Convert(err)
	for _, detail := range s.Details() {
		if refusal, ok := detail.(*ncmpv1.Refusal); ok {
			return &problem.Problem{Status: httpStatus(s.Code()), Message: refusal.GetMessage(), Details: refusal.GetDetails()}
		}
	}
	return nil
}

func httpStatus(code codes.Code) int {
	switch code {
	case codes.InvalidArgument:
		return http.StatusBadRequest
	case codes.OutOfRange:
		return http.StatusRequestEntityTooLarge
	case codes.ResourceExhausted:
		return http.StatusTooManyRequests
	default:
		return http.StatusServiceUnavailable
	}
}
