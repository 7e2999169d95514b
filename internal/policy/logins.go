package policy

import (
	"context"

	"example.com/ncmp/pkg/seal"
)

// loginPurpose is followed by a request id, and is part of a storage format.
const loginPurpose = "ncmp policy login "

type loginKey struct{}

// WithLogin returns a context that holds a client's Authorization header.
func WithLogin(ctx context.Context, authorization string) context.Context {
	return context.WithValue(ctx, loginKey{}, authorization)
}

// LoginOf is empty for a request by message or by a roll-out.
func LoginOf(ctx context.Context) string {
	authorization, _ := ctx.Value(loginKey{}).(string)
	return authorization
}

// Seal encrypts a client's Authorization header for the ledger. It is nil without NCMP_POLICY_LOGIN_KEY.
func (e *Executor) Seal(authorization, requestID string) []byte {
	if e.settings.LoginKey == "" || authorization == "" {
		return nil
	}
	return seal.Seal(e.settings.LoginKey, loginPurpose+requestID, authorization)
}

// Open undoes Seal. If it cannot, the executor is asked without a login, and decides.
func (e *Executor) Open(sealed []byte, requestID string) string {
	if len(sealed) == 0 {
		return ""
	}
	authorization, err := seal.Open(e.settings.LoginKey, loginPurpose+requestID, sealed)
	if err != nil {
		e.outageLog.Warn().Str("request_id", requestID).Msg("cannot open the client's login: the gateway sealed it under another NCMP_POLICY_LOGIN_KEY")
	}
	return authorization
}
