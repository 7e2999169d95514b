package netconf

import (
	"encoding/json"
	"os"
	"path/filepath"
	"regexp"
	"strings"
	"testing"

	"github.com/stretchr/testify/assert"
	"github.com/stretchr/testify/require"

	"example.com/ncmp/pkg/kafka"
	"example.com/ncmp/test/stack"
)

func TestTheLabDoesWhatItPrints(t *testing.T) {
	needDevices(t)
	dir := t.TempDir()
	lab := stack.NewProcess(t, "ncmpctl", nil, "lab", "run", "--dir", dir, "--port", "0").Start()
	stack.Await(t, "the lab's commands", func() bool {
		require.True(t, lab.Running(), lab.Log())
		return strings.Contains(lab.Log(), " lab start ")
	})
	var addresses struct{ Kafka string }
	written, err := os.ReadFile(filepath.Join(dir, "dev.json"))
	require.NoError(t, err)
	require.NoError(t, json.Unmarshal(written, &addresses))
	topic := stack.ConnectKafka(t, addresses.Kafka, "").Follow(t, "cps-broadcast")

	commands := regexp.MustCompile(`(?m)^  .*ncmpctl (?:read|lab|write).*(?:router-|netconf).*$`).FindAllString(lab.Log(), -1)
	require.Len(t, commands, 4)
	assert.Contains(t, stack.Shell(t, dir, nil, commands[0]), "ge-0/0/1")
	stack.Shell(t, dir, nil, commands[1])
	assert.Contains(t, stack.Shell(t, dir, nil, commands[2]+" || echo exit $?"), "exit 3")
	first := topic.Await(t, func(r kafka.Record) bool { return strings.Contains(string(r.Value), `"router-3"`) })
	assert.Equal(t, map[string]string{"router-1": "0", "router-2": "0", "router-3": "102"}, stack.Codes(t, topic.Batch(t, string(first.Key)).Complete()))
	stack.Shell(t, dir, nil, commands[3])
	stack.Shell(t, dir, nil, commands[2])
}
