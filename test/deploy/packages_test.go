package deploy

import (
	"archive/tar"
	"bytes"
	"debug/buildinfo"
	"debug/elf"
	"encoding/json"
	"io"
	"log"
	"net/http/httptest"
	"os"
	"os/exec"
	"path"
	"path/filepath"
	"runtime"
	"strings"
	"syscall"
	"testing"

	"github.com/google/go-containerregistry/pkg/name"
	"github.com/google/go-containerregistry/pkg/registry"
	v1 "github.com/google/go-containerregistry/pkg/v1"
	"github.com/google/go-containerregistry/pkg/v1/empty"
	"github.com/google/go-containerregistry/pkg/v1/mutate"
	"github.com/google/go-containerregistry/pkg/v1/remote"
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

func TestImagesHoldAStaticBinaryAndNoRootUser(t *testing.T) {
	t.Parallel()
	server := httptest.NewServer(registry.New(registry.Logger(log.New(io.Discard, "", 0))))
	defer server.Close()
	repository := server.Listener.Addr().String() + "/ncmp"
	reference := func(image string) name.Reference {
		parsed, err := name.ParseReference(repository + "/" + image)
		require.NoError(t, err)
		return parsed
	}
	base, err := mutate.ConfigFile(empty.Image, &v1.ConfigFile{OS: "linux", Architecture: runtime.GOARCH})
	require.NoError(t, err)
	require.NoError(t, remote.Write(reference("base"), base))
	noLogins := filepath.Dir(writeFile(t, t.TempDir(), "config.json", "{}"))
	output(t, withEnv(in(stack.Path(), "make", "images", "REPOSITORY="+repository, "BASE="+repository+"/base", "VERSION="+version, "PLATFORMS=linux/"+runtime.GOARCH), "DOCKER_CONFIG="+noLogins))

	images := []string{"ncmpctl:" + version}
	for _, deployment := range render(t, everything, "--set=image.tag="+version)["Deployment"] {
		images = append(images, strings.TrimPrefix(deployment.Spec.Template.Spec.Containers[0].Image, "ncmp/"))
	}
	require.Len(t, images, 5)
	for _, tagged := range images {
		image, err := remote.Image(reference(tagged))
		require.NoError(t, err)
		config, err := image.ConfigFile()
		require.NoError(t, err)
		assert.Equal(t, "65532:65532", config.Config.User)

		binary := fileIn(t, image, config.Config.Entrypoint[0])
		executable, err := elf.NewFile(bytes.NewReader(binary))
		require.NoError(t, err)
		assert.Nil(t, executable.Section(".interp"), "%s needs a dynamic loader", tagged)
		build, err := buildinfo.Read(bytes.NewReader(binary))
		require.NoError(t, err)
		assert.Equal(t, tagged, path.Base(build.Path)+":"+version)
		t.Logf("%s: %.1f MB", tagged, float64(len(binary))/1e6)
	}
}

func fileIn(t *testing.T, image v1.Image, name string) []byte {
	files := mutate.Extract(image)
	defer files.Close()
	for archive := tar.NewReader(files); ; {
		header, err := archive.Next()
		require.NoError(t, err, "the image lacks %s", name)
		if path.Join("/", header.Name) == name {
			content, err := io.ReadAll(archive)
			require.NoError(t, err)
			return content
		}
	}
}

func TestTheComposeFileNamesRealBinariesAndSettings(t *testing.T) {
	t.Parallel()
	// Reading the file takes no engine.
	compose := withEnv(in(stack.Path("deployments"), "docker-compose", "config", "--format=json"), "DOCKER_HOST=tcp://"+stack.FreeAddress(), "DOCKER_CONFIG="+t.TempDir())
	var file struct {
		Services map[string]struct {
			Build       struct{ Args struct{ Binary string } }
			Environment map[string]string
		}
	}
	require.NoError(t, json.Unmarshal([]byte(output(t, compose)), &file))
	var help string
	for _, service := range file.Services {
		if binary := service.Build.Args.Binary; binary != "" {
			help += output(t, stack.Command(binary, nil, "--help"))
		}
	}
	require.NotEmpty(t, file.Services["stub"].Environment)
	for setting := range file.Services["stub"].Environment {
		assert.Contains(t, help, "\n"+setting+" ")
	}
}
