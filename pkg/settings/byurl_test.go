package settings

import (
	"testing"

	"github.com/stretchr/testify/assert"
	"github.com/stretchr/testify/require"
)

func TestByURL(t *testing.T) {
	var b ByURL
	require.NoError(t, b.Decode("http://a:1/=x, grpc://b:2 = y,"))
	assert.Equal(t, []string{"x", "y", ""}, []string{b.Of("http://a:1"), b.Of("grpc://b:2/"), b.Of("http://c")})
	for _, text := range []string{"http://a", "http://a=", "a=x", "http://a=x,http://a/=y"} {
		assert.Error(t, b.Decode(text), text)
	}
}

func FuzzByURL(f *testing.F) {
	f.Add("http://a:1/=x, grpc://b:2 = y,")
	f.Fuzz(func(t *testing.T, text string) {
		var b ByURL
		if b.Decode(text) == nil {
			for url, value := range b {
				require.NotEmpty(t, value)
				require.Equal(t, value, b.Of(url+"/"))
			}
		}
	})
}
