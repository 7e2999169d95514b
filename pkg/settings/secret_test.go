package settings

import (
	"os"
	"path/filepath"
	"testing"

	"github.com/stretchr/testify/assert"
	"github.com/stretchr/testify/require"
)

func TestASecretFromAFile(t *testing.T) {
	path := filepath.Join(t.TempDir(), "secret")
	t.Setenv("NCMP_WORD_FILE", path)
	load := func(content string) (string, error) {
		require.NoError(t, os.WriteFile(path, []byte(content), 0o600))
		var sections struct {
			One struct {
				Word string `envconfig:"NCMP_WORD" secret:"true"`
			}
		}
		err := Load(&sections)
		return sections.One.Word, err
	}
	for _, content := range []string{"a å", "a å\n", "a å\r\n \r\n", "\ufeffa å\n", "\xff\xfea\x00 \x00\xe5\x00\n\x00"} {
		word, err := load(content)
		require.NoError(t, err)
		assert.Equal(t, "a å", word)
	}
	for _, content := range []string{"", "\n", "a\nb", "a \n", "a\x00b\x00"} {
		_, err := load(content)
		assert.ErrorContains(t, err, "one line of text")
	}
	t.Setenv("NCMP_WORD", "other")
	_, err := load("a")
	assert.EqualError(t, err, "NCMP_WORD and NCMP_WORD_FILE are both set")
}
