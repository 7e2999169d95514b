package previews

import (
	"slices"
	"time"

	"example.com/ncmp/pkg/preview"
	"example.com/ncmp/services/subscription-coordinator/internal/request"
	"example.com/ncmp/services/subscription-coordinator/internal/subscription"
)

// masked returns a change as a record may show it.
func masked(change *subscription.Change) *subscription.Change {
	shown := *change
	shown.Handles = slices.Clone(change.Handles)
	for i, h := range shown.Handles {
		shown.Handles[i].Private = preview.Masked(h.Private)
	}
	return &shown
}

func requestRecord(r request.Request) any {
	return struct {
		ID   string `json:"subscriptionId"`
		Mode string `json:"responseMode,omitempty"`
		request.Wish
	}{r.ID, r.Mode, r.Wish}
}

func targetRecord(t subscription.Target) any {
	return struct {
		Name   string `json:"target"`
		Handle string `json:"cmHandle,omitempty"`
		Plugin string `json:"plugin,omitempty"`
		Reason string `json:"reason,omitempty"`
	}{t.Name, t.Handle, t.Plugin, t.Reason}
}

func unitRecord(u subscription.UnitEffect) any {
	return struct {
		Plugin      string `json:"plugin"`
		Handle      string `json:"cmHandle"`
		Datastore   string `json:"datastore,omitempty"`
		Path        string `json:"path"`
		Subscribers int    `json:"subscribers"`
		Held        bool   `json:"held"`
		Asked       bool   `json:"asked"`
	}{u.Unit.Plugin, u.Unit.Handle, u.Unit.Datastore, u.Unit.Path, u.After.Subscribers, u.Before.Held == subscription.Yes, u.After.Change != u.Before.Change}
}

func changeRecord(c *subscription.Change) any {
	return map[string]any{"plugin": c.Plugin, "delete": c.Delete, "attempt": c.Attempt, "handles": len(c.Handles)}
}

// A pluginEvent is a record to a plugin, which is never sent, or from one.
type pluginEvent struct {
	preview.Event
	Plugin string `json:"plugin"`
	Sent   *bool  `json:"sent,omitempty"`
	Answer string `json:"answer"`
}

func failureRecord(plugin string, at time.Duration, m mock) any {
	details := "the plugin does not reply"
	if verdict := m.verdict(); !m.Silent {
		details = "the plugin answers " + string(verdict.Code) + " " + verdict.Message
	}
	return map[string]any{"at": preview.Delay(at), "plugin": plugin, "details": details}
}
