package kafka

import (
	"context"
	"errors"
	"fmt"
	"net/http"
	"net/url"
	"strings"
	"sync"
	"time"

	"github.com/IBM/sarama"
	"github.com/rs/zerolog"
	"golang.org/x/oauth2"
	"golang.org/x/oauth2/clientcredentials"

	"example.com/ncmp/pkg/certs"
)

const (
	tokenTimeout = 5 * time.Second
	// tokenRetryDelay keeps connections that retry from flooding an endpoint that fails.
	tokenRetryDelay = time.Second
	// assumedTokenLifetime is for an endpoint that does not say.
	assumedTokenLifetime = time.Minute
)

func (s Settings) checkOAuth() error {
	switch endpoint, err := url.Parse(s.OAuthTokenURL); {
	case s.OAuthTokenURL == "" || s.OAuthClientID == "" || s.OAuthClientSecret == "":
		return errors.New("OAUTHBEARER needs NCMP_KAFKA_OAUTH_TOKEN_URL, NCMP_KAFKA_OAUTH_CLIENT_ID and NCMP_KAFKA_OAUTH_CLIENT_SECRET")
	case err != nil, endpoint.Host == "", endpoint.User != nil, endpoint.Scheme != "https" && endpoint.Scheme != "http":
		return errors.New("NCMP_KAFKA_OAUTH_TOKEN_URL must be an https or http URL, without a user name or password")
	case s.OAuthCAFile != "" && endpoint.Scheme != "https":
		return errors.New("NCMP_KAFKA_OAUTH_CA_FILE is set, but NCMP_KAFKA_OAUTH_TOKEN_URL is not https")
	}
	return nil
}

// A tokenProvider shares one access token among a Cluster's connections. sarama
// asks it at each connect, and again before a broker ends a session.
type tokenProvider struct {
	grant       clientcredentials.Config
	authorities *certs.Source
	log         zerolog.Logger

	mu               sync.Mutex
	token            string
	refresh, expires time.Time
	// failure is that of the last request, if it failed.
	failure error
}

func newTokenProvider(s Settings, log zerolog.Logger) (*tokenProvider, error) {
	authorities, err := certs.Load(log, certs.Files{Prefix: "NCMP_KAFKA_OAUTH", CA: s.OAuthCAFile})
	grant := clientcredentials.Config{
		TokenURL: s.OAuthTokenURL, ClientID: s.OAuthClientID, ClientSecret: s.OAuthClientSecret, Scopes: strings.Fields(s.OAuthScope),
		AuthStyle: oauth2.AuthStyleInHeader, // the one that RFC 6749 obliges a server to take
	}
	if s.OAuthAudience != "" {
		grant.EndpointParams = url.Values{"audience": {s.OAuthAudience}}
	}
	return &tokenProvider{grant: grant, authorities: authorities, log: log}, err
}

// Token renews a token after four fifths of its life, and uses the rest to ride out an outage of the endpoint.
func (p *tokenProvider) Token() (*sarama.AccessToken, error) {
	p.mu.Lock()
	defer p.mu.Unlock()
	if now := time.Now(); !now.Before(p.refresh) {
		p.renew(now)
	}
	if p.failure != nil && !time.Now().Before(p.expires) {
		return nil, p.failure
	}
	return &sarama.AccessToken{Token: p.token}, nil
}

func (p *tokenProvider) renew(now time.Time) {
	// A transport for each request takes up a CA file that has changed.
	client := &http.Client{Timeout: tokenTimeout, Transport: &http.Transport{
		Proxy: http.ProxyFromEnvironment, TLSClientConfig: p.authorities.Client(), DisableKeepAlives: true,
	}}
	token, err := p.grant.Token(context.WithValue(context.Background(), oauth2.HTTPClient, client))
	if err != nil {
		// The library's message has the whole body, which may be a proxy's page.
		err = fmt.Errorf("asking NCMP_KAFKA_OAUTH_TOKEN_URL for a token: %.300s", err.Error())
		if p.failure == nil {
			p.log.Warn().Err(err).Msg("cannot get a token for Kafka; will keep trying")
		}
		p.failure, p.refresh = err, time.Now().Add(tokenRetryDelay)
		return
	}
	lifetime := assumedTokenLifetime
	if !token.Expiry.IsZero() {
		lifetime = time.Until(token.Expiry)
	}
	p.token, p.failure, p.refresh, p.expires = token.AccessToken, nil, now.Add(lifetime*4/5), now.Add(lifetime)
}
