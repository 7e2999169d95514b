package dmi

import (
	"context"
	"crypto/aes"
	"crypto/cipher"
	"crypto/hkdf"
	"crypto/sha256"
	"encoding/base64"

	"github.com/rs/zerolog"
)

const minTokenKeyBytes = 32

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
	return s.sealer(requestID).Seal(nil, nil, []byte(token), nil)
}

// WithSealedToken is WithToken for what SealToken gave. If that cannot be opened, calls go without, and the plugin decides.
func (p *Plugins) WithSealedToken(ctx context.Context, sealed []byte, requestID string) context.Context {
	if len(sealed) == 0 {
		return ctx
	}
	token, err := p.settings.sealer(requestID).Open(nil, nil, sealed, nil)
	if err != nil {
		zerolog.Ctx(ctx).Warn().Msg("cannot open the caller's token: the gateway sealed it under another NCMP_PLUGIN_TOKEN_KEY")
		return ctx
	}
	return WithToken(ctx, string(token))
}

// sealer has a key for each request, so random nonces never run out. Its steps fail only on a wrong key size.
func (s Settings) sealer(requestID string) cipher.AEAD {
	key, _ := hkdf.Key(sha256.New, []byte(s.TokenKey), nil, "ncmp bearer token "+requestID, 32)
	block, _ := aes.NewCipher(key)
	sealer, _ := cipher.NewGCMWithRandomNonce(block)
	return sealer
}
