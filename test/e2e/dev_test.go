package e2e

import (
	"encoding/json"
	"os"
	"path/filepath"
	"strings"
	"syscall"
	"testing"

	"github.com/stretchr/testify/assert"
	"github.com/stretchr/testify/require"

	"example.com/ncmp/test/stack"
)

type devAddresses struct {
	Gateway, Kafka string
	PIDs           map[string]int
}

func awaitDev(t *testing.T, dev *stack.Process, dir string, holds func(devAddresses) bool) (addresses devAddresses) {
	t.Helper()
	stack.Await(t, "dev.json", func() bool {
		require.True(t, dev.Running(), dev.Log())
		data, err := os.ReadFile(filepath.Join(dir, "dev.json"))
		return err == nil && assert.NoError(t, json.Unmarshal(data, &addresses)) && holds(addresses)
	})
	return addresses
}

func TestTheLocalStack(t *testing.T) {
	t.Parallel()
	dir := filepath.Join(t.TempDir(), "a stack?")
	dev := stack.NewProcess(t, "ncmpctl", nil, "dev", "--dir", dir, "--port", "0").Start()
	isUp := func(devAddresses) bool { return true }
	first := awaitDev(t, dev, dir, isUp)
	gateway := &stack.Process{HTTP: strings.TrimPrefix(first.Gateway, "http://")}
	read := func(args ...string) (string, error) {
		output, err := stack.Command("ncmpctl", nil, append([]string{"read", "--dir", dir}, args...)...).CombinedOutput()
		return string(output), err
	}

	for _, device := range []string{"device-1", "device-10"} {
		output, err := read(device, "radio:node/name")
		require.NoError(t, err, output)
		assert.Contains(t, output, `"radio:name": "`+device+`"`)
	}
	for cause, args := range map[string][]string{"No cm handles found": {"device-11"}, "404 Not Found": {"device-1", "nothing"}} {
		output, err := read(args...)
		require.Error(t, err)
		assert.Contains(t, output, cause)
	}
	output, err := stack.Command("ncmpctl", nil, "dev", "--dir", dir, "--port", "0").CombinedOutput()
	require.Error(t, err)
	assert.Contains(t, string(output), "is running in")

	gateway.Do(t, post, stack.DataPath("device-1", "/"), `{"note":"kept"}`).Expect(201)
	require.NoError(t, syscall.Kill(first.PIDs["ncmp-gateway"], syscall.SIGKILL))
	restarted := awaitDev(t, dev, dir, func(a devAddresses) bool { return a.PIDs["ncmp-gateway"] != first.PIDs["ncmp-gateway"] })
	stack.Await(t, "the new gateway", func() bool {
		status, _ := gateway.Get("/ncmp/v1/ch/device-1")
		return status == 200
	})

	dev.Stop()
	assert.NoFileExists(t, filepath.Join(dir, "dev.json"))
	for name, pid := range restarted.PIDs {
		assert.ErrorIs(t, syscall.Kill(pid, 0), syscall.ESRCH, "%s is still running", name)
	}

	second := awaitDev(t, dev.Start(), dir, isUp)
	note, err := read("device-1", "note")
	require.NoError(t, err, note)
	assert.Contains(t, note, `"note": "kept"`)
	assert.Len(t, stack.ConnectKafka(t, second.Kafka, "").Follow(t, "cps-broadcast").All(t), 4)
}

func TestTheLocalStackReportsABadSetting(t *testing.T) {
	t.Parallel()
	output, err := stack.Command("ncmpctl", []string{"NCMP_REQUEST_TIMEOUT=soon"}, "dev", "--dir", t.TempDir(), "--port", "0").CombinedOutput()
	require.Error(t, err)
	assert.Contains(t, string(output), "NCMP_REQUEST_TIMEOUT")
}
