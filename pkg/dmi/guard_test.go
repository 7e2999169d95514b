package dmi

import (
	"errors"
	"net/url"
	"strings"
	"sync/atomic"
	"syscall"
	"testing"
	"time"

	"github.com/rs/zerolog"
	"github.com/stretchr/testify/assert"
	"github.com/stretchr/testify/require"

	"example.com/ncmp/pkg/seal"
)

// These tests call the guards as functions. None of them opens a connection.

func TestForbiddenAddresses(t *testing.T) {
	control := newDialer().Control
	for _, host := range []string{"169.254.0.1", "169.254.169.254", "[::ffff:169.254.169.254]", "[fe80::1]", "[fe80::1%eth0]", "[64:ff9b::a9fe:a9fe]", "[fd00:ec2::254]", "100.100.100.200"} {
		assert.ErrorIs(t, control("tcp", host+":80", nil), errLinkLocal, host)
		_, err := Settings{}.Allowed("http://" + strings.Replace(host, "%", "%25", 1))
		assert.ErrorIs(t, err, errLinkLocal, host)
	}
	for _, host := range []string{"127.0.0.1", "10.0.0.1", "169.255.0.1", "[::1]", "[fd00::1]", "[64:ff9b::a00:1]"} {
		assert.NoError(t, control("tcp", host+":80", nil), host)
	}
	assert.Error(t, control("tcp", "name:80", nil), "what is not an address")
}

func TestEveryProtocolAsksTheDialersGuard(t *testing.T) {
	for _, scheme := range []string{"http", "https", "grpc", "grpcs"} {
		plugins, err := NewPlugins(Settings{Timeout: time.Minute, MaxAnswerBytes: 1}, zerolog.Nop())
		require.NoError(t, err)
		require.NotNil(t, plugins.dialer.Control)
		var asked atomic.Value
		plugins.dialer.Control = func(_, address string, _ syscall.RawConn) error {
			asked.Store(address)
			return errors.New("the fake refuses all")
		}
		err = plugins.CheckHealth(t.Context(), scheme+"://127.0.0.1:1")
		assert.Equal(t, Unreachable, AsError(err).Kind, scheme)
		assert.ErrorContains(t, err, "the fake refuses all", scheme)
		assert.Equal(t, "127.0.0.1:1", asked.Load(), scheme)
		require.NoError(t, plugins.Close())
	}
}

func TestAURLThatWasRegisteredBeforeTheAllowListGetsNoClient(t *testing.T) {
	var s Settings
	require.NoError(t, s.AllowedURLs.Decode("https://dmi.test"))
	plugins, err := NewPlugins(s, zerolog.Nop())
	require.NoError(t, err)
	_, err = plugins.At("https://other.test")
	assert.ErrorContains(t, err, "NCMP_PLUGIN_ALLOWED_URLS")
	_, err = plugins.At("https://dmi.test")
	assert.NoError(t, err)
}

func TestURLPatterns(t *testing.T) {
	for pattern, c := range map[string]struct{ covers, leaves string }{
		"https://dmi.test": {
			"https://dmi.test https://DMI.test:443/ https://dmi.test/any",
			"http://dmi.test https://dmi.test:8443 https://dmi.test.evil https://dmi.test@evil https://evil/dmi.test https://evil#dmi.test https://dmixtest",
		},
		"grpcs://*.svc:*":      {"grpcs://a.svc:1", "grpc://a.svc:1 grpcs://a.b.svc:1 grpcs://svc:1 grpcs://a.svc.evil:1"},
		"http://dmi-*:8080":    {"http://dmi-a:8080", "http://dmi-a.evil:8080 http://dmi-a"},
		"http://10.0.0.*":      {"http://10.0.0.7", "http://10.0.0.com http://10.0.1.7"},
		"http://[fd00::1]:80/": {"http://[fd00::1]", "http://[fd00::2]"},
		"http://proxy/acme":    {"http://proxy/acme http://proxy/acme/a", "http://proxy http://proxy/acme2 http://proxy/acme/../b http://proxy/acme/%2e%2e/b http://proxy/acme%2Fb"},
	} {
		var patterns URLPatterns
		require.NoError(t, patterns.Decode(" http://first , "+pattern))
		for _, u := range strings.Fields(c.covers) {
			assert.True(t, patterns.Match(u), "%s covers %s", pattern, u)
		}
		for _, u := range strings.Fields(c.leaves) {
			assert.False(t, patterns.Match(u), "%s leaves %s", pattern, u)
		}
	}
	for _, bad := range []string{"*", ",", "dmi:8080", "^https://.*$", "https://.*", "grpc://dmi", "http://dmi/*", "http://a b"} {
		assert.Error(t, new(URLPatterns).Decode(bad), bad)
	}
}

func FuzzURLPatterns(f *testing.F) {
	f.Add("https://*.svc:*/a", "https://b.svc:1/a/c")
	f.Add("http://[::1]", "http://[::1]:80")
	f.Fuzz(func(t *testing.T, pattern, pluginURL string) {
		if patterns, err := ParseURLPatterns([]string{pattern}); err == nil && patterns.Match(pluginURL) {
			u, err := url.Parse(pluginURL)
			require.NoError(t, err)
			assert.Equal(t, strings.Count(patterns[0].host, "."), strings.Count(u.Hostname(), "."))
			assert.True(t, strings.HasPrefix(strings.TrimSpace(pattern), u.Scheme+"://"))
		}
	})
}

func TestASealedTokenOpensOnlyForItsRequestAndKey(t *testing.T) {
	s := Settings{TokenKey: strings.Repeat("k", seal.MinKeyBytes)}
	sealed := s.SealToken(WithToken(t.Context(), "the-token"), "request")
	assert.NotContains(t, string(sealed), "the-token")
	opened := func(s Settings, requestID string) string {
		return s.authorization((&Plugins{settings: s}).WithSealedToken(t.Context(), sealed, requestID))
	}
	assert.Equal(t, "Bearer the-token", opened(s, "request"))
	assert.Empty(t, opened(s, "another"))
	assert.Empty(t, opened(Settings{TokenKey: s.TokenKey + "2"}, "request"))
	assert.Nil(t, s.SealToken(t.Context(), "request"))
}
