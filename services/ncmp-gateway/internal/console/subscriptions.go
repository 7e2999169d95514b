package console

import (
	"net/url"
	"slices"
	"strconv"
	"time"

	"example.com/ncmp/pkg/events"
)

const subscriptionsPath = "/ncmp/v1/subscriptions"

type subscriptionBody struct {
	ID                 string `json:"subscriptionId"`
	Form, Topic, State string
	CreatedAt          time.Time
	Counts             struct{ Accepted, Rejected, Pending, Lost int }
	Warnings           []string
	Plugins, Targets   []subscribed
	Predicates         []events.Predicate
}

// subscribed is the state of a plugin, or of a target.
type subscribed struct {
	Target, CmHandleID, Plugin, State, Reason string
	RepliedAt                                 time.Time
	WatchLost                                 *struct{ Reason string }
	Warnings                                  []string
}

// rank is lowest for the worst trouble.
func (s subscribed) rank() int {
	return slices.Index([]bool{s.State == "REJECTED", s.State == "PENDING", s.WatchLost != nil, len(s.Warnings) > 0, true}, true)
}

func subscriptions(v visit) (page, error) {
	var data struct {
		Subscriptions []subscriptionBody
		Next          string
	}
	err := v.get(subscriptionsPath+v.pageQuery(), &data)
	data.Next = v.nextPage(data.Next)
	return page{Template: "subscriptions", Title: "Subscriptions", Data: data, Live: true}, err
}

func subscription(v visit) (page, error) {
	var data struct {
		subscriptionBody
		Next string
	}
	err := v.get(subscriptionsPath+"/"+url.PathEscape(v.QueryParam("id")), &data.subscriptionBody)
	slices.SortStableFunc(data.Targets, func(a, b subscribed) int { return a.rank() - b.rank() })
	data.Targets, data.Next = pageOf(v, data.Targets, 100)
	data.Predicates = data.Predicates[:min(len(data.Predicates), 100)]
	return page{Template: "subscription", Title: data.ID, Data: data, Live: data.Counts.Pending+data.Counts.Lost > 0}, err
}

// pageOf pages a list that the API gives whole.
func pageOf[T any](v visit, all []T, size int) (items []T, next string) {
	start, _ := strconv.Atoi(v.QueryParam("cursor")) // the first page will do for a bad one
	start = min(max(start, 0), len(all))
	if end := start + size; end < len(all) {
		return all[start:end], v.nextPage(strconv.Itoa(end))
	}
	return all[start:], ""
}
