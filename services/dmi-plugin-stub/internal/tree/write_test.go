package tree

import (
	"testing"

	"github.com/stretchr/testify/assert"
)

const beforeWrite = `{"m:c":{"z":1,"cell":[{"id":1,"p":5},{"id":2}],"v":["x"]}}`

type write func(*Node, Path, *Node) error

var (
	post  write = (*Node).Create
	put   write = (*Node).Replace
	patch write = (*Node).Patch
	del   write = func(n *Node, path Path, _ *Node) error { return n.Delete(path) }
)

func yangPatch(edits string) string {
	return `{"ietf-yang-patch:yang-patch":{"patch-id":"p","edit":[` + edits + `]}}`
}

func TestWrite(t *testing.T) {
	for name, c := range map[string]struct {
		write            write
		path, body, want string
	}{
		"create members": {post, "c", `{"b":18446744073709551615,"a":1.0}`,
			`{"m:c":{"z":1,"cell":[{"id":1,"p":5},{"id":2}],"v":["x"],"b":18446744073709551615,"a":1.0}}`},
		"create entries": {post, "c", `{"m:cell":{"id":0},"v":["y"]}`,
			`{"m:c":{"z":1,"cell":[{"id":1,"p":5},{"id":2},{"id":0}],"v":["x","y"]}}`},
		"replace the root": {put, "", `{"a":1}`, `{"a":1}`},
		"replace an entry in place": {put, "c/cell=1", `{"cell":[{"q":6,"id":1}]}`,
			`{"m:c":{"z":1,"cell":[{"q":6,"id":1},{"id":2}],"v":["x"]}}`},
		"replace what is absent": {put, "c/cell=3", `{"cell":{"id":3}}`,
			`{"m:c":{"z":1,"cell":[{"id":1,"p":5},{"id":2},{"id":3}],"v":["x"]}}`},
		"replace a list whole":        {put, "c/cell", `{"cell":[{"id":9}]}`, `{"m:c":{"z":1,"cell":[{"id":9}],"v":["x"]}}`},
		"replace a list by one entry": {put, "c/cell", `{"cell":{"id":9}}`, `{"m:c":{"z":1,"cell":[{"id":9}],"v":["x"]}}`},
		"replace a list by entries without keys": {put, "c/v", `{"v":[{"a":{}},{"b":{}},0,0]}`,
			`{"m:c":{"z":1,"cell":[{"id":1,"p":5},{"id":2}],"v":[{"a":{}},{"b":{}},0,0]}}`},
		"replace spares another module's namesake": {put, "other:c", `{"c":1}`,
			`{"m:c":{"z":1,"cell":[{"id":1,"p":5},{"id":2}],"v":["x"]},"other:c":1}`},
		"merge at depth": {patch, "c", `{"c":{"cell":[{"q":6,"id":1},{"id":3}],"v":["x","y"],"z":"1"}}`,
			`{"m:c":{"z":"1","cell":[{"id":1,"p":5,"q":6},{"id":2},{"id":3}],"v":["x","y"]}}`},
		"merge a key as it is":  {patch, "c/cell=1/id", `{"id":1}`, beforeWrite},
		"delete a leaf":         {del, "c/cell=1/p", `{}`, `{"m:c":{"z":1,"cell":[{"id":1},{"id":2}],"v":["x"]}}`},
		"delete an entry":       {del, "c/cell=1", `{}`, `{"m:c":{"z":1,"cell":[{"id":2}],"v":["x"]}}`},
		"delete the last entry": {del, "c/v=x", `{}`, `{"m:c":{"z":1,"cell":[{"id":1,"p":5},{"id":2}]}}`},
		"YANG Patch, in order": {patch, "c", yangPatch(`
			{"operation":"create","target":"/cell=3","value":{"cell":[{"id":3}]}},
			{"operation":"merge","target":"/cell=3/p","value":{"p":7}},
			{"operation":"replace","target":"/cell=1","value":{"cell":[{"id":1}]}},
			{"operation":"delete","target":"/cell=2"},
			{"operation":"remove","target":"/cell=2"},
			{"operation":"remove","target":"/v"}`), `{"m:c":{"z":1,"cell":[{"id":1},{"id":3,"p":7}]}}`},
	} {
		t.Run(name, func(t *testing.T) {
			data := parsed(t, beforeWrite)
			assert.NoError(t, c.write(data, pathOf(t, c.path), parsed(t, c.body)))
			assert.Equal(t, c.want, string(data.JSON()))
		})
	}
}

func TestWriteRefuses(t *testing.T) {
	for _, c := range []struct {
		write      write
		path, body string
		status     int
		cause      string
	}{
		{post, "c", `{"z":2}`, 409, "c/z exists already"},
		{post, "c", `{"cell":[{"id":"2"}]}`, 409, "c/cell=2 exists already"},
		{post, "c", `{"cell":[{"p":1}]}`, 400, "an entry of cell has no key"},
		{post, "c/cell", `{"id":3}`, 400, "neither a container nor a list entry"},
		{post, "d", `{"a":1}`, 404, "d does not exist"},
		{put, "c/z", `{"y":1}`, 400, "one member, named z"},
		{put, "c/z", `{"z":1,"y":1}`, 400, "one member, named z"},
		{put, "c/cell=1", `{"cell":[{"id":2}]}`, 400, "the one entry cell=1"},
		{put, "c/cell=1/id", `{"id":2}`, 400, "key of cell=1"},
		{put, "d/e", `{"e":1}`, 404, "d does not exist"},
		{patch, "c/y", `{"y":1}`, 404, "c/y does not exist"},
		{patch, "c", `{"c":{"v":[{"a":{}},{"b":{}}]}}`, 400, "an entry of v has no key"},
		{del, "", `{}`, 400, "root"},
		{del, "c/cell=3", `{}`, 404, "c/cell=3 does not exist"},
		{del, "c/cell=1/id", `{}`, 400, "key of cell=1"},
		{patch, "c", `{"yang-patch":{}}`, 400, "a list named edit"},
		{patch, "c", yangPatch(`{"edit-id":"e1","operation":"create","target":"/z","value":{"z":1}}`), 409, `edit "e1": c/z exists already`},
		{patch, "c", yangPatch(`{"operation":"delete","target":"/y"}`), 404, "c/y does not exist"},
		{patch, "c", yangPatch(`{"operation":"delete","path":"/z"}`), 400, "needs a target"},
		{patch, "c", yangPatch(`{"operation":"move","target":"/z"}`), 400, `"move" is not one of`},
		{patch, "c", yangPatch(`{"operation":"merge","target":"/z","value":2}`), 400, "an object named value"},
	} {
		t.Run(c.cause, func(t *testing.T) {
			assertRefused(t, c.write(parsed(t, beforeWrite), pathOf(t, c.path), parsed(t, c.body)), c.status, c.cause)
		})
	}
}
