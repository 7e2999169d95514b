package console

import (
	"errors"
	"net/http"
	"net/url"
	"slices"

	"example.com/ncmp/internal/apitypes"
)

const subscriptionsPath = "/ncmp/v1/subscriptions"

func subscriptions(v visit) (page, error) {
	data := struct {
		apitypes.SubscriptionPage
		User   user
		Device string
		Pager  pager
	}{User: v.user, Device: v.field("cmHandle")}
	err := v.get(subscriptionsPath+v.pageQuery("cmHandle"), &data.SubscriptionPage)
	data.Pager = v.pager(len(data.Subscriptions), unknown, data.Next)
	return page{Template: "subscriptions", Title: "Subscriptions", Data: data, Live: true}, err
}

func subscription(v visit) (page, error) {
	data := struct {
		apitypes.Subscription
		// Paths are by target.
		Paths map[string][]string
		Find  string
		Pager pager
	}{Find: v.field("find"), Paths: map[string][]string{}}
	err := v.get(subscriptionsPath+"/"+url.PathEscape(v.field("id")), &data.Subscription)
	if refused, _ := errors.AsType[*failure](err); statusOf(err) == http.StatusNotFound {
		refused.Details = "It has been deleted, or was never made."
	}
	find, targets := v.filter(), data.Targets
	targets = slices.DeleteFunc(targets, func(t apitypes.SubscriptionTarget) bool {
		return !find.finds(t.Target, t.CmHandleID, t.Plugin, string(t.State), t.Reason, t.WatchLost.Reason)
	})
	slices.SortStableFunc(targets, func(a, b apitypes.SubscriptionTarget) int { return rank(a) - rank(b) })
	data.Targets, data.Pager = pageOf(v, targets, pageSize)
	for _, t := range data.Targets {
		data.Paths[t.Target] = nil
	}
	for _, p := range data.Predicates {
		for _, target := range p.TargetFilter {
			if paths, shown := data.Paths[target]; shown {
				data.Paths[target] = append(paths, p.ScopeFilter.XpathFilter...)
			}
		}
	}
	data.Predicates = slices.DeleteFunc(data.Predicates, func(p apitypes.SubscriptionPredicate) bool { return len(p.TargetFilter) > 0 })
	// Each update gets all targets from the coordinator, so a large one that has settled is left at rest.
	live := data.Counts.Pending+data.Counts.Lost > 0 || data.Counts.Accepted+data.Counts.Rejected <= 1000
	return page{Template: "subscription", Title: data.SubscriptionID, Data: data, Live: live}, v.owned(err)
}

// rank is lowest for the worst trouble.
func rank(t apitypes.SubscriptionTarget) int {
	return slices.Index([]bool{t.State == "REJECTED", t.State == "PENDING", t.WatchLost.Reason != "", len(t.Warnings) > 0, true}, true)
}

// subscriptionChanges passes the API's stream on, since a browser's EventSource cannot send a token.
func subscriptionChanges(v visit) (page, error) {
	request, err := v.withHeader("Last-Event-ID", v.Request().Header.Get("Last-Event-ID")).
		newRequest(v.ctx, http.MethodGet, subscriptionsPath+"/"+url.PathEscape(v.field("id"))+"/changes", nil)
	if err == nil {
		v.api.ServeHTTP(v.Response(), request)
	}
	return page{}, err
}
