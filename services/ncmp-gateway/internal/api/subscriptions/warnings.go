package subscriptions

import (
	"cmp"
	"context"
	"fmt"
	"slices"
	"time"

	ncmpv1 "example.com/ncmp/proto/ncmp/v1"
	"example.com/ncmp/services/ncmp-gateway/internal/inventory"
	"example.com/ncmp/services/ncmp-gateway/internal/pathcheck"
)

const (
	// checkTimeout bounds what an answer waits for YANG modules. A later one finds more of them loaded.
	checkTimeout = 3 * time.Second
	maxWarnings  = 10
)

// checked is the body of a whole subscription, with a warning for each path that will not match on a target.
// They are worked out now, since a handle may get its modules, or others, at any time.
func (a API) checked(ctx context.Context, s *ncmpv1.Subscription) subscriptionBody {
	body := subscriptionBodyOf(s)
	if s.GetDeleting() {
		return body
	}
	ctx, cancel := context.WithTimeout(ctx, checkTimeout)
	defer cancel()
	ids, paths := make([]string, len(body.Targets)), map[string][][]string{}
	for i, t := range s.GetTargets() {
		if ids[i] = t.GetHandleId(); t.GetPath() != "" {
			paths[t.GetName()] = [][]string{{t.GetPath()}}
		}
	}
	for _, f := range s.GetFilters() {
		for _, name := range f.GetTargets() {
			paths[name] = append(paths[name], f.GetPaths())
		}
	}
	handles, _ := a.Inventory.Resolve(ctx, ids) // without them, the syntax is still checked
	for i, t := range s.GetTargets() {
		if t.GetState() == ncmpv1.SubscriptionState_SUBSCRIPTION_STATE_REJECTED {
			continue
		}
		h := cmp.Or(handles[t.GetHandleId()], &inventory.Handle{})
		classes := pathcheck.Classes(h.AlternateID)
		for _, path := range slices.Concat(paths[t.GetName()]...) {
			if warning := a.Paths.Check(ctx, h.ModuleSet, classes, path).Warning; warning != "" {
				warning = fmt.Sprintf("%.200s: %s", path, warning)
				body.Targets[i].Warnings, body.Warnings = addWarning(body.Targets[i].Warnings, warning), addWarning(body.Warnings, warning)
			}
		}
		if len(body.Targets[i].Warnings) > 0 {
			body.Counts.Flagged++
		}
	}
	return body
}

func addWarning(warnings []string, warning string) []string {
	if len(warnings) == maxWarnings || slices.Contains(warnings, warning) {
		return warnings
	}
	return append(warnings, warning)
}
