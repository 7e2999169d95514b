package netconf

import (
	"fmt"
	"strings"
	"testing"

	"github.com/stretchr/testify/assert"
	"github.com/stretchr/testify/require"

	"example.com/ncmp/test/stack"
)

func TestRollouts(t *testing.T) {
	r := startRigWith(t, stack.Options{ConfigManagers: true})
	r.addDevice(t, "second")
	targets := []string{"router", "second"}
	wholeDevices := func() (all []string) {
		for _, id := range targets {
			all = append(all, r.Do(t, get, stack.DataPath(id, "/"), nil).Expect(200).Body)
		}
		return all
	}
	port := func(name string, enabled bool) string {
		return fmt.Sprintf(`{"interface":[{"name":%q,"type":"iana-if-type:ethernetCsmacd","enabled":%t}]}`, name, enabled)
	}
	first := wholeDevices()

	t.Run("a change that devices accept and a check rejects stops at the first, and is undone", func(t *testing.T) {
		rollout := r.AwaitRollout(t, r.Do(t, post, stack.Rollouts, object{
			"targetIds": targets, "onFailure": "rollback", "checks": []object{{"mustNotMatch": "/interfaces/interface[@enabled='false']"}},
			"operations": []object{{"operation": "patch", "resourceIdentifier": interfaces + "/interface=ge-0%2F0%2F1", "data": `{"interface":[{"enabled":false,"description":"spare"}]}`}},
		}).Rollout())
		assert.Equal(t, "undone: 1 pending, 1 restored", rollout.String())
		assert.Contains(t, r.Reasons(t, rollout, "restored")[0], "router a check failed: /interfaces/interface[@name='ge-0/0/1'] matches")
		assert.Equal(t, first, wholeDevices())
	})

	t.Run("several edits are one confirmed commit, and so is their undo", func(t *testing.T) {
		rollout := r.AwaitRollout(t, r.Do(t, post, stack.Rollouts, object{"targetIds": targets, "confirmed": 30, "operations": []object{
			{"operation": "create", "resourceIdentifier": interfaces, "data": port("ge-0/0/2", true)},
			{"operation": "delete", "resourceIdentifier": interfaces + "/interface=ge-0%2F0%2F1"},
			{"operation": "update", "resourceIdentifier": system + "/location", "data": `{"location":"Cork"}`},
		}}).Rollout())
		require.Equal(t, "completed: 2 changed", rollout.String(), r.Reasons(t, rollout, "failed"))
		assert.Contains(t, r.read(t, interfaces), "ge-0/0/2")
		assert.Equal(t, "undone: 2 restored", r.Command(t, rollout, "undo").String())
		assert.Equal(t, first, wholeDevices())
		assert.Equal(t, 2, strings.Count(r.Do(t, get, "/ncmp/v1/requests?cmHandle=second", nil).Body, `"comment":"rollout `+rollout.RolloutID))
	})
}
