package chaos

import (
	"bytes"
	"encoding/json"
	"fmt"
	"net/http"
	"time"

	"example.com/ncmp/pkg/backoff"
	"example.com/ncmp/test/chaos/history"
	"example.com/ncmp/test/stack"
)

const (
	rolledPrefix = "rolled-"
	rolledCell   = "radio:node/cell=1"
	// rolloutComment starts the comment of a roll-out's requests. Their devices' data is checked, and not their results.
	rolloutComment = "rollout"
	// harmlessPercent of the devices come before the last wave.
	harmlessPercent = 40
)

// readRolled returns each device's data, in one batch that is no part of the history.
func (c *client) readRolled() (data map[string]string) {
	c.await(func() bool {
		data = map[string]string{}
		var accepted struct{ RequestID string }
		a, _ := c.exchange(c.ctx, call{method: http.MethodPost, path: "/ncmp/v1/data?keep=true&comment=" + rolloutComment, body: stack.Object{"operations": []any{stack.Read("all", "radio:node", c.rolled...)}}})
		a.into(&accepted)
		a, _ = c.exchange(c.ctx, call{method: http.MethodGet, path: stack.RequestPath(accepted.RequestID) + "/results"})
		for line := range bytes.Lines(a.body) {
			var result struct {
				CmHandle, StatusCode string
				Result               any
			}
			if json.Unmarshal(line, &result) == nil && result.StatusCode == "0" {
				data[result.CmHandle] = string(encode(result.Result))
			}
		}
		return len(data) == len(c.rolled)
	})
	return data
}

// rollOut writes a change that harms the devices of its last wave. Faults can fail other devices, but never enough to stop it before that wave.
// Should they stop it within that wave, before its check, it is run again.
func (c *client) rollOut() {
	harmless, values := len(c.rolled)*harmlessPercent/100, stack.Object{}
	for i, handle := range c.rolled {
		values[handle] = stack.Object{"power": map[bool]int{true: 1, false: 99}[i < harmless]}
	}
	body := stack.Object{
		"targetIds": c.rolled, "placeholders": true, "values": values, "onFailure": "rollback", "maxFailures": harmless + 1,
		"waves": []any{1, "10%", fmt.Sprint(harmlessPercent, "%"), "100%"}, "checks": []stack.Object{{"mustNotMatch": "/node/cell[@power-dbm>60]"}},
		"operations": []stack.Object{
			{"operation": "patch", "resourceIdentifier": rolledCell, "data": `{"cell":[{"power-dbm":"{{power}}"}]}`},
			{"operation": "create", "resourceIdentifier": "radio:node", "data": `{"cell":[{"id":3}]}`},
		},
	}
	var r stack.Rollout
	rejected := 0
	for attempts := 0; rejected == 0 && attempts < 3 && c.ctx.Err() == nil; attempts++ {
		made, _ := c.persist(call{route: history.RolloutRoute, method: http.MethodPost, path: stack.Rollouts, body: body, key: c.newName("rollout")})
		made.into(&r)
		// A device that was down during the undo needs another, as a person would ask for.
		for r = c.awaitRollout(r); r.State == "undone" && r.Counts["undoFailed"] > 0 && c.ctx.Err() == nil; r = c.awaitRollout(r) {
			c.persist(call{route: history.RolloutRoute, method: http.MethodPost, path: r.Path("undo")})
		}
		c.await(func() bool {
			devices, _ := c.exchange(c.ctx, call{method: http.MethodGet, path: r.Path("devices")})
			rejected = bytes.Count(devices.body, []byte("a check failed"))
			return devices.status == http.StatusOK
		})
		c.t.Logf("%s  the roll-out is %s; %d devices failed its check", time.Now().Format(time.TimeOnly), r, rejected)
		c.record(func(h *history.History) { h.Rollout.State, h.Rollout.Rejected = r.State, rejected })
	}
}

// awaitRollout waits for as long as it makes progress.
func (c *client) awaitRollout(r stack.Rollout) (now stack.Rollout) {
	for last := ""; c.await(func() bool {
		a, _ := c.persist(call{route: history.RolloutRoute, method: http.MethodGet, path: r.Path()})
		return a.into(&now) && (now.AtRest() || now.String() != last)
	}) && !now.AtRest(); last = now.String() {
		backoff.Sleep(c.ctx, time.Second)
	}
	return now
}
