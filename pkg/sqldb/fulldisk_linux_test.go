package sqldb

import (
	"os"
	"path/filepath"
	"syscall"
	"testing"

	"github.com/stretchr/testify/require"
)

// SQLite meets a full disk only as it commits.
func TestACommitOnAFullDiskCertainlyFails(t *testing.T) {
	dir := t.TempDir()
	if err := syscall.Mount("tmpfs", dir, "tmpfs", 0, "size=6m"); err != nil {
		t.Skipf("cannot mount a small file system: %v", err)
	}
	t.Cleanup(func() { require.NoError(t, syscall.Unmount(dir, 0)) })
	ballast := filepath.Join(dir, "ballast")
	require.NoError(t, os.WriteFile(ballast, make([]byte, 5<<20), 0o600))
	db := open(t, Settings{DataDir: dir})

	stored := fill(t, db)
	require.ErrorIs(t, db.check(t.Context()), errDiskFull)

	require.NoError(t, os.Remove(ballast))
	require.NoError(t, db.check(t.Context()))
	require.NoError(t, insert(t.Context(), db, []any{"later", 1}))
	require.Len(t, names(t, db), stored+1)
}
