package e2e

import (
	"encoding/json"
	"regexp"
	"slices"
	"strings"
	"testing"

	"github.com/stretchr/testify/assert"
	"github.com/stretchr/testify/require"

	"example.com/ncmp/test/stack"
)

// idsIn reads a list of ids or of handles.
func idsIn(t *testing.T, response stack.Response) string {
	t.Helper()
	var elements []any
	response.Expect(200).Into(&elements)
	ids := make([]string, len(elements))
	for i, element := range elements {
		if handle, ok := element.(object); ok {
			element = handle["cmHandle"]
		}
		ids[i] = element.(string)
	}
	return strings.Join(ids, " ")
}

func TestSearches(t *testing.T) {
	s := start(t, "NCMP_HEALTH_INTERVAL=1h")
	stub, own, failing := "http://"+s.Stub.HTTP, stack.NewPlugin(t, serveModules).URL, stack.NewPlugin(t, stack.Replying(500, "")).URL
	s.Register(t, object{"dmiPlugin": stub, "removedCmHandles": stack.IDs("device", 10), "createdCmHandles": []object{
		{"cmHandle": "a", "alternateId": "/ME=a", "publicCmHandleProperties": object{"site": "O'Brien's", "floor": 7}, "cmHandleProperties": object{"port": 830}},
		{"cmHandle": "b", "trustLevel": "NONE", "publicCmHandleProperties": object{"site": "Cork", "floor": 12}},
	}}).Expect(200)
	s.Register(t, object{"dmiDataPlugin": stub, "dmiModelPlugin": own, "createdCmHandles": []object{
		{"cmHandle": "c", "publicCmHandleProperties": object{"site": "Cork", `"quoted"`: `back\slash`}, "cmHandleProperties": object{"port": 22}},
	}}).Expect(200)
	s.Create(t, failing, "", "d")
	s.AwaitState(t, "READY", "a", "b", "c")
	s.AwaitState(t, "LOCKED", "d")

	forClients := []string{"/ncmp/v1/ch/searches", "/ncmp/v2/ch/searches", "/ncmp/v1/ch/id-searches"}
	forPlugins := []string{"/ncmpInventory/v1/ch/searches", "/ncmpInventory/v1/ch/searchCmHandles", "/ncmpInventory/v2/ch/searches"}
	everywhere := slices.Concat(forClients, forPlugins)
	condition, body := stack.Condition, stack.SearchBody
	cork := condition("hasAllProperties", "site", "Cork")

	t.Run("each condition is evaluated on each route", func(t *testing.T) {
		for _, c := range []struct {
			routes   []string
			body     any
			expected string
		}{
			{everywhere, "{}", "a b c d"},
			{everywhere, body(), "a b c d"},
			{everywhere, body(condition("hasAllModules", "moduleName", "radio")), "a b c"},
			{everywhere, body(condition("hasAllModules", "moduleName", "radio", "moduleName", "own", "moduleName", "own")), "c"},
			{everywhere, body(condition("hasAllModules", "moduleName", "stores"), cork), "b"},
			{everywhere, body(condition("hasAllModules", "moduleName", "nul\x00")), ""},
			{everywhere, `{"conditions":[{"name":"hasAllModules","conditionParameters":[{"moduleName":"own"}]}]}`, "c"},
			{everywhere, body(cork), "b c"},
			{everywhere, body(cork, condition("hasAllProperties", "floor", "12")), "b"},
			{everywhere, body(condition("hasAllProperties", "site", "O'Brien's")), "a"},
			{everywhere, body(condition("hasAllProperties", `"quoted"`, `back\slash`)), "c"},
			{everywhere, body(condition("hasAllProperties", "port", "830")), ""},
			{everywhere, `{"cmHandleQueryParameters":[{"conditionName":"hasAllProperties","conditionParameters":[{"floor":7}]}]}`, "a"},
			{everywhere, body(condition("cmHandleWithTrustLevel", "trustLevel", "NONE")), "b"},
			{everywhere, body(condition("cmHandleWithTrustLevel", "anything", "COMPLETE"), cork), "c"},
			{everywhere, body(stack.CpsPath("//state[@cm-handle-state='LOCKED']")), "d"},
			{everywhere, body(stack.CpsPath("//public-properties[@name='floor' and @value>7]")), "b"},
			{everywhere, body(stack.CpsPath("//additional-properties[@name='port']")), ""},
			{everywhere, body(condition("cmHandleWithText", "text", "cORK")), "b c"},
			{everywhere, body(condition("cmHandleWithText", "text", "me=", "text", "brien")), "a"},
			{everywhere, body(condition("cmHandleWithText", "text", "D")), "d"},
			{everywhere, body(condition("cmHandleWithText", "text", "830")), ""},
			{forPlugins, body(condition("hasAllAdditionalProperties", "port", "830")), "a"},
			{forPlugins, body(condition("hasAllAdditionalProperties", "port", "22"), cork), "c"},
			{forPlugins, body(condition("cmHandleWithDmiPlugin", "dmiPluginName", stub)), "a b c"},
			{forPlugins, body(condition("cmHandleWithDmiPlugin", "dmiPluginName", own), cork), "c"},
		} {
			for _, route := range c.routes {
				assert.Equal(t, c.expected, idsIn(t, s.Do(t, post, route, c.body)), "%s %v", route, c.body)
			}
		}
	})

	t.Run("the summary counts handles by state and by data plugin", func(t *testing.T) {
		var summary struct {
			CmHandles int
			States    map[string]int
			Plugins   []object
		}
		s.Do(t, get, "/ncmpInventory/v1/summary", nil).Expect(200).Into(&summary)
		assert.Equal(t, []int{4, 3, 1}, []int{summary.CmHandles, summary.States["READY"], summary.States["LOCKED"] + summary.States["ADVISED"]})
		assert.Len(t, summary.Plugins, 2)
		assert.Contains(t, summary.Plugins, object{"plugin": stub, "cmHandles": 3.0, "healthy": true})
	})

	t.Run("alternate ids and private properties are given on request", func(t *testing.T) {
		answer := func(path string, conditions ...object) string {
			return s.Do(t, post, path, body(conditions...)).Expect(200).Body
		}
		assert.Equal(t, `["/ME=a",""]`, answer("/ncmp/v1/ch/id-searches?outputAlternateId=true"))
		assert.Equal(t, `["/ME=a"]`, answer("/ncmpInventory/v1/ch/searches?outputAlternateId=true", condition("hasAllModules", "moduleName", "radio")))
		assert.Equal(t, `["/ME=a",""]`, timeless(t, s, "/ncmpInventory/v1/ch/cmHandles?outputAlternateId=true&dmi-plugin-identifier="+stub))
		assert.Equal(t, `["c"]`, timeless(t, s, "/ncmpInventory/v1/ch/cmHandles?dmi-plugin-identifier="+own))
		assertRefused(t, s.Do(t, get, "/ncmpInventory/v1/ch/cmHandles", nil), 400, "dmi-plugin-identifier")

		assert.Contains(t, answer(forPlugins[1]+"?outputDmiProperties=true"), `"cmHandleProperties":{"port":"830"}`)
		assert.Contains(t, answer(forPlugins[2]+"?outputDmiProperties=true"), `"dmiProperties":"{\"port\":\"830\"}"`)
		for _, route := range []string{forPlugins[1], forPlugins[2], forClients[0] + "?outputDmiProperties=true", forClients[1] + "?outputDmiProperties=true"} {
			assert.NotContains(t, answer(route), "port", route)
		}
	})

	t.Run("a bad search is told why", func(t *testing.T) {
		for cause, refused := range map[string]any{
			"Wrong 'conditionName': hasSome":                    body(condition("hasSome", "a", "b")),
			"Wrong 'conditionName': hasAllAdditionalProperties": body(condition("hasAllAdditionalProperties", "port", "830")),
			"Wrong 'conditionName': cmHandleWithDmiPlugin":      body(condition("cmHandleWithDmiPlugin", "dmiPluginName", stub)),
			"Empty 'conditionsParameters'":                      body(condition("hasAllProperties")),
			"Empty 'conditionsParameter' ":                      body(object{"conditionName": "hasAllProperties", "conditionParameters": []object{{}}}),
			"Too many names":                                    body(object{"conditionName": "hasAllProperties", "conditionParameters": []object{{"a": "1", "b": "2"}}}),
			"is null":                                           body(object{"conditionName": "hasAllProperties", "conditionParameters": []object{{"a": nil}}}),
			"Missing 'conditionsParameterName'":                 body(condition("hasAllProperties", "", "x")),
			"Wrong module condition property":                   body(condition("hasAllModules", "name", "radio")),
			"Wrong CPS path condition property":                 body(condition("cmHandleWithCpsPath", "path", "//state")),
			"supply a valid CPS path":                           body(stack.CpsPath(" ")),
			`at position 10, \"colour='red']\": state has`:      body(stack.CpsPath("//state[@colour='red']")),
			"at most 16384 bytes":                               body(stack.CpsPath("//state" + strings.Repeat(" ", 16384))),
			"at most 1000":                                      body(slices.Repeat([]object{cork}, 1001)...),
			"COMPLETE or NONE":                                  body(condition("cmHandleWithTrustLevel", "trustLevel", "SOME")),
			"must be a JSON array":                              `{"cmHandleQueryParameters":{}}`,
			"not JSON at line 1":                                `{"cmHandleQueryParameters":`,
		} {
			assertRefused(t, s.Do(t, post, forClients[0], refused), 400, cause)
		}
		for _, query := range []string{"limit=0", "limit=-1", "limit=many", "cursor=x"} {
			assertRefused(t, s.Do(t, post, forClients[0]+"?"+query, "{}"), 400, strings.Split(query, "=")[0]+" must be")
		}
	})

	t.Run("pages miss and repeat nothing while handles come and go", func(t *testing.T) {
		ids := s.CreateReady(t, stub, stack.IDs("p", 4500)...)
		search := body(stack.CpsPath("//cm-handles[contains(@id,'p-')]"))
		var whole []json.RawMessage
		s.Do(t, post, forClients[2], search).Expect(200).Into(&whole)
		require.Len(t, whole, len(ids))

		var seen []string
		pages := 0
		for link := []string{"", forClients[2] + "?limit=1500"}; link != nil; pages++ {
			page := s.Do(t, post, link[1], search)
			seen = append(seen, strings.Fields(idsIn(t, page))...)
			link = regexp.MustCompile(`^<(.+)>; rel="next"$`).FindStringSubmatch(page.Header.Get("Link"))
			if pages == 0 {
				s.Register(t, object{"removedCmHandles": []string{"p-1", "p-1500", "p-4500"}}).Expect(200)
				s.CreateReady(t, stub, "p-late")
			}
		}
		assert.Equal(t, append(ids[:4499], "p-late"), seen)
		assert.Equal(t, 3, pages)
	})
}
