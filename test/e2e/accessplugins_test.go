package e2e

import (
	"strings"
	"testing"

	"github.com/stretchr/testify/assert"

	"example.com/ncmp/test/stack"
)

func (l *locked) testPlugins(t *testing.T) {
	const registry, move = "/ncmpInventory/v1/ch", "/ncmpInventory/v1/plugins/move"
	own, stubs := l.plugin.URL, "https://"+l.Stub.HTTP
	created := func(id string) []object {
		return []object{{"cmHandle": id, "moduleSetTag": "stub", "cmHandleProperties": object{"password": privateValue}}}
	}
	l.as(t, "acme", post, registry, object{"dmiPlugin": own, "createdCmHandles": created("acme-1")}).Expect(200)
	l.as(t, "stub", post, registry, object{"dmiPlugin": stubs, "createdCmHandles": created("stub-1")}).Expect(200)
	l.awaitReady(t, "acme-1", "stub-1")

	t.Run("register only their own URLs", func(t *testing.T) {
		for _, urls := range []object{{}, {"dmiPlugin": stubs}, {"dmiPlugin": own, "dmiModelPlugin": stubs}, {"dmiPlugin": own, "dmiDatajobsWritePlugin": stubs}} {
			urls["createdCmHandles"] = created("acme-2")
			assertRefused(t, l.as(t, "acme", post, registry, urls), 403, "not the client's own")
		}
	})
	t.Run("change only their own handles", func(t *testing.T) {
		before := l.as(t, "admin", get, registry+"?distinguishedName=stub-1&outputDmiProperties=true", nil).Body
		answer := l.as(t, "acme", post, registry, object{
			"dmiPlugin": own, "removedCmHandles": []string{"stub-1"}, "createdCmHandles": created("stub-1"),
			"updatedCmHandles":  []object{{"cmHandle": "stub-1", "alternateId": "/taken"}, {"cmHandle": "acme-1", "alternateId": "/mine"}},
			"upgradedCmHandles": object{"cmHandles": []string{"stub-1"}, "moduleSetTag": "other"},
		}).Expect(500)
		assert.Equal(t, 3, strings.Count(answer.Body, "belongs to another plugin"), answer.Body)
		assert.NotContains(t, answer.Body, "acme-1")
		l.as(t, "acme", put, registry+"/stub-1/alternate-id", object{"alternateId": "/taken"}).Expect(403)
		l.as(t, "acme", put, registry+"/acme-1/alternate-id", object{"alternateId": ""}).Expect(200)
		l.as(t, "acme", post, move, object{"from": stubs, "to": own}).Expect(403)
		l.as(t, "acme", post, move, object{"from": own, "to": stubs}).Expect(403)
		l.as(t, "acme", post, move, object{"from": own, "to": own + "/", "cmHandles": []string{"stub-1"}}).Expect(403)
		assert.JSONEq(t, `{"moved":1}`, l.as(t, "acme", post, move, object{"from": own, "to": own + "/"}).Expect(200).Body)
		theirs := `{"cmHandleQueryParameters":[{"conditionName":"cmHandleWithDmiPlugin","conditionParameters":[{"dmiPluginName":"` + stubs + `"}]}]}`
		assert.JSONEq(t, `{"cmHandlesByModuleSetTag":[]}`, l.as(t, "acme", post, registry+"/module/refresh", theirs).Expect(200).Body)
		assert.Equal(t, before, l.as(t, "admin", get, registry+"?distinguishedName=stub-1&outputDmiProperties=true", nil).Body)
	})
	t.Run("know only their own private properties", func(t *testing.T) {
		guess := `{"cmHandleQueryParameters":[{"conditionName":"hasAllAdditionalProperties","conditionParameters":[{"password":"` + privateValue + `"}]}]}`
		for _, search := range []string{registry + "/searchCmHandles", "/ncmpInventory/v2/ch/searches"} {
			for client, count := range map[string]int{"acme": 1, "admin": 2} {
				assert.Equal(t, count, strings.Count(l.as(t, client, post, search+"?outputDmiProperties=true", "{}").Expect(200).Body, privateValue))
			}
			l.as(t, "write", post, search+"?outputDmiProperties=true", "{}").Expect(403)
			assert.NotContains(t, l.as(t, "write", post, search, "{}").Expect(200).Body, privateValue)
		}
		assert.JSONEq(t, `["acme-1"]`, l.as(t, "acme", post, registry+"/searches", guess).Body)
		assert.JSONEq(t, `["acme-1","stub-1"]`, l.as(t, "admin", post, registry+"/searches", guess).Body)
		l.as(t, "write", post, registry+"/searches", guess).Expect(403)
		const byName = registry + "?outputDmiProperties=true&distinguishedName="
		assert.Contains(t, l.as(t, "acme", get, byName+"acme-1", nil).Body, privateValue)
		assert.NotContains(t, l.as(t, "acme", get, byName+"stub-1", nil).Expect(200).Body, privateValue)
		l.as(t, "read", get, byName+"acme-1", nil).Expect(403)
	})
	t.Run("must be on the allow-list, for an admin too", func(t *testing.T) {
		unlisted := stack.NewPlugin(t, stack.Replying(200, "{}"))
		assertRefused(t, l.as(t, "admin", post, registry, object{"dmiDataPlugin": unlisted.URL, "createdCmHandles": created("x")}), 400, "NCMP_PLUGIN_ALLOWED_URLS")
		assertRefused(t, l.as(t, "admin", post, move, object{"from": stubs, "to": unlisted.URL}), 400, "NCMP_PLUGIN_ALLOWED_URLS")
	})
	t.Run("get NCMP's login, and not the caller's", func(t *testing.T) {
		l.as(t, "read", get, stack.DataPath("acme-1", "a"), nil).Expect(200)
		assert.Equal(t, basic("ncmp", pluginPassword), l.plugin.AwaitCalls(t, 1)[0].Header.Get("Authorization"))
	})
}
