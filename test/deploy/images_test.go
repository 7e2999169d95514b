package deploy

import (
	"debug/buildinfo"
	"fmt"
	"io"
	"log"
	"net/http"
	"net/http/httptest"
	"os"
	"os/exec"
	"path"
	"path/filepath"
	"runtime"
	"slices"
	"strconv"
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

const imageUser = 65532

// An image is unpacked under root.
type image struct {
	v1.Config
	root string
}

// buildImages runs `make images` on an empty base, and returns the images by binary.
func buildImages(t *testing.T, binaries []string) map[string]image {
	server := httptest.NewServer(registry.New(registry.Logger(log.New(io.Discard, "", 0))))
	defer server.Close()
	repository := server.Listener.Addr().String() + "/ncmp"
	reference := func(image string) name.Reference {
		parsed, err := name.ParseReference(repository + "/" + image)
		require.NoError(t, err)
		return parsed
	}
	// Like the usual bases, it is for several platforms.
	var base v1.ImageIndex = empty.Index
	for _, architecture := range []string{"s390x", runtime.GOARCH} {
		platform := v1.Platform{OS: "linux", Architecture: architecture}
		one, err := mutate.ConfigFile(empty.Image, &v1.ConfigFile{OS: platform.OS, Architecture: architecture})
		require.NoError(t, err)
		base = mutate.AppendManifests(base, mutate.IndexAddendum{Add: one, Descriptor: v1.Descriptor{Platform: &platform}})
	}
	require.NoError(t, remote.WriteIndex(reference("base"), base))
	noLogins := filepath.Dir(writeFile(t, t.TempDir(), "config.json", "{}"))
	build := in(stack.Path(), "make", "images", "REPOSITORY="+repository, "BASE="+repository+"/base", "VERSION="+version, "PLATFORMS="+hostPlatform)
	output(t, withEnv(build, "DOCKER_CONFIG="+noLogins))

	images := map[string]image{}
	for _, binary := range binaries {
		pulled, err := remote.Image(reference(binary+":"+version), remote.WithPlatform(v1.Platform{OS: "linux", Architecture: runtime.GOARCH}))
		require.NoError(t, err)
		images[binary] = unpack(t, pulled)
	}
	return images
}

// openDir is a temporary directory that the image's user may enter, unlike a test's own.
func openDir(t *testing.T) string {
	dir, err := os.MkdirTemp("", "ncmp-image")
	require.NoError(t, err)
	require.NoError(t, os.Chmod(dir, 0o755))
	t.Cleanup(func() {
		output(t, exec.Command("chmod", "-R", "u+w", dir))
		assert.NoError(t, os.RemoveAll(dir))
	})
	return dir
}

func unpack(t *testing.T, pulled v1.Image) image {
	config, err := pulled.ConfigFile()
	require.NoError(t, err)
	root, files := openDir(t), mutate.Extract(pulled)
	defer files.Close()
	tar := in(root, "tar", "--extract", "--numeric-owner", "--file=-")
	tar.Stdin = files
	output(t, tar)
	return image{config.Config, root}
}

// container runs an image as its user, on a read-only root with volumes at /data and /tmp, and on the host's network.
// A volume starts as the image's directory, with its owner, as an engine's does. Only under root are owners the image's own.
func (i image) container(env []string, args ...string) *exec.Cmd {
	id := strconv.Itoa(imageUser)
	command := exec.Command("bwrap", slices.Concat([]string{
		"--unshare-user", "--uid", id, "--gid", id, "--die-with-parent", "--ro-bind", i.root, "/", "--chdir", path.Join("/", i.WorkingDir),
		"--bind", filepath.Join(i.root, "data"), "/data", "--bind", filepath.Join(i.root, "tmp"), "/tmp", "--",
	}, i.Entrypoint, args)...)
	command.Env = slices.Concat(i.Env, env)
	if os.Geteuid() == 0 {
		command.SysProcAttr = &syscall.SysProcAttr{Credential: &syscall.Credential{Uid: imageUser, Gid: imageUser}}
	}
	return command
}

// serve runs the image in place of a stack's process, with SQLite in the image's own data directory.
func (i image) serve(t *testing.T, p *stack.Process, env ...string) {
	env = append(slices.DeleteFunc(slices.Clone(p.Env), func(variable string) bool {
		return strings.HasPrefix(variable, "NCMP_DATA_DIR=") || strings.HasPrefix(variable, "NCMP_DATABASE_URL=")
	}), env...)
	serve(t, p.HTTP, i.container(env))
	awaitBody(t, p, "/actuator/health/readiness", `{"status":"UP"}`)
	awaitBody(t, p, "/actuator/info", `"version":"`+version+`"`)
}

func awaitBody(t *testing.T, p *stack.Process, path, text string) {
	t.Helper()
	stack.AwaitValue(t, text+" at "+path, func() (string, bool) {
		_, body := p.Get(path)
		return body, strings.Contains(body, text)
	})
}

func TestImagesRunAsTheirUserOnAReadOnlyRoot(t *testing.T) {
	t.Parallel()
	binaries := []string{"ncmpctl"}
	for _, deployment := range render(t, everything)["Deployment"] {
		binaries = append(binaries, deployment.binary())
	}
	images := buildImages(t, binaries)
	for binary, image := range images {
		assert.Equal(t, fmt.Sprintf("%d:%[1]d", imageUser), image.User)
		build, err := buildinfo.ReadFile(filepath.Join(image.root, image.Entrypoint[0]))
		require.NoError(t, err)
		assert.Equal(t, binary, path.Base(build.Path))
	}

	s := stack.New(t, stack.Options{ConfigManagers: true})
	gateway, forwarder, coordinator := s.Gateways[0], s.Forwarders[0], s.Coordinators[0]
	images["dmi-plugin-stub"].serve(t, s.Stub)
	images["subscription-coordinator"].serve(t, coordinator, "NCMP_GATEWAY_ADDR="+gateway.GRPC)
	images["response-forwarder"].serve(t, forwarder, "NCMP_COORDINATOR_ADDR="+coordinator.GRPC)
	images["ncmp-gateway"].serve(t, gateway, "NCMP_COORDINATOR_ADDR="+coordinator.GRPC, "NCMP_FORWARDER_ADDR="+forwarder.GRPC, "NCMP_CONFIG_MANAGER_ADDR="+s.ConfigManagers[0].GRPC)
	images["config-manager"].serve(t, s.ConfigManagers[0], "NCMP_GATEWAY_ADDR="+gateway.GRPC, "NCMP_FORWARDER_ADDR="+forwarder.GRPC)

	topic := s.Kafka.NewTopic(t)
	readAsync := func(device, resource string) string {
		awaitBody(t, gateway, "/ncmp/v1/ch/"+device, `"READY"`)
		return string(topic.AwaitSingle(t, gateway.Do(t, http.MethodGet, stack.DataPath(device, resource)+"&topic="+topic.Name, nil).RequestID()).Data)
	}
	assert.JSONEq(t, `{"radio:name":"device-1"}`, readAsync("device-1", "radio:node/name"))
	assert.Contains(t, output(t, images["ncmpctl"].container(nil, "read", "--gateway", gateway.URL(), "device-1", "radio:node/name")), `"radio:name": "device-1"`)
	output(t, images["ncmpctl"].container(nil, "config", "sync", "--gateway", gateway.URL(), "device-1"))
	awaitBody(t, gateway, stack.ConfigurationPath("device-1"), `"name":"device-1"`)
	assert.FileExists(t, filepath.Join(images["response-forwarder"].root, "data", "forwarder.db"))
}
