package api

import (
	"strings"
	"testing"

	"github.com/stretchr/testify/require"
)

// A stream that is cut anywhere gives a prefix of its events, so resuming from the last id misses nothing.
func FuzzReadEvents(f *testing.F) {
	const stream = "id: 0\n\nevent: change\ndata: {}\nid: 1\n\nevent: change\ndata: [2]\nid: 2\n\n"
	for cut := range len(stream) {
		f.Add(stream, uint(cut))
	}
	f.Fuzz(func(t *testing.T, text string, cut uint) {
		read := func(text string) (all string) {
			require.Error(t, readEvents(strings.NewReader(text), func(id string, data []byte) bool {
				all += id + "=" + string(data) + ";"
				return true
			}))
			return all
		}
		if !strings.Contains(text, "\r") {
			require.True(t, strings.HasPrefix(read(text), read(text[:min(cut, uint(len(text)))])))
		}
	})
}
