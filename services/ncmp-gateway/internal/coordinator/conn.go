// Package coordinator is the gateway's side of subscription-coordinator's gRPC API.
package coordinator

import (
	"context"
	"net/http"
	"slices"
	"time"

	"github.com/rs/zerolog"
	"google.golang.org/grpc"
	"google.golang.org/grpc/peer"

	"example.com/ncmp/internal/problem"
	"example.com/ncmp/pkg/backoff"
	ncmpv1 "example.com/ncmp/proto/ncmp/v1"
)

const (
	// outageTimeout rides out a restart.
	outageTimeout = 2 * time.Second
	callTimeout   = 45 * time.Second
)

// Settings say where the coordinator is.
type Settings struct {
	Addresses []string `envconfig:"NCMP_COORDINATOR_ADDR" default:"localhost:9182"`
}

// Conn is a connection whose calls fail with a *problem.Problem.
type Conn struct {
	grpc.ClientConnInterface
}

// Invoke repeats a call only while it has reached no replica. So a 503 means that nothing was done.
func (c Conn) Invoke(ctx context.Context, method string, request, response any, options ...grpc.CallOption) error {
	ctx, cancel := context.WithTimeout(ctx, callTimeout)
	defer cancel()
	for failures, start := 1, time.Now(); ; failures++ {
		var reached peer.Peer
		err := c.ClientConnInterface.Invoke(ctx, method, request, response, append(options, grpc.Peer(&reached))...)
		if err == nil {
			return nil
		}
		if refusal := problem.Of(err); refusal != nil {
			return refusal
		}
		if reached.Addr == nil && time.Since(start) < outageTimeout && backoff.Outage().Wait(ctx, min(failures, 3)) {
			continue
		}
		zerolog.Ctx(ctx).Warn().Err(err).Msg("cannot call the coordinator")
		if reached.Addr != nil && isChange(method) {
			return problem.New(http.StatusGatewayTimeout, "The change may have been made", "The subscription coordinator did not confirm it. It is safe to send the request again.")
		}
		return problem.Unavailable("The subscription coordinator is unavailable", "Nothing was done. Send the request again later.")
	}
}

func isChange(method string) bool {
	return slices.Contains([]string{
		ncmpv1.Subscriptions_CreateSubscription_FullMethodName, ncmpv1.Subscriptions_DeleteSubscription_FullMethodName, ncmpv1.Subscriptions_RetrySubscription_FullMethodName,
	}, method)
}
