package yang

import (
	"encoding/json"
	"fmt"
	"maps"
	"slices"
	"strings"
	"testing"

	"github.com/stretchr/testify/assert"
	"github.com/stretchr/testify/require"
)

func describe(d Difference) (changes, edits []string) {
	for _, c := range d.Changes {
		changes = append(changes, fmt.Sprintf("%s %s>%s", c.Path, string(c.Old), string(c.New)))
	}
	for _, e := range d.Edits {
		edits = append(edits, strings.TrimSuffix(fmt.Sprintf("%s %s %s %s", e.Operation, e.Path, e.Where, e.Point), "  /"))
	}
	return changes, edits
}

func TestDiff(t *testing.T) {
	s := testSchema(t)
	const port, rule = "/ncmp-test:ports/port=", "/ncmp-test:routes/rule=a,1"
	via := func(entries string) string {
		return `{"routes":{"rule":[{"name":"a","priority":1,"via":[` + entries + `]}]}}`
	}
	for name, c := range map[string]struct {
		at, from, to   string
		changes, edits []string
	}{
		"spelling and order do not count": {
			from: `{"types":{"u64":5,"price":"1.50","options":"c a","numbers":[1,2]},"link":{"near":{}},"log":{"line":[{"level":1},{"level":2}]}}`,
			to:   `{"types":{"u64":"5","price":1.5,"options":"a c","numbers":["2","1"]},"log":{"line":[{"level":2},{"level":1}]}}`,
		},
		"entries match by key": {
			from:    `{"ports":{"port":[{"name":"a","speed":1},{"name":"b","speed":2}]}}`,
			to:      `{"ports":{"port":[{"name":"c","up":true},{"name":"a","speed":3,"shaping":{}}]}}`,
			changes: []string{port + `b/name "b">`, port + "b/speed 2>", port + `c/name >"c"`, port + "c/up >true", port + "a/speed 1>3", port + "a/shaping >{}"},
			edits:   []string{"remove " + port + "b", "merge " + port + "c", "merge " + port + "a/speed", "merge " + port + "a/shaping"},
		},
		"state has no edits": {
			from: `{"log":{"samples":[1,1]}}`, to: `{"log":{"samples":[1]}}`,
			changes: []string{"/ncmp-test:log/samples [1,1]>[1]"},
		},
		"only what is at the path": {
			at: "ports/port=a/speed", from: `{"ports":{"port":[{"name":"a","speed":1}]}}`, to: `{"motto":"x"}`,
			changes: []string{port + "a/speed 1>"}, edits: []string{"remove " + port + "a/speed"},
		},
		"appending changes no order": {
			from: via(`"x"`), to: via(`"x","y"`),
			changes: []string{rule + `/via=y >"y"`}, edits: []string{"merge " + rule + "/via=y"},
		},
		"the fewest entries move": {
			from: via(`"x","y","z"`), to: via(`"y","z","x"`),
			changes: []string{fmt.Sprintf(`%s/via ["%[1]s/via=x","%[1]s/via=y","%[1]s/via=z"]>["%[1]s/via=y","%[1]s/via=z","%[1]s/via=x"]`, rule)},
			edits:   []string{"move " + rule + "/via=x after " + rule + "/via=z"},
		},
	} {
		changes, edits := describe(Diff(pathOf(t, s, c.at), treeOf(t, s, c.from), treeOf(t, s, c.to)))
		assert.Equal(t, c.changes, changes, name)
		assert.Equal(t, c.edits, edits, name)
	}
}

func TestDiffAcrossSchemas(t *testing.T) {
	sources, _ := readSources(t, "testdata/ncmp-test*.yang")
	plain, full := Load(sources), testSchema(t)
	from := treeOf(t, plain, `{"ports":{"port":[{"name":"a","speed":1,"address":"x"}]}}`)
	d := Diff(plain.Root(), from, treeOf(t, full, `{"ports":{"port":[{"name":"a","speed":1,"borrowed":"b"}]}}`))
	changes, _ := describe(d)
	assert.Equal(t, []string{`/ncmp-test:ports/port=a/address "x">`, `/ncmp-test:ports/port=a/ncmp-vendor:borrowed >"b"`}, changes)
	_, err := from.Apply(d.Edits...)
	assert.ErrorContains(t, err, "not made for this path and schema")
}

// leaves flattens a tree as Changes describes it, and gives the order of each list ordered by the user.
func leaves(path Path, n *node, values map[string]string, orders map[string][]string) {
	for _, child := range n.children {
		at := path.child(child)
		if whole := path.with(step{node: child.schema}).String(); child.schema.userOrdered {
			orders[whole] = append(orders[whole], at.String())
		}
		if child.typ != nil || child.schema.presence {
			values[at.String()] = string(leafJSON(child))
		}
		leaves(at, child, values, orders)
	}
}

func flatten(tree *Tree) (values map[string]string, orders map[string][]string) {
	values, orders = map[string]string{}, map[string][]string{}
	leaves(tree.schema.Root(), tree.root, values, orders)
	return values, orders
}

func TestApplyingADiffGivesTheOtherTree(t *testing.T) {
	s := testSchema(t)
	operations := map[Operation]int{}
	for seed := range uint64(200) {
		g := newGenerator(s, seed)
		g.repeat = 0.9
		from, to := g.tree(), g.tree()
		values, orders := flatten(from)
		wantValues, wantOrders := flatten(to)
		original := from.XML()
		d := Diff(s.Root(), from, to)

		for _, change := range d.Changes {
			path := change.Path.String()
			if change.Order {
				var before, after []string
				require.NoError(t, json.Unmarshal(change.New, &after))
				require.NoError(t, json.Unmarshal(change.Old, &before))
				require.Equal(t, [][]string{orders[path], wantOrders[path]}, [][]string{before, after}, "seed %d", seed)
				continue
			}
			require.Equal(t, values[path], string(change.Old), "seed %d: %s", seed, path)
			require.NotEqual(t, change.Old, change.New, "seed %d: %s", seed, path)
			values[path] = string(change.New)
		}
		maps.DeleteFunc(values, func(_, value string) bool { return value == "" })
		require.Equal(t, wantValues, values, "seed %d", seed)

		applied, err := from.Apply(d.Edits...)
		require.NoError(t, err, "seed %d", seed)
		values, orders = flatten(applied)
		require.Equal(t, wantValues, values, "seed %d", seed)
		require.Equal(t, wantOrders, orders, "seed %d", seed)
		require.Zero(t, Diff(s.Root(), applied, to), "seed %d", seed)
		require.Equal(t, original, from.XML(), "seed %d: Apply changed its tree", seed)
		for _, edit := range d.Edits {
			operations[edit.Operation]++
		}

		// The edits also work after a trip through a YANG Patch.
		patch, err := ParsePatch(s.Root(), Patch{Edits: d.Edits}.JSON())
		require.NoError(t, err, "seed %d", seed)
		applied, err = from.Apply(patch.Edits...)
		require.NoError(t, err, "seed %d", seed)
		require.Zero(t, Diff(s.Root(), applied, to), "seed %d", seed)
	}
	assert.ElementsMatch(t, []Operation{Merge, Replace, Remove, Insert, Move}, slices.Collect(maps.Keys(operations)))
}

func TestApply(t *testing.T) {
	s := testSchema(t)
	tree := treeOf(t, s, `{"ports":{"port":[{"name":"a","speed":1,"tag":["x"],"address":"h","length":8}]},"link":{"near":{}}}`)
	for _, c := range []struct {
		op               Operation
		path, body, want string
	}{
		{Merge, "ports", `{"ports":{"port":[{"name":"b"},{"name":"a","tag":["y","x"],"netmask":"m"}]}}`,
			`{"ncmp-test:ports":{"port":[{"name":"a","speed":1,"tag":["x","y"],"address":"h","netmask":"m"},{"name":"b"}]}}`},
		{Create, "ports/port=a", `{"dhcp":[null]}`, `{"ncmp-test:ports":{"port":[{"name":"a","speed":1,"tag":["x"],"dhcp":[null]}]}}`},
		{Replace, "ports/port=a", `{"port":[{"speed":2}]}`, `{"ncmp-test:ports":{"port":[{"name":"a","speed":2}]}}`},
		{Delete, "ports/port=a", "", "absent"},
		{Replace, "/", `{}`, "absent"},
		{Create, "ports", `{"port":[{"name":"a"}]}`, "data-exists /ncmp-test:ports/port=a"},
		{Delete, "ports/port=b/speed", "", "data-missing /ncmp-test:ports/port=b/speed"},
		{Delete, "link", "", "data-missing /ncmp-test:link"},
	} {
		edit, err := NewEdit(c.op, pathOf(t, s, c.path), []byte(c.body))
		require.NoError(t, err)
		if applied, err := tree.Apply(edit); err != nil {
			assert.Equal(t, []string{c.want}, faultsOf(t, err))
		} else {
			assert.Equal(t, c.want, read(t, applied, "ports", "", 0))
		}
	}
}

func TestDecodeJSONPlacesAnAnswerAtItsPath(t *testing.T) {
	tree, err := pathOf(t, testSchema(t), "ports/port=a/shaping").DecodeJSON([]byte(`{"ncmp-test:shaping":{"rate":-1,"gone:x":{"y":1}}}`))
	require.NoError(t, err)
	assert.Equal(t, `{"ietf-restconf:data":{"ncmp-test:ports":{"port":[{"name":"a","shaping":{"rate":"-1"}}]}}}`, read(t, tree, "", "", 0))
	assert.Equal(t, []string{"gone:x"}, tree.Skipped())
}
