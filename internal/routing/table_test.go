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
	for _, sub := range t.Match([]byte(handle), func() []string { return targets }) {
		ids = append(ids, sub.ID)
	}
	return ids
}

func matches(path, target string) bool {
	var table Table
	table.Apply(true, []*ncmpv1.Route{route("s", []string{"h"}, path)})
	return len(table.ids("h", target)) > 0
}

func TestTheManualsExamplesOfMatching(t *testing.T) {
	page, err := os.ReadFile("../../docs/change-streams.md")
	require.NoError(t, err)
	rows := regexp.MustCompile("(?m)^\\| `(.+)` \\| `(.+)` \\| (yes|no) \\|").FindAllStringSubmatch(string(page), -1)
	require.NotEmpty(t, rows)
	for _, row := range rows {
		assert.Equal(t, row[3] == "yes", matches(strings.ReplaceAll(row[1], `\|`, "|"), row[2]), row[0])
	}
}

func TestATargetMayStartWithTheAlternateID(t *testing.T) {
	assert.True(t, matches(`/Cell[id="3"]`, "/Net=1/Node=h/Cell=3#/attributes"))
	assert.True(t, matches("/attributes", "/Net=1/Node=h#/attributes/userLabel"))
	assert.False(t, matches(`/Cell[id="3"]`, "/Net=1/Node=other/Cell=3"))
}

func TestARoutesListKeysNamePositions(t *testing.T) {
	named := route("s", []string{"h"}, "/link[to='a']")
	named.ListKeys = []*ncmpv1.ListKeys{{List: "link", Keys: []string{"from", "to"}}}
	var table Table
	table.Apply(true, []*ncmpv1.Route{named})
	assert.Equal(t, [][]string{{"s"}, nil}, [][]string{table.ids("h", "/link=b,a"), table.ids("h", "/link=a,b")})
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
