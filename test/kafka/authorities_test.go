package kafka_test

import (
	"crypto/tls"
	"os"
	"path/filepath"
	"testing"

	"github.com/rs/zerolog"
	"github.com/stretchr/testify/require"
	"github.com/twmb/franz-go/pkg/kfake"

	"example.com/ncmp/pkg/kafka"
	"example.com/ncmp/test/stack"
)

// While Strimzi replaces its CA's key, the authority of the brokers is in a second file, which goes afterwards.
func TestFurtherAuthoritiesComeAndGo(t *testing.T) {
	t.Parallel()
	old, oldFiles, files := stack.NewAuthority(t), t.TempDir(), t.TempDir()
	old.Save(oldFiles, "ncmp")
	stack.NewAuthority(t).Save(files, "ncmp")
	_, settings := startBroker(t, 1, kfake.TLS(&tls.Config{Certificates: []tls.Certificate{old.Issue("broker")}}))
	settings.Protocol, settings.CAFile, settings.CAGlob = "SSL", filepath.Join(files, "CA"), filepath.Join(files, "ca-*.crt")
	cluster := connect(t, settings).cluster
	connectAnew := func() error {
		catalog := cluster.NewCatalog()
		defer catalog.Close()
		_, err := catalog.Describe(t.Context(), topic)
		return err
	}
	require.ErrorContains(t, connectAnew(), "unknown authority")

	kept := filepath.Join(files, "ca-2030-01-01T00-00-00Z.crt")
	require.NoError(t, os.Rename(filepath.Join(oldFiles, "CA"), kept))
	stack.Await(t, "the old authority to be trusted", func() bool { return connectAnew() == nil })
	require.NoError(t, os.Remove(kept))
	stack.Await(t, "the old authority to be forgotten", func() bool { return connectAnew() != nil })

	for cause, spoil := range map[string]func(*kafka.Settings){
		"CA_GLOB: syntax error":          func(s *kafka.Settings) { s.CAGlob = "ca-[" },
		"adds to NCMP_KAFKA_TLS_CA_FILE": func(s *kafka.Settings) { s.CAFile = "" },
	} {
		spoilt := settings
		spoil(&spoilt)
		_, err := kafka.NewCluster(spoilt, "test", zerolog.Nop())
		require.ErrorContains(t, err, cause)
	}
}
