package access

import (
	"context"
	"encoding/json"
	"errors"
	"fmt"
	"io"
	"net/http"
	"net/url"
	"sync/atomic"
	"time"

	"github.com/coreos/go-oidc/v3/oidc"
	"github.com/go-jose/go-jose/v4"
	"github.com/rs/zerolog"
	"golang.org/x/net/http/httpproxy"
	"golang.org/x/sync/singleflight"

	"example.com/ncmp/pkg/certs"
)

const (
	// keyLife is how soon a key that the issuer has withdrawn stops working.
	keyLife = 5 * time.Minute
	// fetchPause keeps bad tokens from becoming load on the issuer.
	fetchPause    = time.Second
	fetchTimeout  = 5 * time.Second
	maxKeySetSize = 1 << 20
)

var errNoKeys = errors.New("the issuer's keys have not been fetched")

// An issuer keeps its last keys through an outage. oidc.RemoteKeySet would
// fetch again for every bad token, and never drop a key otherwise.
type issuer struct {
	url, audience string
	authorities   *certs.Source
	log           zerolog.Logger

	verifier atomic.Pointer[oidc.IDTokenVerifier]
	fetches  singleflight.Group
	// asked is when the last fetch ended, in Unix nanoseconds.
	asked atomic.Int64
}

func (i *issuer) verify(ctx context.Context, raw string) (*oidc.IDToken, error) {
	if i.sinceAsked() > keyLife {
		i.refresh()
	}
	token, err := i.verifyNow(ctx, raw)
	if _, expired := errors.AsType[*oidc.TokenExpiredError](err); err == nil || expired || i.sinceAsked() < fetchPause {
		return token, err
	}
	// It may be signed with a new key.
	select {
	case <-i.refresh():
	case <-ctx.Done():
	}
	return i.verifyNow(ctx, raw)
}

func (i *issuer) sinceAsked() time.Duration {
	return time.Since(time.Unix(0, i.asked.Load()))
}

func (i *issuer) verifyNow(ctx context.Context, raw string) (*oidc.IDToken, error) {
	verifier := i.verifier.Load()
	if verifier == nil {
		return nil, errNoKeys
	}
	return verifier.Verify(ctx, raw)
}

// refresh starts a fetch, or joins the one under way.
func (i *issuer) refresh() <-chan singleflight.Result {
	return i.fetches.DoChan("", func() (any, error) {
		defer func() { i.asked.Store(time.Now().UnixNano()) }()
		keys, err := i.fetchKeys()
		if err != nil {
			i.log.Warn().Err(err).Msg("cannot fetch the keys of NCMP_OIDC_ISSUER")
			return nil, err
		}
		i.verifier.Store(oidc.NewVerifier(i.url, keys, &oidc.Config{ClientID: i.audience, SupportedSigningAlgs: []string{
			oidc.RS256, oidc.RS384, oidc.RS512, oidc.PS256, oidc.PS384, oidc.PS512, oidc.ES256, oidc.ES384, oidc.ES512, oidc.EdDSA,
		}}))
		return nil, nil
	})
}

// newClient is for one fetch, since the trusted authorities may change before the next.
func (i *issuer) newClient() *http.Client {
	proxyFor := httpproxy.FromEnvironment().ProxyFunc()
	return &http.Client{
		Transport: &http.Transport{
			Proxy:           func(request *http.Request) (*url.URL, error) { return proxyFor(request.URL) },
			TLSClientConfig: i.authorities.Client(), TLSHandshakeTimeout: fetchTimeout, ForceAttemptHTTP2: true, DisableKeepAlives: true,
		},
		CheckRedirect: func(*http.Request, []*http.Request) error { return http.ErrUseLastResponse },
	}
}

// context is for the libraries' calls to the issuer.
func (i *issuer) context(ctx context.Context) (context.Context, context.CancelFunc) {
	return context.WithTimeout(oidc.ClientContext(ctx, i.newClient()), fetchTimeout)
}

func (i *issuer) fetchKeys() (*oidc.StaticKeySet, error) {
	ctx, cancel := i.context(context.Background())
	defer cancel()
	provider, err := oidc.NewProvider(ctx, i.url)
	if err != nil {
		return nil, err
	}
	var discovered oidc.ProviderConfig
	if err := provider.Claims(&discovered); err != nil {
		return nil, err
	}
	if !isSafeURL(discovered.JWKSURL) {
		return nil, fmt.Errorf("its jwks_uri %.200q is not an https:// URL", discovered.JWKSURL)
	}
	request, err := http.NewRequestWithContext(ctx, http.MethodGet, discovered.JWKSURL, nil)
	if err != nil {
		return nil, err
	}
	response, err := i.newClient().Do(request)
	if err != nil {
		return nil, err
	}
	defer response.Body.Close()
	var set struct{ Keys []json.RawMessage }
	if json.NewDecoder(io.LimitReader(response.Body, maxKeySetSize)).Decode(&set) != nil || set.Keys == nil {
		return nil, fmt.Errorf("%s answered %s, and no key set", discovered.JWKSURL, response.Status)
	}
	keys := &oidc.StaticKeySet{}
	for _, written := range set.Keys {
		// A set may hold keys of other kinds, and for other uses.
		if key := (jose.JSONWebKey{}); key.UnmarshalJSON(written) == nil && key.IsPublic() && key.Use != "enc" {
			keys.PublicKeys = append(keys.PublicKeys, key.Key)
		}
	}
	return keys, nil
}
