package dmi

import (
	"context"
	"encoding/base64"

	"github.com/rs/zerolog"

	"example.com/ncmp/pkg/seal"
)

// tokenPurpose is followed by a request id, and is part of a storage format.
const tokenPurpose = "ncmp bearer token "

type tokenKey struct{}

// WithToken returns a context whose calls to plugins carry a caller's bearer token.
func WithToken(ctx context.Context, token string) context.Context {
	return context.WithValue(ctx, tokenKey{}, token)
}

// authorization is the value of that header, or "".
func (s Settings) authorization(ctx context.Context) string {
	if s.Username != "" {
		return "Basic " + base64.StdEncoding.EncodeToString([]byte(s.Username+":"+s.Password))
	}
	if token, ok := ctx.Value(tokenKey{}).(string); ok {
		return "Bearer " + token
	}
	return ""
}

// SealToken encrypts the context's token for the ledger, so that it opens only for that request. It is nil without one.
func (s Settings) SealToken(ctx context.Context, requestID string) []byte {
	token, ok := ctx.Value(tokenKey{}).(string)
	if !ok {
		return nil
	}
	return seal.Seal(s.TokenKey, tokenPurpose+requestID, token)
}

// WithSealedToken is WithToken for what SealToken gave. If that cannot be opened, calls go without, and the plugin decides.
func (p *Plugins) WithSealedToken(ctx context.Context, sealed []byte, requestID string) context.Context {
	if len(sealed) == 0 {
		return ctx
	}
	token, err := seal.Open(p.settings.TokenKey, tokenPurpose+requestID, sealed)
	if err != nil {
		zerolog.Ctx(ctx).Warn().Msg("cannot open the caller's token: the gateway sealed it under another NCMP_PLUGIN_TOKEN_KEY")
		return ctx
	}
	return WithToken(ctx, token)
}
