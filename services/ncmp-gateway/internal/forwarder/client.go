// Package forwarder is the gateway's side of response-forwarder's gRPC API.
package forwarder

import (
	"context"
	"net/http"
	"time"

	"github.com/rs/zerolog"
	"google.golang.org/grpc"

	"example.com/ncmp/internal/budget"
	"example.com/ncmp/internal/problem"
	"example.com/ncmp/pkg/backoff"
	ncmpv1 "example.com/ncmp/proto/ncmp/v1"
)

const (
	// outageTimeout rides out a restart. A client that is told 503 can wait longer itself.
	outageTimeout = 2 * time.Second
	callTimeout   = 12 * time.Second
	memoryTimeout = 12 * time.Second
)

// Settings say where the forwarder is.
type Settings struct {
	Addresses []string `envconfig:"NCMP_FORWARDER_ADDR" default:"localhost:9181"`
}

// Client calls any replica of the forwarder. Call its generated methods through Ask.
type Client struct {
	ncmpv1.RequestsClient
}

// NewClient returns a Client on a connection.
func NewClient(conn grpc.ClientConnInterface) *Client {
	return &Client{ncmpv1.NewRequestsClient(conn)}
}

func retryPolicy() backoff.Policy {
	return backoff.Policy{Min: 20 * time.Millisecond, Max: 400 * time.Millisecond}
}

// Ask makes a call that is safe to repeat, and fails with a *problem.Problem.
func Ask[In, Out any](ctx context.Context, call func(context.Context, In, ...grpc.CallOption) (Out, error), in In) (Out, error) {
	return retry(ctx, func() (Out, error) { return askOnce(ctx, call, in) })
}

// AskWithMemory is Ask for an answer that needs bytes of memory. Each attempt takes them anew, so that none are
// held through an outage, and before its timeout starts, so that a wait for them is not blamed on the forwarder.
func AskWithMemory[In, Out any](
	ctx context.Context, memory *budget.Buffer, bytes int64, call func(context.Context, In, ...grpc.CallOption) (Out, error), in In,
) (Out, error) {
	return retry(ctx, func() (out Out, err error) {
		if memory.Grow(ctx, bytes, memoryTimeout) != nil {
			return out, problem.NoMemory()
		}
		if out, err = askOnce(ctx, call, in); err != nil {
			memory.Release()
		}
		return out, err
	})
}

func askOnce[In, Out any](ctx context.Context, call func(context.Context, In, ...grpc.CallOption) (Out, error), in In) (Out, error) {
	ctx, cancel := context.WithTimeout(ctx, callTimeout)
	defer cancel()
	return call(ctx, in)
}

func retry[Out any](ctx context.Context, attempt func() (Out, error)) (Out, error) {
	start := time.Now()
	for failures := 1; ; failures++ {
		out, err := attempt()
		refusal := problem.Of(err)
		switch {
		case err == nil:
			return out, nil
		case refusal != nil && refusal.Status != http.StatusServiceUnavailable:
			return out, refusal
		// A second try reaches another replica, should the first have been frozen.
		case (failures == 1 || time.Since(start) < outageTimeout) && retryPolicy().Wait(ctx, failures):
		case refusal != nil:
			return out, refusal
		default:
			zerolog.Ctx(ctx).Debug().Err(err).Msg("the forwarder does not answer")
			return out, problem.Unavailable("The response forwarder is unavailable", "Send the request again later.")
		}
	}
}
