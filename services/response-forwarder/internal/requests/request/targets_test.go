package request

import (
	jsonv1 "encoding/json"
	"slices"
	"testing"

	"github.com/go-json-experiment/json"
	"github.com/stretchr/testify/assert"
	"github.com/stretchr/testify/require"

	"example.com/ncmp/pkg/events"
)

const storedTargets = `[{"n":"a"},{"o":2,"n":"b","a":"/B"},{"n":"c","r":["/C"]},{"n":"d","r":["d","/D","d"]},` +
	`{"n":"/E","x":"101","h":"e"},{"n":"","r":["",""],"x":"100"},{"n":"","x":"0"}]`

func unpack(targets *Targets) (list []Target) {
	for _, target := range targets.All() {
		list = append(list, target)
	}
	return list
}

func TestPackedTargetsKeepEveryFieldAndTheStorageFormat(t *testing.T) {
	list := []Target{
		{Name: "a"},
		{Operation: 2, Name: "b", UnnamedAlternateID: "/B"},
		{Name: "c", References: []string{"/C"}},
		{Name: "d", References: []string{"d", "/D", "d"}},
		{Name: "/E", Refusal: events.NotReady, NotReadyID: "e"},
		{References: []string{"", ""}, Refusal: events.NotFound},
		{Refusal: events.Success},
	}
	packed := packTargets(len(list), slices.Values(list))
	assert.Equal(t, list, unpack(&packed))

	var handleIDs, references []string
	for position := range packed.Len() {
		handleIDs = append(handleIDs, packed.HandleID(position))
		for mention := range packed.Mentions(position) {
			references = append(references, packed.Reference(position, mention))
		}
	}
	assert.Equal(t, []string{"a", "b", "c", "d", "e", "", ""}, handleIDs)
	assert.Equal(t, []string{"a", "b", "/C", "d", "/D", "d", "/E", "", "", ""}, references)

	stored, err := json.Marshal(&packed)
	require.NoError(t, err)
	assert.JSONEq(t, storedTargets, string(stored))
	var read Targets
	require.NoError(t, json.Unmarshal(stored, &read))
	assert.Equal(t, list, unpack(&read))
}

func FuzzStoredTargets(f *testing.F) {
	for _, seed := range []string{storedTargets, `[]`, `[{"n":"a"}`, `[1]`, `{}`} {
		f.Add(seed)
	}
	f.Fuzz(func(t *testing.T, stored string) {
		var packed Targets
		if json.Unmarshal([]byte(stored), &packed) != nil {
			return
		}
		// The last release reads what this one writes.
		written, err := json.Marshal(&packed)
		require.NoError(t, err)
		var list []Target
		require.NoError(t, jsonv1.Unmarshal(written, &list))
		require.Equal(t, append([]Target(nil), list...), unpack(&packed))
	})
}
