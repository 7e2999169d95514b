package deploy

import (
	"encoding/json"
	"os"
	"os/exec"
	"path/filepath"
	"runtime"
	"strings"
	"syscall"
	"testing"

	"github.com/stretchr/testify/assert"
	"github.com/stretchr/testify/require"

	"example.com/ncmp/test/stack"
)

const (
	version      = "v1.2.3"
	hostPlatform = runtime.GOOS + "/" + runtime.GOARCH
)

func in(dir, tool string, args ...string) *exec.Cmd {
	command := exec.Command(tool, args...)
	command.Dir = dir
	return command
}

// readADevice is the README's first job, from binaries that have no checkout beside them.
func readADevice(t *testing.T, bin string) {
	dir, ncmpctl := t.TempDir(), filepath.Join(bin, "ncmpctl")
	dev := in(dir, ncmpctl, "dev", "--port", "0")
	dev.Env = []string{}
	require.NoError(t, dev.Start())
	defer func() {
		assert.NoError(t, dev.Process.Signal(syscall.SIGTERM))
		assert.NoError(t, dev.Wait())
	}()
	var addresses struct{ Gateway string }
	stack.Await(t, "dev.json", func() bool {
		text, err := os.ReadFile(filepath.Join(dir, ".dev", "dev.json"))
		return err == nil && json.Unmarshal(text, &addresses) == nil
	})
	assert.Contains(t, output(t, in(dir, ncmpctl, "read", "device-1", "radio:node/name")), `"radio:name": "device-1"`)
	_, info := (&stack.Process{HTTP: strings.TrimPrefix(addresses.Gateway, "http://")}).Get("/actuator/info")
	assert.Contains(t, info, `"version":"`+version+`"`)
}

// It runs alone, and so fills the build cache for the others.
func TestAnArchiveRunsOutsideTheCheckout(t *testing.T) {
	dir, archive := t.TempDir(), "ncmp-"+version+"-"+runtime.GOOS+"-"+runtime.GOARCH
	output(t, in(stack.Path(), "make", "dist", "DIST="+dir, "VERSION="+version, "PLATFORMS="+hostPlatform))
	assert.Equal(t, archive+".tar.gz: OK\n", output(t, in(dir, "shasum", "--check", "SHA256SUMS")))
	output(t, in(dir, "tar", "-xzf", archive+".tar.gz"))
	readADevice(t, filepath.Join(dir, archive, "bin"))
	output(t, helm(t, "template", filepath.Join(dir, archive, "deployments", "helm", "ncmp"), least))
	for _, deployment := range render(t, everything)["Deployment"] {
		assert.FileExists(t, filepath.Join(dir, archive, "bin", deployment.binary()))
	}
	assert.FileExists(t, filepath.Join(dir, archive, "proto", "dmi", "v1", "dmi.proto"))
}

func TestAnInstallFromACloneRuns(t *testing.T) {
	t.Parallel()
	checkout, err := filepath.Abs(stack.Path())
	require.NoError(t, err)
	clone, prefix := t.TempDir(), filepath.Join(t.TempDir(), "a prefix")
	output(t, in(clone, "git", "clone", "--quiet", "--depth=1", "file://"+checkout, "."))
	output(t, in(clone, "git", "tag", "--force", version))
	output(t, in(clone, "make", "install", "PREFIX="+prefix))
	require.NoError(t, os.RemoveAll(clone))
	readADevice(t, filepath.Join(prefix, "bin"))
}

func TestTheComposeFileNamesRealBinariesAndSettings(t *testing.T) {
	t.Parallel()
	// Reading the file takes no engine.
	compose := withEnv(in(stack.Path("deployments"), "docker-compose", "config", "--format=json"), "DOCKER_HOST=tcp://"+stack.FreeAddress(), "DOCKER_CONFIG="+t.TempDir())
	var file struct {
		Services map[string]struct {
			Build       struct{ Args struct{ Binary string } }
			Environment map[string]string
			Restart     string
			ReadOnly    bool `json:"read_only"`
			Volumes     []struct{ Target string }
		}
	}
	require.NoError(t, json.Unmarshal([]byte(output(t, compose)), &file))
	var help string
	for name, service := range file.Services {
		assert.NotEmpty(t, service.Restart, "%s would not come back after a reboot", name)
		if service.ReadOnly {
			assert.Contains(t, service.Volumes, struct{ Target string }{"/tmp"}, name)
		}
		if binary := service.Build.Args.Binary; binary != "" {
			help += output(t, stack.Command(binary, nil, "--help"))
		}
	}
	require.NotEmpty(t, file.Services["stub"].Environment)
	for setting := range file.Services["stub"].Environment {
		assert.Contains(t, help, "\n"+setting+" ")
	}
}
