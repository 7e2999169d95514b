package access

import (
	"context"
	"errors"
	"sync"

	"github.com/coreos/go-oidc/v3/oidc"
	"golang.org/x/oauth2"
)

// SignIn is the console's authorization code flow with PKCE. The console is a public client, and has no secret.
type SignIn struct {
	issuer *issuer
	client oauth2.Config

	// mu guards the endpoints, which are discovered once. Visitors without a login then cause the issuer no load.
	mu sync.Mutex
}

// SignIn is nil unless the console is registered at an issuer.
func (g *Gate) SignIn() *SignIn {
	if g == nil || g.settings.ConsoleClient == "" {
		return nil
	}
	return &SignIn{issuer: g.issuer, client: oauth2.Config{ClientID: g.settings.ConsoleClient, Scopes: g.settings.ConsoleScopes}}
}

// URL is where a visitor signs in.
func (s *SignIn) URL(ctx context.Context, callback, state, verifier string) (string, error) {
	ctx, cancel := s.issuer.context(ctx)
	defer cancel()
	client, err := s.discover(ctx, callback)
	return client.AuthCodeURL(state, oauth2.S256ChallengeOption(verifier)), err
}

// AccessToken redeems the code that the visitor has come back with.
func (s *SignIn) AccessToken(ctx context.Context, callback, code, verifier string) (string, error) {
	ctx, cancel := s.issuer.context(ctx)
	defer cancel()
	client, err := s.discover(ctx, callback)
	if err != nil {
		return "", err
	}
	token, err := client.Exchange(ctx, code, oauth2.VerifierOption(verifier))
	if err != nil {
		return "", err
	}
	return token.AccessToken, nil
}

func (s *SignIn) discover(ctx context.Context, callback string) (oauth2.Config, error) {
	s.mu.Lock()
	defer s.mu.Unlock()
	if s.client.Endpoint.AuthURL == "" {
		provider, err := oidc.NewProvider(ctx, s.issuer.url)
		if err != nil {
			return oauth2.Config{}, err
		}
		if found := provider.Endpoint(); !isSafeURL(found.AuthURL) || !isSafeURL(found.TokenURL) {
			return oauth2.Config{}, errors.New("its authorization_endpoint or token_endpoint is not an https:// URL")
		}
		s.client.Endpoint = provider.Endpoint()
		s.client.Endpoint.AuthStyle = oauth2.AuthStyleInParams
	}
	client := s.client
	client.RedirectURL = callback
	return client, nil
}
