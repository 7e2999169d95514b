package commands

import (
	"crypto/rand"
	"encoding/json"
	"net/url"
	"slices"
	"strconv"
	"strings"

	"github.com/tidwall/gjson"

	"example.com/ncmp/cmd/ncmpctl/internal/api"
	"example.com/ncmp/cmd/ncmpctl/internal/exit"
	"example.com/ncmp/internal/apitypes"
	"example.com/ncmp/pkg/events"
)

// readMany sends one batch.
func (c *Read) readMany(s Session, devices Selection) error {
	read := object{"operation": "read", "operationId": "read", "datastore": "ncmp-datastore:passthrough-" + c.Datastore, "resourceIdentifier": c.path, "options": c.Options}
	if selected, err := devices.addTo(s.ctx, read); err != nil {
		return err
	} else if !selected {
		return exit.Refusal("name the devices, or give --targets, a filter or --all")
	}
	call := api.Post("/ncmp/v1/data", object{"operations": []object{read}})
	call.Key, call.Query = rand.Text(), url.Values{"keep": {"true"}, "timeout": {c.Timeout.String()}}
	if c.Topic != "" {
		call.Query.Set("topic", c.Topic)
	}
	var accepted apitypes.Accepted
	if err := s.gateway.Do(s.ctx, call, &accepted); err != nil {
		return err
	}
	status, err := s.await(accepted.RequestID)
	if err != nil {
		return err
	}
	results, err := s.results(accepted.RequestID)
	if err != nil {
		return err
	}
	slices.SortStableFunc(results, func(a, b json.RawMessage) int {
		return strings.Compare(gjson.GetBytes(a, "reference").Str, gjson.GetBytes(b, "reference").Str)
	})
	if err := c.print(s, results); err != nil {
		return err
	}
	return verdictOf(status)
}

func (c *Read) print(s Session, results []json.RawMessage) error {
	if c.Event || s.Output == "json" && len(c.Leaf) == 0 {
		s.Output = "json"
		return s.List(results)
	}
	headings := []string{"path", "value"}
	if len(c.Leaf) > 0 {
		headings = c.Leaf
	}
	rows := [][]string{slices.Concat([]string{"device"}, headings, []string{"problem"})}
	for _, result := range results {
		r, before := gjson.ParseBytes(result), len(rows)
		add := func(cells []string, problem string) {
			rows = append(rows, slices.Concat([]string{r.Get("reference").Str}, cells, []string{problem}))
		}
		found, problem := func(cells []string) { add(cells, "") }, "it has no such leaf"
		switch code := r.Get("statusCode").Str; {
		case !events.Code(code).Succeeded():
			problem = code + " " + r.Get("[result.url,result.errorDetails,statusMessage]|0").String()
		case len(c.Leaf) > 0:
			eachEntry(r.Get("result"), c.Leaf, make([]string, len(c.Leaf)), found)
		default:
			eachLeaf(r.Get("result"), "", found)
		}
		if len(rows) == before {
			add(make([]string, len(headings)), problem)
		}
	}
	if s.Output != "json" {
		return s.Rows(rows)
	}
	objects := make([]json.RawMessage, len(rows)-1)
	for i, row := range rows[1:] {
		members := map[string]string{}
		for column, cell := range row {
			members[rows[0][column]] = cell
		}
		objects[i], _ = json.Marshal(members) // strings always encode
	}
	return s.List(objects)
}

// eachLeaf numbers the entries of a list from 1.
func eachLeaf(node gjson.Result, path string, visit func(pathAndValue []string)) {
	if node.Type != gjson.JSON {
		visit([]string{path, node.String()})
		return
	}
	node.ForEach(func(key, member gjson.Result) bool {
		if node.IsArray() {
			eachLeaf(member, path+"["+strconv.Itoa(int(key.Num)+1)+"]", visit)
		} else {
			eachLeaf(member, path+"/"+key.Str, visit)
		}
		return true
	})
}

// eachEntry visits the innermost objects that have one of the leaves. They take the others from their ancestors.
func eachEntry(node gjson.Result, leaves, inherited []string, visit func([]string)) (visited bool) {
	cells, has := slices.Clone(inherited), false
	var children []gjson.Result
	node.ForEach(func(key, member gjson.Result) bool {
		_, local, _ := strings.Cut(key.Str, ":")
		if column := slices.IndexFunc(leaves, func(leaf string) bool { return node.IsObject() && (leaf == key.Str || leaf == local) }); column >= 0 {
			cells[column], has = member.String(), true
		} else if member.Type == gjson.JSON {
			children = append(children, member)
		}
		return true
	})
	for _, child := range children {
		visited = eachEntry(child, leaves, cells, visit) || visited
	}
	if has && !visited {
		visit(cells)
	}
	return has || visited
}
