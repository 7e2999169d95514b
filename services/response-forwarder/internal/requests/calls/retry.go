// Package calls holds what reads and writes share in calling a plugin.
package calls

import (
	"context"
	"time"

	"github.com/rs/zerolog"

	"example.com/ncmp/pkg/backoff"
	"example.com/ncmp/services/response-forwarder/internal/requests/request"
)

// maxAttempts is how often a call is tried on a plugin that cannot be reached.
const maxAttempts = 4

// WaitToRetry pauses after a failed attempt, counted from 1, and tells whether another may follow.
func WaitToRetry(ctx context.Context, attempt int) bool {
	return attempt < maxAttempts && backoff.Policy{Min: 150 * time.Millisecond, Max: time.Second}.Wait(ctx, attempt)
}

// LogFailure warns, but not of one target among a batch's 100,000.
func LogFailure(ctx context.Context, r *request.Request, targets int) *zerolog.Event {
	if targets <= 1 && !r.Single {
		return zerolog.Ctx(ctx).Debug()
	}
	return zerolog.Ctx(ctx).Warn()
}
