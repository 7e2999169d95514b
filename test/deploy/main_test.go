// Package deploy tests what an operator installs: the chart, alerts, images and archives.
// It runs under `make test-real`, which installs its tools.
package deploy

import (
	"bytes"
	"fmt"
	"net"
	"os"
	"os/exec"
	"path/filepath"
	"testing"

	"github.com/stretchr/testify/require"

	"example.com/ncmp/test/stack"
)

func TestMain(m *testing.M) {
	if !stack.Real() {
		fmt.Println("skipped: make test-real runs these tests")
		return
	}
	stack.Main(m)
}

type object = stack.Object

// output runs a command to its end, and returns what it printed.
func output(t *testing.T, command *exec.Cmd) string {
	t.Helper()
	var complaints bytes.Buffer
	command.Stderr = &complaints
	printed, err := command.Output()
	require.NoError(t, err, "%s\n%s%s", command, printed, &complaints)
	return string(printed)
}

func withEnv(command *exec.Cmd, env ...string) *exec.Cmd {
	command.Env = append(command.Environ(), env...)
	return command
}

// serve runs a server until the test ends, and returns once it listens at address.
func serve(t *testing.T, address string, command *exec.Cmd) {
	t.Helper()
	log, err := os.Create(filepath.Join(t.TempDir(), "log"))
	require.NoError(t, err)
	defer log.Close()
	command.Stdout, command.Stderr = log, log
	require.NoError(t, command.Start())
	ended := make(chan error, 1)
	go func() { ended <- command.Wait() }()
	t.Cleanup(func() {
		_ = command.Process.Kill()
		<-ended
		if text, _ := os.ReadFile(log.Name()); t.Failed() {
			t.Logf("the end of the log of %s:\n%s", command.Args[0], text[max(0, len(text)-3000):])
		}
	})
	stack.Await(t, command.Args[0]+" to listen", func() bool {
		require.Empty(t, ended, "%s has ended", command.Args[0])
		conn, err := net.Dial("tcp", address)
		return err == nil && conn.Close() == nil
	})
}

func writeFile(t *testing.T, dir, name, text string) (path string) {
	t.Helper()
	path = filepath.Join(dir, name)
	require.NoError(t, os.MkdirAll(dir, 0o700))
	require.NoError(t, os.WriteFile(path, []byte(text), 0o600))
	return path
}

func readFile(t *testing.T, elements ...string) string {
	t.Helper()
	text, err := os.ReadFile(filepath.Join(elements...))
	require.NoError(t, err)
	return string(text)
}
