package stack

import (
	"os"
	"regexp"
	"strings"
	"testing"

	"github.com/stretchr/testify/require"
)

// Snippet returns the first fenced block of a page that holds a text, so that a test does what a reader would.
func Snippet(t testing.TB, page, holding string) string {
	t.Helper()
	text, err := os.ReadFile(Path(page))
	require.NoError(t, err)
	for _, block := range regexp.MustCompile("(?ms)^```\\w+\n(.*?)^```$").FindAllStringSubmatch(string(text), -1) {
		if strings.Contains(block[1], holding) {
			return block[1]
		}
	}
	require.FailNow(t, "no such snippet", "%s has no block with %q", page, holding)
	return ""
}

// Shell runs a reader's commands in a directory where bin/ holds the binaries, and returns all that they print.
func Shell(t testing.TB, dir string, env []string, script string) string {
	t.Helper()
	_ = os.Symlink(os.Getenv(binariesVariable), dir+"/bin") // an earlier call may have made it
	command := Command("/bin/sh", env, "-ec", script)
	command.Dir = dir
	output, err := command.CombinedOutput()
	require.NoError(t, err, "%s\n%s", script, output)
	return string(output)
}
