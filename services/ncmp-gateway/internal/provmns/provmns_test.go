package provmns

import (
	"encoding/json"
	"fmt"
	"net/http"
	"strings"
	"testing"

	"github.com/stretchr/testify/assert"
	"github.com/stretchr/testify/require"
)

const holder = "/Net=1/ME=1"

func changesOf(method, name, body string) string {
	r := Request{Method: method, Name: name, Body: []byte(body)}
	if method == http.MethodPatch {
		if err := r.SetPatch([]byte(body), 2); err != nil {
			return err.Error()
		}
	}
	changes, err := r.Changes(holder)
	if refusal, ok := err.(*Error); ok { //nolint:errorlint // it is not wrapped
		return fmt.Sprint(refusal.Status, " ", refusal.Title, " ", refusal.BadOp)
	}
	var lines []string
	for _, c := range changes {
		lines = append(lines, fmt.Sprintf("%s %s %s", c.Operation, c.Resource, c.Data))
	}
	return strings.Join(lines, "|")
}

func TestWhatThePolicyExecutorIsAsked(t *testing.T) {
	item := func(op, path, value string) string {
		return fmt.Sprintf(`[{"op":%q,"path":%q,"value":%s}]`, op, path, value)
	}
	for _, c := range [][4]string{
		{"PUT", "/Fn=1/Cell=2", `{"id":"9","Attributes":0,"attributes":{"a":1.10}}`, `create /Fn=1 {"Cell":[{"id":"2","attributes":{"a":1.10}}]}`},
		{"PUT", "/Fn=1", `{}`, `create  {"Fn":[{"id":"1","attributes":null}]}`},
		{"PUT", "/Fn=1", `[]`, `400 The resource for /Net=1/ME=1/Fn=1 is not a JSON object `},
		{"PUT", "", `{}`, `400 Data manipulation operations are not supported on /Net=1/ME=1 `},
		{"DELETE", "/Fn=1/Cell=3", "", `delete /Fn=1/Cell=3 `},
		{"DELETE", "", "", `400 Data manipulation operations are not supported on /Net=1/ME=1 `},
		{"POST", "/Fn=1", `{}`, ``},
		{"PATCH", "", item("add", "/Fn=1/Cell=2", `{"attributes":{"a":1}}`), `create /Fn=1 {"Cell":[{"id":"2","attributes":{"a":1}}]}`},
		{"PATCH", "/Fn=1", item("replace", "/Cell=1/attributes", `{"a":1}`), `update /Fn=1 {"Cell":[{"id":"1","attributes":{"a":1}}]}`},
		{"PATCH", "/Fn=1", item("replace", "/Cell=1#/attributes/plmn/mcc", `7`), `update /Fn=1 {"Cell":[{"id":"1","attributes":{"plmn":{"mcc":7}}}]}`},
		{"PATCH", "/Fn=1", item("add", "#/attributes/a~1b=c", `7`), `update  {"Fn":[{"id":"1","attributes":{"a/b=c":7}}]}`},
		{"PATCH", "/Fn=1", item("remove", "/Cell=3", `null`), `delete /Fn=1/Cell=3 `},
		{"PATCH", "/Fn=1", item("move", "/Cell=3", `null`), `422 Unsupported Patch Operation Type: move move`},
		{"PATCH", "/Fn=1", item("remove", "/../Fn=2", `null`), `422 /Net=1/ME=1/Fn=1/../Fn=2 not a valid path /0`},
		{"PATCH", "/Fn=1", item("remove", "0", `null`), `422 /Net=1/ME=1/Fn=10 not a valid path /0`},
		{"PATCH", "", `[{"op":"remove","path":"/A=1"},{"op":"replace","path":"/attributes"}]`, `400 Data manipulation operations are not supported on /Net=1/ME=1 /1`},
		{"PATCH", "", `[{"op":"add"},{"op":"add"},{"op":"add"}]`, `3 operations in request, this exceeds the maximum of 2`},
	} {
		assert.Equal(t, c[3], changesOf(c[0], holder+c[1], c[2]), c[:3])
	}
}

func TestNames(t *testing.T) {
	for path, want := range map[string]string{"/A=a%20b/B=1": "/A=a b/B=1", "/A=1/If=ge-0%2f1": "/A=1/If=ge-0%2F1", "/A=../B=.": "/A=../B=."} {
		name, err := ObjectName(path)
		require.NoError(t, err)
		assert.Equal(t, want, name)
	}
	for _, path := range []string{"/", "/A=1/B", "/A=1/", "/A=1//B=1", "/A=1/../B=1", "/A=1/%2e%2E/B=1", "/A=1/..;/B=1", "/A=1%2F..%2FB=1", "/A=%ff", "/A=1%23/B=1"} {
		_, err := ObjectName(path)
		assert.ErrorContains(t, err, "not a valid path", path)
	}
	owner, err := ActionOwner("/A=1/reset")
	require.NoError(t, err)
	assert.Equal(t, "/A=1", owner)
	_, err = ActionOwner("/reset")
	assert.EqualError(t, err, "/reset not a valid path")
}

func FuzzChanges(f *testing.F) {
	f.Add("/Fn=1", `[{"op":"replace","path":"/Cell=1#/attributes/a/b","value":1}]`)
	f.Add("/Fn=a%2Fb", `[{"op":"add","path":"/Cell=1","value":{"attributes":{}}},{"op":"remove"}]`)
	f.Fuzz(func(t *testing.T, below, body string) {
		r := Request{Method: http.MethodPatch}
		var err error
		if r.Name, err = ObjectName(holder + "/" + below); err != nil || r.SetPatch([]byte(body), 10) != nil {
			return
		}
		require.NotContains(t, r.Name+"/", "/../")
		changes, err := r.Changes(holder)
		require.True(t, err != nil || len(changes) == len(r.patch))
		for _, c := range changes {
			require.True(t, c.Operation == "delete" || json.Valid(c.Data), "%s", c.Data)
		}
	})
}
