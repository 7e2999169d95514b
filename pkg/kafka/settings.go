// Package kafka is the one way that NCMP talks to Kafka. It sets sarama up to
// behave as the Java client does, and connects lazily, so that a service
// starts while the broker is down.
package kafka

import (
	"context"
	"errors"
	"fmt"
	"strings"
	"sync"
	"time"

	"github.com/IBM/sarama"
	"github.com/prometheus/client_golang/prometheus"
	"github.com/prometheus/client_golang/prometheus/promauto"
	"github.com/rcrowley/go-metrics"
	"github.com/rs/zerolog"
	"github.com/xdg-go/scram"

	"example.com/ncmp/pkg/certs"
)

// Nobody reads sarama's own metrics, and they keep samples for every topic written to.
func init() { metrics.UseNilMetrics = true }

// Settings say how to reach the cluster.
type Settings struct {
	Brokers        []string      `envconfig:"NCMP_KAFKA_BROKERS" default:"localhost:9092"`
	Protocol       string        `envconfig:"NCMP_KAFKA_SECURITY_PROTOCOL" default:"PLAINTEXT" oneof:"PLAINTEXT SSL SASL_PLAINTEXT SASL_SSL"`
	CAFile         string        `envconfig:"NCMP_KAFKA_TLS_CA_FILE"`
	CAGlob         string        `envconfig:"NCMP_KAFKA_TLS_CA_GLOB"`
	CertFile       string        `envconfig:"NCMP_KAFKA_TLS_CERT_FILE"`
	KeyFile        string        `envconfig:"NCMP_KAFKA_TLS_KEY_FILE"`
	Mechanism      string        `envconfig:"NCMP_KAFKA_SASL_MECHANISM" default:"SCRAM-SHA-512" oneof:"PLAIN SCRAM-SHA-256 SCRAM-SHA-512 OAUTHBEARER"`
	Username       string        `envconfig:"NCMP_KAFKA_SASL_USERNAME"`
	Password       string        `envconfig:"NCMP_KAFKA_SASL_PASSWORD" secret:"true"`
	GroupPrefix    string        `envconfig:"NCMP_KAFKA_GROUP_PREFIX" default:"ncmp"`
	StartFrom      string        `envconfig:"NCMP_KAFKA_START_FROM" default:"oldest" oneof:"oldest newest"`
	SessionTimeout time.Duration `envconfig:"NCMP_KAFKA_SESSION_TIMEOUT" default:"10s"`

	// SASL OAUTHBEARER gets its tokens by the client credentials grant.
	OAuthTokenURL     string `envconfig:"NCMP_KAFKA_OAUTH_TOKEN_URL"`
	OAuthClientID     string `envconfig:"NCMP_KAFKA_OAUTH_CLIENT_ID"`
	OAuthClientSecret string `envconfig:"NCMP_KAFKA_OAUTH_CLIENT_SECRET" secret:"true"`
	OAuthScope        string `envconfig:"NCMP_KAFKA_OAUTH_SCOPE"`
	OAuthAudience     string `envconfig:"NCMP_KAFKA_OAUTH_AUDIENCE"`
	OAuthCAFile       string `envconfig:"NCMP_KAFKA_OAUTH_CA_FILE"`
}

func (s Settings) usesTLS() bool  { return strings.HasSuffix(s.Protocol, "SSL") }
func (s Settings) usesSASL() bool { return strings.HasPrefix(s.Protocol, "SASL") }

func (s Settings) usesOAuth() bool    { return s.usesSASL() && s.Mechanism == sarama.SASLTypeOAuth }
func (s Settings) usesPassword() bool { return s.usesSASL() && !s.usesOAuth() }

// Validate refuses credentials that the protocol would silently ignore.
func (s Settings) Validate() error {
	switch {
	case len(s.Brokers) == 0:
		return errors.New("NCMP_KAFKA_BROKERS is empty")
	case !s.usesOAuth() && s.OAuthTokenURL+s.OAuthClientID+s.OAuthClientSecret+s.OAuthScope+s.OAuthAudience+s.OAuthCAFile != "":
		return errors.New("NCMP_KAFKA_OAUTH_* is set, which needs NCMP_KAFKA_SASL_MECHANISM=OAUTHBEARER and a protocol with SASL")
	case s.usesOAuth() && s.Username+s.Password != "":
		return errors.New("OAUTHBEARER does not use NCMP_KAFKA_SASL_USERNAME and NCMP_KAFKA_SASL_PASSWORD")
	case s.usesPassword() && (s.Username == "" || s.Password == ""):
		return fmt.Errorf("%s needs NCMP_KAFKA_SASL_USERNAME and NCMP_KAFKA_SASL_PASSWORD", s.Protocol)
	case !s.usesSASL() && s.Username+s.Password != "":
		return fmt.Errorf("SASL credentials are set, but NCMP_KAFKA_SECURITY_PROTOCOL is %s", s.Protocol)
	case !s.usesTLS() && s.CAFile+s.CAGlob+s.CertFile+s.KeyFile != "":
		return fmt.Errorf("NCMP_KAFKA_TLS_* files are set, but NCMP_KAFKA_SECURITY_PROTOCOL is %s", s.Protocol)
	case (s.CertFile == "") != (s.KeyFile == ""):
		return errors.New("NCMP_KAFKA_TLS_CERT_FILE and NCMP_KAFKA_TLS_KEY_FILE go together")
	case s.usesOAuth():
		return s.checkOAuth()
	}
	return nil
}

// Cluster makes catalogs, producers and consumers.
type Cluster struct {
	settings Settings
	brokers  []string
	clientID string
	tls      *certs.Source
	tokens   *tokenProvider
	history  ReadHistory
	resets   *prometheus.CounterVec

	topicsByPurpose sync.Map // of the groups that this process has joined
}

// NewCluster does not connect. It reads the TLS files, and logs when they change.
func NewCluster(s Settings, clientID string, log zerolog.Logger) (*Cluster, error) {
	c := &Cluster{settings: s, clientID: clientID, history: &memoryHistory{ids: map[[2]string]map[int32]string{}}}
	c.MeasureResets(promauto.With(nil)) // registered nowhere
	for _, broker := range s.Brokers {
		c.brokers = append(c.brokers, strings.TrimSpace(broker))
	}
	if s.usesTLS() {
		var err error
		if c.tls, err = certs.Load(log, certs.Files{Prefix: "NCMP_KAFKA_TLS", Cert: s.CertFile, Key: s.KeyFile, CA: s.CAFile, CAGlob: s.CAGlob}); err != nil {
			return nil, err
		}
	}
	if s.usesOAuth() {
		var err error
		if c.tokens, err = newTokenProvider(s, log); err != nil {
			return nil, err
		}
	}
	return c, c.consumerConfig().Validate()
}

func (c *Cluster) baseConfig() *sarama.Config {
	config := c.dialWithin(context.Background(), sarama.NewConfig())
	config.ClientID = c.clientID
	config.Version = sarama.V3_6_0_0
	config.Metadata.Full = false
	config.Metadata.RefreshFrequency = 30 * time.Second // how soon added partitions are used
	config.Metadata.AllowAutoTopicCreation = false
	// sarama retries a missing topic in the path of all others. Our callers retry instead.
	config.Metadata.Retry.Max = 0

	switch s, sasl := c.settings, &config.Net.SASL; {
	case s.usesOAuth():
		sasl.Enable, sasl.Mechanism, sasl.TokenProvider = true, sarama.SASLTypeOAuth, c.tokens
	case s.usesPassword():
		sasl.Enable, sasl.User, sasl.Password = true, s.Username, s.Password
		sasl.Mechanism = sarama.SASLMechanism(s.Mechanism)
		hash := scram.SHA512
		if sasl.Mechanism == sarama.SASLTypeSCRAMSHA256 {
			hash = scram.SHA256
		}
		sasl.SCRAMClientGeneratorFunc = func() sarama.SCRAMClient { return &scramClient{hash: hash} }
	}
	return config
}

// scramClient fits xdg-go/scram to sarama.
type scramClient struct {
	*scram.ClientConversation
	hash scram.HashGeneratorFcn
}

func (s *scramClient) Begin(user, password, authorizationID string) error {
	client, err := s.hash.NewClient(user, password, authorizationID)
	if err != nil {
		// The library's message quotes the password.
		return errors.New("the SASL user name or password has a character that SCRAM forbids")
	}
	s.ClientConversation = client.NewConversation()
	return nil
}
