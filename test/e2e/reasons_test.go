package e2e

import (
	"fmt"
	"net/http"
	"strings"
	"testing"

	"github.com/stretchr/testify/assert"
	"github.com/stretchr/testify/require"

	"example.com/ncmp/internal/apitypes"
	"example.com/ncmp/test/stack"
)

func TestFailuresKeepTheirDevicesReasons(t *testing.T) {
	t.Parallel()
	s := stack.Start(t, stack.Options{})
	plugin := stack.NewPlugin(t, func(w http.ResponseWriter, _ *http.Request, call stack.Call) {
		switch {
		case strings.Contains(call.URI, "/locked-"):
			http.Error(w, "The datastore is LOCKED", http.StatusConflict)
		case strings.Contains(call.URI, "/odd-"):
			http.Error(w, call.URI, http.StatusForbidden)
		}
	})
	targets := append(s.CreateReady(t, plugin.URL, append(stack.IDs("locked", 3), stack.IDs("odd", 60)...)...), "locked-1", "ghost", "device-1")
	write := stack.Write("patch", "radio:node/cell=1", `{"cell":[{"id":1}]}`, targets...)
	path := stack.RequestPath(s.Do(t, post, "/ncmp/v1/data?keep=true", object{"operations": []object{write}}).RequestID())
	s.Do(t, get, path+"?wait=1m", nil).Expect(200)

	var byCode, byReason apitypes.Failures
	s.Do(t, get, path+"/failures", nil).Expect(200).Into(&byCode)
	s.Do(t, get, path+"/failures?byReason=true", nil).Expect(200).Into(&byReason)
	assert.Len(t, byCode.Failures, 2)
	var groups []string
	for _, group := range byReason.Failures {
		groups = append(groups, fmt.Sprint(group.StatusCode, " ", group.Count, " ", group.Reason))
	}
	assert.Len(t, groups, 51, "50 groups, and one for the other reasons")
	assert.Regexp(t, `^123 12 \n123 4 .*409.*The datastore is LOCKED\n`, strings.Join(groups, "\n"))

	var first, second apitypes.TargetPage
	answer := s.Do(t, get, path+"/targets?text=is+locked&limit=3", nil).Expect(200)
	answer.Into(&first)
	assert.Equal(t, "4", answer.Header.Get("X-Total-Count"))
	s.Do(t, get, path+"/targets?text=is+locked&limit=3&cursor="+first.Next, nil).Expect(200).Into(&second)
	require.Len(t, append(first.Targets, second.Targets...), 4)
	assert.Empty(t, second.Next)

	var all apitypes.TargetPage
	s.Do(t, get, path+"/targets?details=true", nil).Expect(200).Into(&all)
	lines, numbers := strings.Split(s.Do(t, get, path+"/results", nil).Expect(200).Body, "\n"), map[int]bool{}
	for _, target := range all.Targets {
		numbers[target.ResultNumber] = true
		assert.Contains(t, lines[target.ResultNumber-1], `"reference":"`+target.Reference+`"`)
	}
	assert.Len(t, numbers, len(targets))
}

func TestTheSummaryNamesPluginsThatWereNeverReached(t *testing.T) {
	t.Parallel()
	s := stack.Start(t, stack.Options{})
	data, model := "http://"+stack.FreeAddress(), "http://"+stack.FreeAddress()
	s.Register(t, object{"dmiDataPlugin": data, "dmiModelPlugin": model, "createdCmHandles": []object{{"cmHandle": "far"}}}).Expect(200)
	var summary apitypes.Summary
	s.Do(t, get, "/ncmpInventory/v1/summary", nil).Expect(200).Into(&summary)
	require.Len(t, summary.ModelPlugins, 1)
	assert.Equal(t, model, summary.ModelPlugins[0].Plugin)
	for _, plugin := range append(summary.Plugins, summary.ModelPlugins...) {
		assert.Equal(t, plugin.Plugin == data || plugin.Plugin == model, plugin.Unproven, plugin.Plugin)
	}
	assert.JSONEq(t, `["radio"]`, s.Do(t, get, "/ncmpInventory/v1/modules?text=RAD", nil).Expect(200).Body)
	assert.JSONEq(t, `[]`, s.Do(t, get, "/ncmpInventory/v1/modules?text=%25", nil).Expect(200).Body)
}
