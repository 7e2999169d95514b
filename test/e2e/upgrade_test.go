package e2e

import (
	"encoding/json"
	"fmt"
	"net/http"
	"strings"
	"sync/atomic"
	"testing"
	"time"

	"github.com/stretchr/testify/assert"
	"github.com/stretchr/testify/require"

	"example.com/ncmp/test/stack"
)

// A changingPlugin's devices all have one module, or fail while they have none.
type changingPlugin struct {
	*stack.Plugin
	module atomic.Pointer[[2]string]
}

func newChangingPlugin(t *testing.T, name, yang string) *changingPlugin {
	p := &changingPlugin{}
	p.serve(name, yang)
	p.Plugin = stack.NewPlugin(t, func(w http.ResponseWriter, r *http.Request, _ stack.Call) {
		module := p.module.Load()
		described := []object{{"moduleName": module[0], "revision": "2026-01-01", "yangSource": module[1]}}
		switch {
		case strings.Contains(r.URL.Path, "/data/"):
		case module[0] == "":
			w.WriteHeader(http.StatusServiceUnavailable)
		case strings.HasSuffix(r.URL.Path, "/modules"):
			_ = json.NewEncoder(w).Encode(object{"schemas": described})
		default:
			_ = json.NewEncoder(w).Encode(described)
		}
	})
	return p
}

func (p *changingPlugin) serve(name, yang string) {
	p.module.Store(&[2]string{name, yang})
}

func upgradeOf(tag string, ids ...string) object {
	return object{"upgradedCmHandles": object{"cmHandles": ids, "moduleSetTag": tag}}
}

func TestUpgradeAndRefresh(t *testing.T) {
	s := start(t, "NCMP_SYNC_MAX_BACKOFF=1s")
	awaitShown := func(t *testing.T, path, text string) {
		t.Helper()
		stack.Await(t, path+" to show "+text, func() bool { return strings.Contains(timeless(t, s, "/ncmp/v1/ch/"+path), text) })
	}
	having := func(t *testing.T, module string) []string {
		return s.Find(t, stack.Condition("hasAllModules", "moduleName", module))
	}

	t.Run("the new tag shows only after its sync, spaces and all", func(t *testing.T) {
		plugin := newChangingPlugin(t, "old", "")
		s.Create(t, plugin.URL, "v7", "u1", "u2", "u3")
		s.AwaitState(t, "READY", "u1")
		s.Do(t, put, "/ncmp/v1/ch/u1/data-sync?dataSyncEnabled=true", nil).Expect(200)

		plugin.serve("", "")
		s.Register(t, upgradeOf("v8 final", "u1")).Expect(200)
		awaitShown(t, "u1/state", `"reason":"MODULE_UPGRADE_FAILED","details":"Upgrade to ModuleSetTag: v8 final  Attempt #`)
		assert.Contains(t, timeless(t, s, "/ncmp/v2/ch/u1"), `"moduleSetTag":"v7"`)
		var report struct {
			FailedUpgradeCmHandles []struct{ CmHandle, ErrorCode string }
		}
		s.Register(t, upgradeOf("v7", "u1", "u2", "ghost", "a.b")).Expect(500).Into(&report)
		assert.Equal(t, "[{u1 101} {ghost 100} {a.b 110}]", fmt.Sprint(report.FailedUpgradeCmHandles))

		plugin.serve("new", "")
		awaitShown(t, "u1", `"moduleSetTag":"v8 final"`)
		assert.Contains(t, timeless(t, s, "/ncmp/v1/ch/u1/state"), `"READY","lastUpdateTime":"T","dataSyncEnabled":false`)
		calls := plugin.Calls()
		assert.Contains(t, calls[len(calls)-2].Body, `"moduleSetTag":"v8 final"`)

		s.Register(t, upgradeOf("v8 final", "u2")).Expect(200)
		assert.Equal(t, []string{"u1", "u2"}, having(t, "new"))
		assert.Equal(t, []string{"u3"}, having(t, "old"))
		assert.Len(t, plugin.Calls(), len(calls), "a known tag needs no call")
	})

	t.Run("an upgrade locks the handle while the plugin thinks", func(t *testing.T) {
		s.CreateReady(t, stack.NewPlugin(t, stack.Hanging).URL, "thinking")
		s.Register(t, upgradeOf("v9", "thinking")).Expect(200)
		assert.Contains(t, timeless(t, s, "/ncmp/v1/ch/thinking/state"), `"LOCKED","lockReason":{"reason":"MODULE_UPGRADE","details":"Upgrade to ModuleSetTag: v9"}`)
	})

	t.Run("a handle without a tag is asked again at each upgrade and registration", func(t *testing.T) {
		plugin := newChangingPlugin(t, "first", "")
		s.CreateReady(t, plugin.URL, "alone")
		for _, module := range []string{"first", "second"} {
			plugin.serve(module, "")
			s.Register(t, upgradeOf("", "alone")).Expect(200)
			awaitShown(t, "alone/modules", module)
			assert.Contains(t, timeless(t, s, "/ncmp/v2/ch/alone"), `"moduleSetTag":""`)
		}
		plugin.serve("third", "")
		s.Register(t, object{"dmiPlugin": plugin.URL, "removedCmHandles": []string{"alone"}, "createdCmHandles": []object{{"cmHandle": "alone"}}}).Expect(200)
		awaitShown(t, "alone/modules", "third")
	})

	t.Run("a tag is forgotten with its last handle", func(t *testing.T) {
		plugin := newChangingPlugin(t, "before", "")
		s.Create(t, plugin.URL, "brief", "b1")
		awaitShown(t, "b1/modules", "before")
		s.Register(t, object{"removedCmHandles": []string{"b1"}}).Expect(200)
		plugin.serve("after", "")
		s.Create(t, plugin.URL, "brief", "b2")
		awaitShown(t, "b2/modules", "after")
	})

	t.Run("a refresh fetches text and list again, for the whole tag, and stops no read", func(t *testing.T) {
		plugin := newChangingPlugin(t, "fresh", "draft")
		s.Register(t, object{"dmiPlugin": plugin.URL, "createdCmHandles": []object{
			{"cmHandle": "r1", "moduleSetTag": "R", "alternateId": "/r=1"}, {"cmHandle": "r2", "moduleSetTag": "R"}, {"cmHandle": "r3"},
		}}).Expect(200)
		s.AwaitState(t, "READY", "r1", "r3")
		refresh := func(condition object) string {
			return s.Do(t, post, "/ncmpInventory/v1/ch/module/refresh", stack.SearchBody(condition)).Expect(200).Body
		}
		plugin.serve("fresh", "corrected")
		assert.JSONEq(t, `{"cmHandlesByModuleSetTag":[{"moduleSetTag":"","cmHandles":["r3"]},{"moduleSetTag":"R","cmHandles":["/r=1","r2"]}]}`,
			refresh(stack.Condition("hasAllModules", "moduleName", "fresh")))
		stack.Await(t, "the refresh", func() bool { return len(s.Find(t, stack.CpsPath("//lock-reason[contains(@reason,'REFRESH')]"))) == 0 })
		assert.Contains(t, timeless(t, s, "/ncmp/v1/ch/r2/modules/definitions"), `"content":"corrected"`)

		plugin.serve("", "")
		refresh(stack.CpsPath("//cm-handles[@id='r1']"))
		awaitShown(t, "r1/state", `"READY","lockReason":{"reason":"MODULE_REFRESH_FAILED"`)
		s.Do(t, get, stack.DataPath("r1", "a"), nil).Expect(200)
		plugin.serve("fresher", "")
		awaitShown(t, "r1/state", `"READY","lastUpdateTime"`)
		assert.Equal(t, []string{"r1", "r2"}, having(t, "fresher"))
		assert.JSONEq(t, `{"cmHandlesByModuleSetTag":[]}`, refresh(stack.CpsPath("//cm-handles[@id='ghost']")))
	})
}

func TestAFailingSyncIsRetriedEverMoreRarely(t *testing.T) {
	s := start(t)
	asked := make(chan time.Time, 100)
	plugin := stack.NewPlugin(t, func(w http.ResponseWriter, _ *http.Request, _ stack.Call) {
		asked <- time.Now()
		w.WriteHeader(http.StatusServiceUnavailable)
	})
	s.Create(t, plugin.URL, "", "failing")
	plugin.AwaitCalls(t, 4)
	// Only least pauses are asserted, which no load on the machine can break.
	last := <-asked
	for _, least := range []time.Duration{370 * time.Millisecond, 740 * time.Millisecond, 1490 * time.Millisecond} {
		next := <-asked
		require.GreaterOrEqual(t, next.Sub(last), least)
		last = next
	}
}
