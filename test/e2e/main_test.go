// Package e2e tests NCMP as its users meet it: through its binaries, sockets and topics.
package e2e

import (
	"net/http"
	"testing"

	"github.com/stretchr/testify/assert"

	"example.com/ncmp/test/stack"
)

func TestMain(m *testing.M) {
	stack.Main(m)
}

type object = stack.Object

const (
	get   = http.MethodGet
	post  = http.MethodPost
	put   = http.MethodPut
	patch = http.MethodPatch
	del   = http.MethodDelete
)

// quickTakeover shortens the wait for a killed replica's partitions. A busy one can then lose its own, and repeat records.
const quickTakeover = "NCMP_KAFKA_SESSION_TIMEOUT=4s"

// shortLeases shortens the wait for a killed replica's work. A busy one can then lose its own, and repeat reads and results.
const shortLeases = "NCMP_LEASE_DURATION=2s"

// start gives a test a stack of its own, beside the other tests.
func start(t *testing.T, env ...string) *stack.Stack {
	t.Parallel()
	return stack.Start(t, stack.Options{Env: env})
}

// overBothProtocols runs a test on a device of the gRPC plugin, and on one of the REST plugin.
func overBothProtocols(t *testing.T, test func(t *testing.T, device string)) {
	t.Run("gRPC", func(t *testing.T) { test(t, "device-1") })
	t.Run("REST", func(t *testing.T) { test(t, "device-2") })
}

func assertRefused(t *testing.T, response stack.Response, status int, cause string) {
	t.Helper()
	assert.Equal(t, status, response.Status, response.Body)
	assert.Contains(t, response.Body, cause)
}

func deadPlugin(scheme string) string {
	return scheme + "://" + stack.FreeAddress()
}

// gate holds a scripted plugin's calls until it is opened, or their caller has gone.
type gate chan struct{}

func (g gate) wait(r *http.Request) {
	select {
	case <-g:
	case <-r.Context().Done():
	}
}
