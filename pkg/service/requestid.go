package service

import (
	"context"

	"github.com/rs/zerolog"
)

type requestIDKey struct{}

// WithRequestID returns a context whose log lines and outgoing calls carry id.
func WithRequestID(ctx context.Context, id string) context.Context {
	log := zerolog.Ctx(ctx).With().Str("request_id", id).Logger()
	return log.WithContext(context.WithValue(ctx, requestIDKey{}, id))
}

// RequestID returns the id of the request that ctx belongs to, or "".
func RequestID(ctx context.Context) string {
	id, _ := ctx.Value(requestIDKey{}).(string)
	return id
}
