package document

import (
	"encoding/json"
	"fmt"
	"maps"
	"math/rand/v2"
	"slices"
	"strings"
	"testing"

	"github.com/stretchr/testify/assert"
	"github.com/stretchr/testify/require"

	"example.com/ncmp/pkg/yang/apipath"
)

func changesBetween(from, to Value) (changes []Change) {
	Diff(nil, from, to, func(c Change) bool {
		c.Path = slices.Clone(c.Path)
		changes = append(changes, c)
		return true
	})
	return changes
}

func TestChangesAreLeaves(t *testing.T) {
	from := top(t, `{"system":{"serial":1,"dns":["a","b"],"vlan":[1],"odd":[1,2]},"ports":{"port":[{"name":"ge-0/0/1","mtu":1},{"name":"b"}]}}`)
	to := top(t, `{"system":{"serial":"1","dns":["b","a"],"vlan":[1,2],"odd":[2,1],"telnet":{}},"ports":{"port":[{"name":"c","route":[{"to":"x,y","metric":1}]},{"name":"ge-0/0/1","mtu":2}]}}`)
	var lines []string
	for _, c := range changesBetween(from, to) {
		lines = append(lines, fmt.Sprintf("%s %s > %s %t %t", c.Path, c.Old, c.New, c.Order, c.Unmodelled))
	}
	assert.Equal(t, []string{
		`/net:ports/port=b/name "b" >  false false`,
		`/net:ports/port=ge-0%2F0%2F1/mtu 1 > 2 false false`,
		`/net:ports/port=c/name  > "c" false false`,
		`/net:ports/port=c/route=x%2Cy,1/to  > "x,y" false false`,
		`/net:ports/port=c/route=x%2Cy,1/metric  > 1 false false`,
		`/net:system/dns [["a"],["b"]] > [["b"],["a"]] true false`,
		`/net:system/odd [1,2] > [2,1] false true`,
		`/net:system/vlan=2  > 2 false false`,
		`/net:system/telnet  > {} false false`,
	}, lines)
}

type members = map[string]any

// randomDevice draws from so few values that two devices share much.
func randomDevice(r *rand.Rand) string {
	pick := func(values ...any) any { return values[r.IntN(len(values))] }
	some := func(m members) members {
		for _, name := range slices.Sorted(maps.Keys(m)) {
			if r.IntN(3) == 0 {
				delete(m, name)
			}
		}
		return m
	}
	entries := func(entry func(i int) any) []any {
		list := []any{}
		for _, i := range r.Perm(4)[:r.IntN(5)] {
			list = append(list, entry(i))
		}
		return list
	}
	name := func(i int) any { return []string{"", "ge-0/0/1", "a,b", `"'%`}[i] }
	with := func(keys, others members) members {
		maps.Copy(keys, some(others))
		return keys
	}
	device, _ := json.Marshal(some(members{
		"system": some(members{
			"name": pick("a", "b"), "serial": pick(1, "1", "2"), "debug": []any{nil}, "dns": entries(name), "vlan": entries(func(i int) any { return i * 5 }),
			"telnet": some(members{"port": pick(23, 2323)}), "clock": some(members{"zone": "UTC"}), "site": pick("Cork", "Lund"),
		}),
		"ports": members{"port": entries(func(i int) any {
			return with(members{"name": name(i)}, members{"mtu": pick(1500, 9000), "route": entries(func(j int) any {
				return with(members{"to": name(j / 2), "metric": j % 2}, members{"via": pick("x", "y")})
			})})
		})},
		"rule":    entries(func(i int) any { return with(members{"id": i}, members{"action": pick("drop", "pass")}) }),
		"other:x": pick(1, []any{}, some(members{"a": pick(nil, 1, members{}, members{"b": 1}), "list": entries(func(i int) any { return members{"k": i} })})),
	}))
	return string(device)
}

// A model is data as plain maps, which knows nothing of the package. A list is a map of its entries, with their order.
type model struct {
	value    string
	children map[string]*model
	order    []string
	isList   bool
}

func idOf(keys []string) string { return fmt.Sprintf("%q", keys) }

// at creates what is missing.
func (m *model) at(path []apipath.Segment) *model {
	child := func(id string) {
		if m.children[id] == nil {
			if m.children == nil {
				m.children = map[string]*model{}
			}
			m.children[id], m.order = &model{}, append(m.order, id)
		}
		m = m.children[id]
	}
	for _, s := range path {
		if child(strings.TrimPrefix(s.Module+":"+s.Name, ":")); s.Keys != nil {
			m.isList = true
			child(idOf(s.Keys))
		}
	}
	return m
}

func (m *model) apply(t *testing.T, c Change) {
	node := m.at(c.Path)
	if !c.Order {
		require.Equal(t, c.Old, node.value, c.Path)
		node.value = c.New
		return
	}
	var order [][]string
	require.NoError(t, json.Unmarshal([]byte(c.New), &order))
	node.order = nil
	for _, keys := range order {
		node.order = append(node.order, idOf(keys))
	}
}

// json is empty for a node of which no leaf is left.
func (m *model) json() string {
	var items []string
	for _, id := range m.order {
		if text := m.children[id].json(); text != "" && m.isList {
			items = append(items, text)
		} else if text != "" {
			items = append(items, fmt.Sprintf("%q:%s", id, text))
		}
	}
	switch {
	case items == nil:
		return m.value
	case m.isList:
		return "[" + strings.Join(items, ",") + "]"
	}
	return "{" + strings.Join(items, ",") + "}"
}

func TestApplyingADiffToOneVersionGivesTheOther(t *testing.T) {
	empty := Value{Node: schema.Top()}
	for seed := range uint64(2000) {
		r := rand.New(rand.NewPCG(seed, 17))
		from, to := top(t, randomDevice(r)), top(t, randomDevice(r))
		var data model
		for _, step := range [][2]Value{{empty, from}, {from, to}} {
			for _, change := range changesBetween(step[0], step[1]) {
				require.NotEqual(t, change.Old, change.New)
				data.apply(t, change)
			}
			require.Equal(t, step[1].JSON.Raw, top(t, data.json()).JSON.Raw, "seed %d", seed)
		}
	}
}
