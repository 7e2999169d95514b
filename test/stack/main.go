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
	"syscall"
	"testing"
)

const binariesVariable = "NCMP_TEST_BINARIES"

// Main runs the tests on the binaries in the directory that NCMP_TEST_BINARIES names.
// Without it, it builds them, with the race detector if the tests have it.
func Main(m *testing.M) {
	if err := provideBinaries(); err != nil {
		fmt.Fprintln(os.Stderr, err)
		os.Exit(1)
	}
	os.Exit(m.Run())
}

func provideBinaries() error {
	if os.Getenv(binariesVariable) != "" {
		return nil
	}
	services, err := filepath.Glob(Path("services", "*"))
	if err != nil {
		return err
	}
	dir, err := Build(append(services, Path("cmd", "ncmpctl"))...)
	if err != nil {
		return err
	}
	return os.Setenv(binariesVariable, dir)
}

// Build builds commands of the repository into a directory that lasts, so that go links only those that changed.
func Build(packages ...string) (dir string, err error) {
	dir, err = filepath.Abs(Path(".cache", "binaries"+raceFlag()))
	if err != nil {
		return "", err
	}
	return dir, whileLocked(dir, func() error {
		return goBuild(".", dir, packages...)
	})
}

func goBuild(in, into string, packages ...string) error {
	command := exec.Command("go", append([]string{"build", "-o", into + "/"}, packages...)...)
	command.Dir, command.Env = in, BuildEnv()
	if output, err := command.CombinedOutput(); err != nil {
		return fmt.Errorf("building the binaries: %w\n%s", err, output)
	}
	return nil
}

// whileLocked makes a directory, and keeps the tests of other packages from filling it at the same time.
func whileLocked(dir string, fill func() error) error {
	if err := os.MkdirAll(dir, 0o755); err != nil {
		return err
	}
	lock, err := os.Open(dir)
	if err != nil {
		return err
	}
	defer lock.Close()
	if err := syscall.Flock(int(lock.Fd()), syscall.LOCK_EX); err != nil {
		return err
	}
	return fill()
}

// BuildEnv has go build as the tests were built, so that all share a cache.
// A commit's stamp would have every binary linked again after each commit.
func BuildEnv() []string {
	flags, _ := exec.Command("go", "env", "GOFLAGS").Output()
	return append(os.Environ(), "GOFLAGS="+strings.TrimSpace(string(flags))+" -ldflags=-w -buildvcs=false "+raceFlag())
}

func raceFlag() string {
	if info, ok := debug.ReadBuildInfo(); ok && slices.Contains(info.Settings, debug.BuildSetting{Key: "-race", Value: "true"}) {
		return "-race"
	}
	return ""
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
