package stack

import (
	"os/exec"
	"strings"
	"sync"
	"testing"

	"github.com/stretchr/testify/require"
)

var buildingRelease sync.Mutex

// LastRelease returns the directory of the last release's binaries, for Process.Release.
// It skips the test in a copy of the repository that lacks its history.
func LastRelease(t testing.TB) string {
	t.Helper()
	buildingRelease.Lock()
	defer buildingRelease.Unlock()
	var complaints strings.Builder
	script := exec.Command(Path("scripts", "last-release.sh"), "binaries")
	script.Stderr = &complaints
	dir, err := script.Output()
	require.NoError(t, err, complaints.String())
	if len(dir) == 0 {
		t.Skip(complaints.String())
	}
	return strings.TrimSpace(string(dir))
}
