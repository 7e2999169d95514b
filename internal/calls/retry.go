// Package calls limits the calls to each plugin to what it can serve, and shares them between clients and requests.
package calls

import (
	"context"
	"time"

	"example.com/ncmp/pkg/backoff"
)

// maxAttempts is how often a call is tried on a plugin that cannot be reached.
const maxAttempts = 4

// WaitToRetry pauses after a failed attempt, counted from 1, and tells whether another may follow.
func WaitToRetry(ctx context.Context, attempt int) bool {
	return attempt < maxAttempts && backoff.Policy{Min: 150 * time.Millisecond, Max: time.Second}.Wait(ctx, attempt)
}
