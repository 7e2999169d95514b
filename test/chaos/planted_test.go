package chaos_test

import (
	"encoding/json"
	"os"
	"os/exec"
	"path/filepath"
	"strings"
	"testing"

	"github.com/stretchr/testify/assert"
	"github.com/stretchr/testify/require"

	"example.com/ncmp/test/chaos"
	"example.com/ncmp/test/chaos/history"
	"example.com/ncmp/test/stack"
)

// The planted forwarder sends a write again after a broken connection, whether or not its plugin is idempotent.
func TestAPlantedFaultIsCaught(t *testing.T) {
	skipWithoutServers(t)
	const service = "response-forwarder"
	binary := buildWith(t, service, "internal/requests/writes/send.go", "&& able.GetIdempotentWrites()", "&& (able.GetIdempotentWrites() || true)")

	h, _ := run(t, chaos.Plan{Only: "plugin answers rubbish", Faults: 2, Binaries: map[string]string{service: binary}})

	kinds := map[string]int{}
	for _, violation := range history.Writes(h) {
		kinds[violation.Kind]++
	}
	t.Logf("violations: %v", kinds)
	assert.Positive(t, kinds["repeated"])
}

// buildWith builds a service with a piece of one file replaced, and leaves the file as it is.
func buildWith(t *testing.T, service, file, sound, planted string) (binary string) {
	source, err := filepath.Abs(stack.Path("services", service, file))
	require.NoError(t, err)
	text, err := os.ReadFile(source)
	require.NoError(t, err)
	require.Contains(t, string(text), sound)

	dir := t.TempDir()
	changed, overlay, binary := filepath.Join(dir, "planted.go"), filepath.Join(dir, "overlay.json"), filepath.Join(dir, service)
	require.NoError(t, os.WriteFile(changed, []byte(strings.Replace(string(text), sound, planted, 1)), 0o600))
	replacements, err := json.Marshal(stack.Object{"Replace": stack.Object{source: changed}})
	require.NoError(t, err)
	require.NoError(t, os.WriteFile(overlay, replacements, 0o600))
	build := exec.Command("go", "build", "-overlay", overlay, "-o", binary, stack.Path("services", service))
	build.Env = stack.BuildEnv()
	output, err := build.CombinedOutput()
	require.NoError(t, err, "%s", output)
	return binary
}
