package routing

import (
	"fmt"
	"math/rand/v2"
	"os"
	"regexp"
	"slices"
	"strings"
	"testing"

	"github.com/stretchr/testify/assert"
	"github.com/stretchr/testify/require"

	ncmpv1 "example.com/ncmp/proto/ncmp/v1"
)

func route(id string, handles []string, paths ...string) *ncmpv1.Route {
	f := &ncmpv1.RouteFilter{Paths: paths}
	for _, handle := range handles {
		f.Handles = append(f.Handles, &ncmpv1.RouteHandle{Id: handle, AlternateId: "/Net=1/Node=" + handle})
	}
	return &ncmpv1.Route{SubscriptionId: id, Topic: "topic", Filters: []*ncmpv1.RouteFilter{f}}
}

func (t *Table) ids(handle string, targets ...string) (ids []string) {
	for _, sub := range t.match([]byte(handle), func() []string { return targets }) {
		ids = append(ids, sub.id)
	}
	return ids
}

func matches(path, target string) bool {
	var table Table
	table.Apply(true, []*ncmpv1.Route{route("s", []string{"h"}, path)})
	return len(table.ids("h", target)) > 0
}

func TestTheManualsExamplesOfMatching(t *testing.T) {
	page, err := os.ReadFile("../../../../../docs/change-streams.md")
	require.NoError(t, err)
	rows := regexp.MustCompile("(?m)^\\| `(.+)` \\| `(.+)` \\| (yes|no) \\|").FindAllStringSubmatch(string(page), -1)
	require.NotEmpty(t, rows)
	for _, row := range rows {
		assert.Equal(t, row[3] == "yes", matches(strings.ReplaceAll(row[1], `\|`, "|"), row[2]), row[0])
	}
}

func TestMatching(t *testing.T) {
	for _, c := range []struct {
		path, target string
		want         bool
	}{
		{"/", "/a/b", true},
		{"/a/b", "/", true},
		{"//b", "/", true},
		{"a/b/", "m:a/b/c", true},
		{"/a/b", "/a/bc", false},
		{"/b", "/a/b", false},
		{"/a/b=1/c", "/a/b", true},
		{"/a/b=1/c", "/a/b=2", false},
		{"/a/b/c", "/a/b=2", true},
		{`/a[k="x/y|z]"]/b`, "/a=x%2Fy%7Cz%5D/b", true},
		{"/a[k='x:y']", "/a=x:y", true},
		{"/a[k=1 and l='2']", "/a[@k='1'][@l='2']/b", true},
		{"/a[k=1][l=2]", "/a=1,2", true},
		{"/a[k='1,2']", "/a=1,2", false},
		{"/a[k='1' or k='2']", "/a=2", true},
		{"/a[k!='1']", "/a=2", true},
		{"/a[k='1'", "/a=1", true},
		{"//m:DU/n:Cell/ | //m:UP//", "/ME=1/UP=2/x", true},
		{"//m:DU/n:Cell/ | //m:UP//", "/ME=1/DU=2", true},
		{"//m:DU/n:Cell/ | //m:UP//", "/ME=1/DU=2/Other=1", false},
		{"/a | ", "/b", false},
		{"/a//c", "/a/b/b/c=1", true},
		{"/a//c", "/a/b", false},
		{"/a//c", "/c", false},
		{`/Cell[id="3"]`, "/Net=1/Node=h/Cell=3/attributes", true},
		{`/Cell[id="3"]`, "/Net=1/Node=other/Cell=3", false},
	} {
		assert.Equal(t, c.want, matches(c.path, c.target), "%s against %s", c.path, c.target)
	}
}

func TestATableAgreesWithAskingEachSubscription(t *testing.T) {
	for seed := range uint64(20) {
		random := rand.New(rand.NewPCG(seed, 0))
		pick := func(from ...string) string { return from[random.IntN(len(from))] }
		anyHandle := func() string { return pick("h1", "h2", "h3") }
		anyPath := func(steps ...string) (path string) {
			for range 1 + random.IntN(3) {
				path += "/" + pick(append(steps, "a", "b", "a=1", "a=2")...)
			}
			return path
		}
		var table Table
		live := map[string]*ncmpv1.Route{}
		for range 100 {
			id := pick("s1", "s2", "s3", "s4", "s5")
			change := &ncmpv1.Route{SubscriptionId: id, Removed: true}
			if delete(live, id); random.IntN(3) > 0 {
				change = route(id, []string{anyHandle(), anyHandle()}, anyPath("*", "/b"), anyPath())
				change.Filters = append(change.Filters, route(id, []string{anyHandle()}, anyPath()).Filters...)
				live[id] = change
			}
			table.Apply(false, []*ncmpv1.Route{change})

			handle, target := anyHandle(), anyPath()
			var want []string
			for id, r := range live {
				if slices.ContainsFunc(r.Filters, func(f *ncmpv1.RouteFilter) bool {
					return slices.ContainsFunc(f.Handles, func(h *ncmpv1.RouteHandle) bool { return h.Id == handle }) &&
						slices.ContainsFunc(f.Paths, func(path string) bool { return matches(path, target) })
				}) {
					want = append(want, id)
				}
			}
			slices.Sort(want)
			require.Equal(t, want, table.ids(handle, target, target), "seed %d", seed)
		}
		table.Apply(true, nil)
		assert.Zero(t, table.Len())
	}
}

func FuzzPaths(f *testing.F) {
	f.Add("//m:a[@k='1' and l=2]/*/b=1,%2F | /c[", "/a=1,2/x/b")
	f.Fuzz(func(t *testing.T, path, target string) {
		require.True(t, matches(path, "/"), "a change of the whole device touches every path")
		require.True(t, matches("/", target))
		if matches(path, target) && strings.Contains(path, "/") {
			require.True(t, matches("/other|"+path, target), "an alternative cannot narrow a path")
		}
	})
}

// BenchmarkMatch compares a change's cost among few and among many subscriptions
// that share its handle or its path.
func BenchmarkMatch(b *testing.B) {
	for _, others := range []int{10, 10_000} {
		b.Run(fmt.Sprint(others, " others"), func(b *testing.B) {
			routes := []*ncmpv1.Route{route("wanted", []string{"h"}, "/node/cell=x")}
			for i := range others / 2 {
				routes = append(routes,
					route(fmt.Sprint("same handle ", i), []string{"h"}, fmt.Sprint("/node/cell=", i)),
					route(fmt.Sprint("same path ", i), []string{fmt.Sprint("h", i)}, "/node/cell=x"))
			}
			var table Table
			table.Apply(true, routes)
			for b.Loop() {
				if len(table.ids("h", "/radio:node/cell=x/power")) != 1 {
					b.Fatal("no match")
				}
			}
		})
	}
}
