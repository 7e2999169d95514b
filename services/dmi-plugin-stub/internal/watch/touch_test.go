package watch

import (
	"testing"

	"github.com/stretchr/testify/assert"
	"github.com/stretchr/testify/require"

	"example.com/ncmp/services/dmi-plugin-stub/internal/tree"
)

func TestWhatAWriteTouches(t *testing.T) {
	cell, err := tree.ParsePath("radio:node/cell=a%2Fb/band")
	require.NoError(t, err)
	for path, touched := range map[string]bool{
		"/": true, "radio:node": true, "/node/cell/": true, "/node/*/band/below": true, "//cell": true, "/x | /node": true,
		`/node/cell[id="a/b"]`: true, "/node/cell[@id = 'a/b']/band": true, "/node/cell=a%2Fb": true, "/node/cell[id>=7]": true,
		"/nodes": false, "/node/name": false, "/node/cell[id='2']": false, "/node/cell=2": false, `/node/cell[id="a/b"]/power`: false,
	} {
		assert.Equal(t, touched, touches(path, cell), path)
	}
}

func FuzzTouches(f *testing.F) {
	f.Add(`/node/cell[id="1"]/band | //x[`, "radio:node/cell=1/band")
	f.Fuzz(func(t *testing.T, path, written string) {
		resource, err := tree.ParsePath(written)
		if err != nil || len(resource) == 0 {
			return
		}
		require.True(t, touches(resource.String(), resource))
		if touches(path, resource) {
			require.True(t, touches(path, resource[:len(resource)-1]), "a write above touches it too")
		}
	})
}
