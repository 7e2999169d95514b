package access

import (
	"context"
	"maps"
	"sync"
	"time"

	"golang.org/x/time/rate"
)

// rates gives each client a bucket that holds one second's worth of requests.
type rates struct {
	mu      sync.Mutex
	buckets map[string]*rate.Limiter
	swept   time.Time
}

func (r *rates) allow(name string, perSecond int, now time.Time) bool {
	if perSecond == 0 {
		return true
	}
	r.mu.Lock()
	defer r.mu.Unlock()
	// An issuer may know any number of names, and a full bucket is as good as none.
	if now.Sub(r.swept) > time.Minute {
		r.swept = now
		maps.DeleteFunc(r.buckets, func(_ string, b *rate.Limiter) bool { return b.TokensAt(now) >= float64(b.Burst()) })
	}
	bucket := r.buckets[name]
	if bucket == nil || bucket.Burst() != perSecond {
		bucket = rate.NewLimiter(rate.Limit(perSecond), perSecond)
		r.buckets[name] = bucket
	}
	return bucket.AllowN(now, 1)
}

type countedKey struct{}

// WithCounted is for the further calls of a console's page, whose first call has counted toward the caller's rate.
func WithCounted(ctx context.Context) context.Context {
	return context.WithValue(ctx, countedKey{}, true)
}
