package access

import (
	"strings"
	"testing"
	"time"

	"github.com/stretchr/testify/assert"
	"github.com/stretchr/testify/require"
	"golang.org/x/time/rate"
)

var (
	someHash = "$2y$05$" + strings.Repeat("a", 53)
	someFile = "clients:\n  - name: app\n    passwordHash: " + someHash + "\n    roles: [write]\n    topics: [app-*]\n"
)

func TestAClientsFileAsEditorsSaveIt(t *testing.T) {
	for _, text := range []string{someFile, "\ufeff" + someFile, strings.ReplaceAll(someFile, "\n", "\r\n"), "---\n" + someFile + "---\n"} {
		all, err := parseClients([]byte(text), true, "")
		require.NoError(t, err)
		assert.Equal(t, Caller{name: "app", roles: Read | Write, topics: []string{"app-*"}}, all.byName["app"].Caller)
	}
}

func TestASlipInAClientsFileOpensNothing(t *testing.T) {
	for _, c := range [][3]string{
		{"topics:", "topic:", "field topic not found"},
		{"[app-*]", "", "topics must be a list"},
		{"[app-*]", "app-*", "topics must be a list"},
		{"[app-*]", `["app-[0-9]"]`, "is not a topic's name"},
		{"[write]", "[Write]", "is not one of read, write"},
		{"[write]", "hunter2", "line 4"},
		{"[write]", "[plugin]", "needs plugins"},
		{"[write]", "[write]\n    plugins: [dmi]", "plugins: entry 1"},
		{"[write]", "[write]\n    rateLimit: -1", "negative"},
		{"[write]", "[write]\n    rateLimit: 0.5", "whole number"},
		{"[write]", "[write]\n    roles: [admin]", "already defined"},
		{someHash, "hunter2", "bcrypt"},
		{someHash, "app:" + someHash, "after the colon"},
		{"name: app", "name: a:b", "colon"},
		{"name: app", "name:", "needs a name"},
		{someFile, "", "no list named clients"},
		{someFile, someFile + "---\n" + someFile, "more than one"},
		{someFile, someFile + someFile[len("clients:\n"):], "client 2: an earlier client"},
	} {
		_, err := parseClients([]byte(strings.Replace(someFile, c[0], c[1], 1)), true, "")
		if assert.ErrorContains(t, err, c[2], c[1]) {
			assert.NotContains(t, err.Error(), "hunter2")
		}
	}
}

func FuzzClients(f *testing.F) {
	f.Add(someFile)
	f.Add("clients: [{name: a, roles: [plugin], plugins: ['grpc://a:*'], topics: [], rateLimit: 1}]")
	f.Fuzz(func(t *testing.T, text string) {
		if all, err := parseClients([]byte(text), false, ""); err == nil {
			for name, a := range all.byName {
				assert.NotEmpty(t, name, "it would own what came by Kafka")
				assert.Equal(t, name, a.Name())
			}
		}
	})
}

func TestRates(t *testing.T) {
	r, now := rates{buckets: map[string]*rate.Limiter{}}, time.Now()
	allowed := func(name string, limit int) (count int) {
		for range 100 {
			if r.allow(name, limit, now) {
				count++
			}
		}
		return count
	}
	assert.Equal(t, []int{10, 0, 10, 100}, []int{allowed("a", 10), allowed("a", 10), allowed("b", 10), allowed("c", 0)})
	now = now.Add(500 * time.Millisecond)
	assert.Equal(t, []int{5, 20}, []int{allowed("a", 10), allowed("b", 20)})
	now = now.Add(time.Hour)
	assert.Equal(t, 10, allowed("a", 10))
	assert.Len(t, r.buckets, 1, "idle clients are forgotten")
}
