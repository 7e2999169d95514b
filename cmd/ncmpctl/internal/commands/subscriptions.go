package commands

import (
	"encoding/json"
	"net/http"
	"net/url"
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
		column("pending", "counts.pending"), column("form", "form"), column("topic", "topic"))
}

func (s Session) printSubscription(subscription json.RawMessage) error {
	if err := s.Object(subscription, subscriptionColumns()...); err != nil {
		return err
	}
	if err := s.Section(elements(subscription, "plugins"), columns("plugin", "state", "repliedAt", "reason")...); err != nil {
		return err
	}
	return s.Section(elements(subscription, `targets.#(state!="ACCEPTED")#`), columns("target", "state", "reason")...)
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

type createSubscription struct {
	SubscriptionID
	Named
	Path      []string      `sep:"none" help:"A path to watch. The default is the whole device."`
	Datastore string        `enum:"operational,running" default:"operational" help:"The passthrough datastore: ${enum}."`
	Topic     string        `help:"A topic that gets just this subscription's changes."`
	File      string        `short:"f" placeholder:"FILE" help:"The request in JSON or YAML, in place of devices and paths."`
	Wait      time.Duration `default:"35s" help:"How long to wait for the plugins."`
	DryRun    bool          `help:"Show what each plugin would be asked, and ask none."`
}

func (c createSubscription) body(s Session) (object, error) {
	targets, err := c.references(s.ctx)
	if err != nil {
		return nil, err
	}
	if (c.File == "") == (len(targets) == 0) || c.File != "" && c.Path != nil {
		return nil, exit.Refusal("give devices and --path, or else --file")
	}
	if c.Path == nil {
		c.Path = []string{"/"}
	}
	body := object{"predicates": []object{{"targetFilter": targets, "scopeFilter": object{"datastore": "ncmp-datastore:passthrough-" + c.Datastore, "xpathFilter": c.Path}}}}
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
	for until, turn := time.Now().Add(c.Wait), 1; ; turn++ {
		subscription, err := s.get(c.path())
		if err != nil {
			return err
		}
		state := gjson.GetBytes(subscription, "state").String()
		if state == "PENDING" && time.Now().Before(until) && backoff.Outage().Wait(s.ctx, turn) {
			continue
		}
		if err := s.printSubscription(subscription); err != nil || state == "ACCEPTED" {
			return err
		}
		return exit.PartialFailure("not every target is accepted; NCMP keeps asking for those that are pending")
	}
}

type deleteSubscription struct{ SubscriptionID }

func (c deleteSubscription) Run(s Session) error {
	var subscription json.RawMessage
	if err := s.gateway.Do(s.ctx, api.Call{Method: http.MethodDelete, Path: c.path()}, &subscription); err != nil {
		return err
	}
	return s.Object(subscription, columns("subscriptionId", "state")...)
}
