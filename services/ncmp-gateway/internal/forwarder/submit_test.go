package forwarder

import (
	"context"
	"testing"
	"testing/synctest"
	"time"

	"github.com/stretchr/testify/assert"
	"google.golang.org/grpc"

	"example.com/ncmp/internal/problem"
	ncmpv1 "example.com/ncmp/proto/ncmp/v1"
)

// startingReplica refuses the first call, as one does that has waited for its tables in vain.
type startingReplica struct {
	ncmpv1.RequestsClient
	refused bool
}

func (r *startingReplica) Submit(_ context.Context, submit *ncmpv1.SubmitRequest, _ ...grpc.CallOption) (*ncmpv1.SubmitResponse, error) {
	if r.refused {
		return &ncmpv1.SubmitResponse{RequestId: submit.GetRequestId()}, nil
	}
	r.refused = true
	time.Sleep(2 * outageTimeout)
	return nil, problem.Unavailable("The request store is unavailable", "The request was not accepted.")
}

func TestASlowRefusalStillLeavesATryAtAnotherReplica(t *testing.T) {
	synctest.Test(t, func(t *testing.T) {
		id, err := (&Client{&startingReplica{}}).Submit(t.Context(), &ncmpv1.SubmitRequest{RequestId: "r"})
		assert.NoError(t, err)
		assert.Equal(t, "r", id)
	})
}
