package gateway

import (
	"context"
	"time"

	"github.com/rs/zerolog"
	"google.golang.org/grpc"

	"example.com/ncmp/pkg/backoff"
	ncmpv1 "example.com/ncmp/proto/ncmp/v1"
)

// Batches sends async requests through the gateway, and follows them in the forwarder's ledger.
type Batches struct {
	Devices ncmpv1.DevicesClient
	Ledger  ncmpv1.RequestsClient
}

func call[In, Out any](ctx context.Context, method func(context.Context, In, ...grpc.CallOption) (Out, error), in In) (Out, error) {
	ctx, cancel := context.WithTimeout(ctx, callTimeout)
	defer cancel()
	return method(ctx, in)
}

// Submit returns the request's id.
func (b Batches) Submit(ctx context.Context, batch *ncmpv1.SubmitBatchRequest) (string, error) {
	accepted, err := call(ctx, b.Devices.SubmitBatch, batch)
	return accepted.GetRequestId(), err
}

// Follow visits a request's results until it has all. Once stop is closed, it cancels what has not been sent.
func (b Batches) Follow(ctx context.Context, id string, stop <-chan struct{}, visit func(*ncmpv1.KeptResult)) error {
	polls := backoff.Policy{Min: 5 * time.Millisecond, Max: 250 * time.Millisecond}
	for after, idle := 0, 1; ; idle++ {
		select {
		case <-stop:
			if _, err := call(ctx, b.Ledger.CancelRequest, &ncmpv1.CancelRequestRequest{RequestId: id}); err != nil {
				return err
			}
			stop = nil
		case <-time.After(polls.Delay(idle)):
		case <-ctx.Done():
			return ctx.Err()
		}
		page, err := call(ctx, b.Ledger.ListResults, &ncmpv1.ListResultsRequest{RequestId: id, After: int32(after)})
		for _, result := range page.GetResults() {
			visit(result)
		}
		if err != nil || page.GetFinished() {
			return err
		}
		if after += len(page.GetResults()); len(page.GetResults()) > 0 {
			idle = min(idle, 2)
		}
	}
}

// Delete frees the results of a request that has finished. If that fails, they go with NCMP_REQUEST_RETENTION.
func (b Batches) Delete(ctx context.Context, id string) {
	if _, err := call(ctx, b.Ledger.DeleteRequest, &ncmpv1.DeleteRequestRequest{RequestId: id}); err != nil {
		zerolog.Ctx(ctx).Debug().Err(err).Msg("cannot delete a request's results")
	}
}
