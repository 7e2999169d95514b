package commands

import (
	"context"
	"encoding/json"
	"fmt"
	"net/http"
	"net/url"
	"strings"
	"time"

	"github.com/tidwall/gjson"

	"example.com/ncmp/cmd/ncmpctl/internal/api"
	"example.com/ncmp/cmd/ncmpctl/internal/exit"
	"example.com/ncmp/cmd/ncmpctl/internal/output"
	"example.com/ncmp/pkg/backoff"
)

const subscriptionsPath = "/ncmp/v1/subscriptions"

// Subscriptions is `ncmpctl subscriptions`.
type Subscriptions struct {
	Flags
	List   listSubscriptions  `cmd:"" help:"List subscriptions." example:"subscriptions list"`
	Show   showSubscription   `cmd:"" help:"Show a subscription, with the state of each plugin and target." example:"subscriptions show cells"`
	Create createSubscription `cmd:"" help:"Subscribe to changes." example:"subscriptions create cells device-1 device-2 --path /radio:node/cell --topic cps-broadcast"`
	Retry  retrySubscription  `cmd:"" help:"Ask again for the targets that are rejected or pending." example:"subscriptions retry cells device-2"`
	Delete deleteSubscription `cmd:"" help:"End a subscription." example:"subscriptions delete cells"`
}

// SubscriptionID is the argument of a command on one subscription.
type SubscriptionID struct {
	ID string `arg:"" help:"The subscription's id."`
}

func (id SubscriptionID) path() string {
	return subscriptionsPath + "/" + url.PathEscape(id.ID)
}

func subscriptionColumns() []output.Column {
	return append(columns("subscriptionId", "state"), column("accepted", "counts.accepted"), column("rejected", "counts.rejected"),
		column("pending", "counts.pending"), column("form", "form"), column("topic", "topic"), column("lost", "counts.lost"))
}

func (s Session) printSubscription(subscription json.RawMessage) error {
	if err := s.Object(subscription, subscriptionColumns()...); err != nil {
		return err
	}
	if err := s.Section(elements(subscription, "plugins"), columns("plugin", "state", "repliedAt", "reason")...); err != nil {
		return err
	}
	if err := s.Section(elements(subscription, `targets.#(state!="ACCEPTED")#`), columns("target", "state", "reason")...); err != nil {
		return err
	}
	warn(subscription)
	return s.Section(elements(subscription, `targets.#(watchLost)#`), column("target", "target"), column("lostSince", "watchLost.since"), column("reason", "watchLost.reason"))
}

// warn names the paths that will not match, each with one of the targets that it concerns.
func warn(subscription json.RawMessage) {
	targets := map[string][]string{}
	for _, target := range gjson.GetBytes(subscription, "targets.#(warnings)#").Array() {
		for _, warning := range target.Get("warnings").Array() {
			targets[warning.Str] = append(targets[warning.Str], target.Get("target").Str)
		}
	}
	for _, warning := range gjson.GetBytes(subscription, "warnings").Array() {
		switch on := targets[warning.Str]; len(on) {
		case 0:
			output.Note("warning: %s", warning.Str)
		case 1:
			output.Note("warning: on %s, %s", on[0], warning.Str)
		default:
			output.Note("warning: on %s and %d more, %s", on[0], len(on)-1, warning.Str)
		}
	}
}

// awaitVerdicts returns a subscription once its plugins have spoken of every target, or the time is up.
func (s Session) awaitVerdicts(id SubscriptionID, wait time.Duration) (json.RawMessage, error) {
	for until, turn := time.Now().Add(wait), 1; ; turn++ {
		subscription, err := s.get(id.path())
		counts := gjson.GetBytes(subscription, "counts")
		if err != nil || counts.Get("pending").Int() == counts.Get("unreachable").Int() || time.Now().After(until) || !backoff.Outage().Wait(s.ctx, turn) {
			return subscription, err
		}
	}
}

// conclude prints a subscription once it has its verdicts, and fails unless all are acceptances.
func (s Session) conclude(id SubscriptionID, wait time.Duration) error {
	subscription, err := s.awaitVerdicts(id, wait)
	if err == nil {
		err = s.printSubscription(subscription)
	}
	var trouble []string
	if rejected := gjson.GetBytes(subscription, "counts.rejected").Int(); rejected > 0 {
		trouble = append(trouble, fmt.Sprintf("%d rejected, for which `ncmpctl subscriptions retry` asks again", rejected))
	}
	if pending := gjson.GetBytes(subscription, "counts.pending").Int(); pending > 0 {
		trouble = append(trouble, fmt.Sprintf("%d pending, for which NCMP keeps asking", pending))
	}
	if err != nil || trouble == nil {
		return err
	}
	return exit.PartialFailure("not every target is accepted: %s", strings.Join(trouble, "; "))
}

type listSubscriptions struct{}

func (listSubscriptions) Run(s Session) error {
	subscriptions, err := s.gateway.List(s.ctx, subscriptionsPath, "subscriptions", url.Values{}, 0)
	if err != nil {
		return err
	}
	return s.List(subscriptions, subscriptionColumns()...)
}

type showSubscription struct{ SubscriptionID }

func (c showSubscription) Run(s Session) error {
	subscription, err := s.get(c.path())
	if err != nil {
		return err
	}
	return s.printSubscription(subscription)
}

// Watched is the part of each device whose changes are wanted.
type Watched struct {
	Path      []string `sep:"none" help:"A path to watch. The default is the whole device."`
	Datastore string   `enum:"operational,running" default:"operational" help:"The passthrough datastore: ${enum}."`
}

// predicate is nil if the user has selected no device.
func (w Watched) predicate(ctx context.Context, devices Selection) (object, error) {
	if w.Path == nil {
		w.Path = []string{"/"}
	}
	predicate := object{"scopeFilter": object{"datastore": "ncmp-datastore:passthrough-" + w.Datastore, "xpathFilter": w.Path}}
	if selected, err := devices.addTo(ctx, predicate); !selected {
		return nil, err
	}
	if ids, named := predicate["targetIds"]; named {
		predicate["targetFilter"] = ids
		delete(predicate, "targetIds")
	}
	return predicate, nil
}

type createSubscription struct {
	SubscriptionID
	Selection
	Watched
	Topic   string        `help:"A topic that gets just this subscription's changes."`
	TwoStep bool          `help:"Publish an acknowledgement on the outcome topic before the result."`
	File    string        `short:"f" placeholder:"FILE" help:"The request in JSON or YAML, in place of devices and paths."`
	Wait    time.Duration `default:"35s" help:"How long to wait for the plugins."`
	DryRun  bool          `help:"Show what each plugin would be asked, and ask none."`
}

func (c createSubscription) body(s Session) (object, error) {
	predicate, err := c.predicate(s.ctx, c.Selection)
	if err != nil {
		return nil, err
	}
	if (c.File == "") == (predicate == nil) || c.File != "" && c.Path != nil {
		return nil, exit.Refusal("give devices, filters or --all, and --path; or else --file")
	}
	body := object{"predicates": []object{predicate}}
	if c.File != "" {
		written, err := s.readBody(c.File)
		if err != nil {
			return nil, err
		}
		var members map[string]json.RawMessage
		if json.Unmarshal(written, &members) != nil {
			return nil, exit.Refusal("%s must be an object with predicates or dataNodeSelector", c.File)
		}
		body = widen(members)
	}
	if body["subscriptionId"] = c.ID; c.Topic != "" {
		body["topic"] = c.Topic
	}
	if c.TwoStep {
		body["responseMode"] = "two-step"
	}
	return body, nil
}

func (c createSubscription) Run(s Session) error {
	body, err := c.body(s)
	if err != nil {
		return err
	}
	if c.DryRun {
		return s.dryRun("subscription", nil, body, "inventory", "subscriptions")
	}
	if err := s.gateway.Do(s.ctx, api.Post(subscriptionsPath, body)); err != nil {
		return err
	}
	return s.conclude(c.SubscriptionID, c.Wait)
}

type retrySubscription struct {
	SubscriptionID
	Target []string      `arg:"" optional:"" sep:"none" help:"Targets as the subscription names them. The default is all."`
	Wait   time.Duration `default:"35s" help:"How long to wait for the plugins."`
}

func (c retrySubscription) Run(s Session) error {
	if err := s.gateway.Do(s.ctx, api.Post(c.path()+"/retry", object{"targets": c.Target})); err != nil {
		return err
	}
	return s.conclude(c.SubscriptionID, c.Wait)
}

type deleteSubscription struct{ SubscriptionID }

func (c deleteSubscription) Run(s Session) error {
	var subscription json.RawMessage
	if err := s.gateway.Do(s.ctx, api.Call{Method: http.MethodDelete, Path: c.path()}, &subscription); err != nil {
		return err
	}
	return s.Object(subscription, columns("subscriptionId", "state")...)
}
