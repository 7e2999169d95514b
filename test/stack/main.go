// Package stack runs NCMP's real binaries for black-box tests.
//
// A stack uses the embedded broker and SQLite. With NCMP_TEST_KAFKA and
// NCMP_TEST_POSTGRES it uses those servers, and two replicas of each service.
package stack

import (
	"fmt"
	"os"
	"os/exec"
	"path/filepath"
	"runtime/debug"
	"slices"
	"strings"
	"testing"
	"time"
)

// Patience is how long a test waits for a condition before it fails.
const Patience = 90 * time.Second

const binariesVariable = "NCMP_TEST_BINARIES"

// Main builds the binaries, with the race detector if the tests have it, and runs the tests.
func Main(m *testing.M) {
	dir, err := os.MkdirTemp("", "ncmp-binaries")
	code := 1
	if err == nil {
		err = build(dir)
	}
	if err == nil {
		code = m.Run()
	} else {
		fmt.Fprintln(os.Stderr, err)
	}
	_ = os.RemoveAll(dir)
	os.Exit(code)
}

func build(dir string) error {
	services, err := filepath.Glob(Path("services", "*"))
	if err != nil {
		return err
	}
	if err := buildInto(dir, append(services, Path("cmd", "ncmpctl"))...); err != nil {
		return err
	}
	return os.Setenv(binariesVariable, dir)
}

func buildInto(dir string, packages ...string) error {
	command := exec.Command("go", append([]string{"build", "-o", dir}, packages...)...)
	command.Env = BuildEnv()
	if output, err := command.CombinedOutput(); err != nil {
		return fmt.Errorf("building the binaries: %w\n%s", err, output)
	}
	return nil
}

// BuildEnv has go build as the tests were built, so that all share a cache.
func BuildEnv() []string {
	flags := os.Getenv("GOFLAGS") + " -ldflags=-w"
	if info, ok := debug.ReadBuildInfo(); ok && slices.Contains(info.Settings, debug.BuildSetting{Key: "-race", Value: "true"}) {
		flags += " -race"
	}
	return append(os.Environ(), "GOFLAGS="+flags)
}

// Path is a file of the repository, for a test two directories down.
func Path(elements ...string) string {
	return filepath.Join(append([]string{"..", ".."}, elements...)...)
}

// Command prepares one of the binaries, or a program at an absolute path, with no settings but those given.
func Command(binary string, env []string, args ...string) *exec.Cmd {
	if !filepath.IsAbs(binary) {
		binary = filepath.Join(os.Getenv(binariesVariable), binary)
	}
	command := exec.Command(binary, args...)
	inherited := slices.DeleteFunc(os.Environ(), func(v string) bool { return strings.HasPrefix(v, "NCMP_") })
	command.Env = slices.Concat(inherited, []string{"GORACE=atexit_sleep_ms=0"}, env)
	return command
}

// Await polls a condition until it holds.
func Await(t testing.TB, what string, holds func() bool) {
	t.Helper()
	for deadline := time.Now().Add(Patience); !holds(); time.Sleep(20 * time.Millisecond) {
		if time.Now().After(deadline) {
			t.Fatalf("gave up waiting for %s", what)
		}
	}
}
