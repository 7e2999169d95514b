package problem

import (
	"errors"
	"testing"

	"github.com/stretchr/testify/assert"
	"google.golang.org/grpc/status"
)

func TestAProblemPassesThroughGRPC(t *testing.T) {
	for httpStatus := range codeOfStatus {
		sent := New(httpStatus, "message", "details")
		assert.Equal(t, sent, Of(status.FromProto(sent.GRPCStatus().Proto()).Err()))
	}
	assert.Nil(t, Of(errors.New("secret")))
	assert.Nil(t, Of(nil))
}
