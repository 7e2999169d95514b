package dmi

import (
	"context"
	"testing"
	"time"

	"github.com/stretchr/testify/assert"
	"github.com/stretchr/testify/require"
	"google.golang.org/grpc/codes"
	"google.golang.org/grpc/status"

	dmiv1 "example.com/ncmp/proto/dmi/v1"
)

func TestAPluginThatGivesUpAtOurDeadlineHasTimedOut(t *testing.T) {
	kindOf := func(left time.Duration, failure *dmiv1.Failure) Kind {
		ctx, cancel := context.WithTimeout(t.Context(), left)
		defer cancel()
		answer, err := status.New(codes.DeadlineExceeded, "the device did not answer").WithDetails(failure)
		require.NoError(t, err)
		return new(grpcClient).statusError(ctx, answer.Err()).Kind
	}
	assert.Equal(t, TimedOut, kindOf(0, &dmiv1.Failure{HttpStatus: 504}))
	assert.Equal(t, Refused, kindOf(time.Hour, &dmiv1.Failure{HttpStatus: 504}), "the plugin's own timeout")
	assert.Equal(t, Refused, kindOf(0, &dmiv1.Failure{HttpStatus: 504, NotSent: true}), "it says more than a timeout would")
	assert.Equal(t, Refused, kindOf(0, &dmiv1.Failure{HttpStatus: 404}))
}
