package forwarder

import (
	"context"
	"testing"
	"testing/synctest"
	"time"

	"github.com/stretchr/testify/assert"
	"github.com/stretchr/testify/require"
	"google.golang.org/grpc"

	"example.com/ncmp/internal/budget"
	"example.com/ncmp/internal/problem"
)

// The budget holds one answer, and not two.
const budgetBytes, answerBytes = 8 << 20, 5 << 20

func TestAWaitForMemoryTakesNothingFromTheCallsTimeout(t *testing.T) {
	synctest.Test(t, func(t *testing.T) {
		memory := budget.NewMemory(budget.Settings{Bytes: budgetBytes})
		other := memory.NewBuffer(budget.Owner{})
		require.NoError(t, other.Grow(t.Context(), answerBytes, time.Second))
		time.AfterFunc(memoryTimeout-time.Second, other.Release)

		timeLeft := func(ctx context.Context, _ any, _ ...grpc.CallOption) (time.Duration, error) {
			deadline, _ := ctx.Deadline()
			return time.Until(deadline), nil
		}
		left, err := AskWithMemory(t.Context(), memory.NewBuffer(budget.Owner{}), answerBytes, timeLeft, nil)
		require.NoError(t, err)
		assert.Equal(t, callTimeout, left)

		_, err = AskWithMemory(t.Context(), memory.NewBuffer(budget.Owner{}), answerBytes, timeLeft, nil)
		assert.Equal(t, problem.NoMemory(), err, "the first answer is still held")
	})
}

func TestNoMemoryIsHeldThroughAnOutage(t *testing.T) {
	synctest.Test(t, func(t *testing.T) {
		memory, down := budget.NewMemory(budget.Settings{Bytes: budgetBytes}), problem.Unavailable("Down", "")
		time.AfterFunc(outageTimeout/2, func() { assert.Zero(t, memory.Stats().Used) })
		_, err := AskWithMemory(t.Context(), memory.NewBuffer(budget.Owner{}), answerBytes, func(context.Context, any, ...grpc.CallOption) (any, error) {
			assert.EqualValues(t, answerBytes, memory.Stats().Used)
			return nil, down
		}, nil)
		assert.Equal(t, down, err)
	})
}
