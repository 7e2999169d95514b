package forwarder

import (
	"context"
	"net/http"
	"time"

	"github.com/rs/zerolog"
	"google.golang.org/grpc"
	"google.golang.org/grpc/peer"
	"google.golang.org/protobuf/proto"

	"example.com/ncmp/internal/budget"
	"example.com/ncmp/internal/problem"
	"example.com/ncmp/pkg/service"
	ncmpv1 "example.com/ncmp/proto/ncmp/v1"
)

const (
	// confirmTimeout is how long Submit tries to learn whether a request was recorded.
	confirmTimeout = 20 * time.Second
	// timePerTarget is added to each timeout. A busy forwarder could otherwise never finish a large request, and would get it again and again.
	timePerTarget = 300 * time.Microsecond
)

// Submit returns the id under which the ledger holds the request. A 504 means
// that nobody knows whether it does; any other error, that it certainly does not.
func (c *Client) Submit(ctx context.Context, submit *ncmpv1.SubmitRequest) (string, error) {
	size, targets := proto.Size(submit), 0
	for _, operation := range submit.GetOperations() {
		targets += len(operation.GetTargets())
	}
	if size > service.MaxMessageBytes {
		return "", problem.TooLarge("Request is too large", "With their private properties, its targets take over %d MiB. Split it.", service.MaxMessageBytes>>20)
	}
	start, extra, inDoubt := time.Now(), time.Duration(targets)*timePerTarget, false
	ctx, cancel := context.WithTimeout(budget.AnnounceSubmit(ctx, size, targets), confirmTimeout+extra)
	defer cancel()
	for failures := 1; ; failures++ {
		id, refusal, err := c.attempt(ctx, submit, callTimeout+extra)
		if err == nil {
			return id, nil
		}
		// A refusal speaks for its own call only: an earlier one may yet be recorded.
		inDoubt = inDoubt || refusal == nil
		if !inDoubt && refusal.Status != http.StatusServiceUnavailable {
			return "", refusal
		}
		// A second try reaches another replica, should the first have taken long to refuse.
		if (inDoubt || failures == 1 || time.Since(start) < outageTimeout) && retryPolicy().Wait(ctx, failures) {
			continue
		}
		zerolog.Ctx(ctx).Warn().Err(err).Bool("in_doubt", inDoubt).Msg("cannot submit")
		if !inDoubt {
			return "", refusal
		}
		return "", &problem.Problem{
			Status: http.StatusGatewayTimeout, RequestID: submit.GetRequestId(), Message: "The request may have been accepted",
			Details: "The response forwarder did not confirm it. If it was, its results arrive under requestId.",
		}
	}
}

// attempt returns a refusal beside its error if the call certainly recorded nothing.
func (c *Client) attempt(ctx context.Context, submit *ncmpv1.SubmitRequest, limit time.Duration) (id string, refusal *problem.Problem, err error) {
	ctx, cancel := context.WithTimeout(ctx, limit)
	defer cancel()
	var reached peer.Peer
	response, err := c.RequestsClient.Submit(ctx, submit, grpc.Peer(&reached))
	if err != nil && reached.Addr == nil {
		return "", problem.Unavailable("The response forwarder is unavailable", "The request was not accepted."), err
	}
	return response.GetRequestId(), problem.Of(err), err
}
