package dmi

import (
	"testing"
	"time"

	"github.com/rs/zerolog"
	"github.com/stretchr/testify/assert"
	"github.com/stretchr/testify/require"
)

func TestParseURL(t *testing.T) {
	for text, want := range map[string]string{
		"http://plugin":              "http://plugin",
		"HTTPS://plugin:8443/a%2Fb/": "https://plugin:8443/a%2Fb/",
		"grpc://[::1]:9192":          "grpc://[::1]:9192",
		"grpcs://plugin:65535/":      "grpcs://plugin:65535/",
	} {
		u, err := ParseURL(text)
		require.NoError(t, err, text)
		assert.Equal(t, want, u.String())
	}
}

func TestParseURLNamesTheFaultButNotTheURL(t *testing.T) {
	for text, cause := range map[string]string{
		"":                          "must start with",
		"plugin:8080":               "must start with",
		"ftp://plugin":              "must start with",
		"http://u:secret@plugin:x":  "not a URL",
		"http://:8080":              "no host",
		"http:plugin":               "no host",
		"http://u:secret@plugin":    "credentials",
		"http://plugin?key=secret":  "query",
		"http://plugin#secret":      "fragment",
		"http://plugin?":            "query",
		"http://plugin:0":           "from 1 to 65535",
		"grpc://plugin:65536":       "from 1 to 65535",
		"grpc://plugin":             "has a port",
		"grpc://plugin:9192/secret": "no path",
	} {
		_, err := ParseURL(text)
		require.ErrorContains(t, err, cause, text)
		assert.NotContains(t, err.Error(), "secret")
	}
}

func TestAnUnusedPluginsConnectionIsClosed(t *testing.T) {
	plugins, err := NewPlugins(Settings{Timeout: time.Minute}, zerolog.Nop())
	require.NoError(t, err)
	defer plugins.Close()
	const url = "grpc://127.0.0.1:1"
	_, err = plugins.At(url)
	require.NoError(t, err)

	plugins.closeUnused(time.Now().Add(time.Hour))
	assert.Contains(t, plugins.grpc, url, "a call may still be running")
	plugins.closeUnused(time.Now().Add(2 * time.Hour))
	assert.Empty(t, plugins.grpc)
}
