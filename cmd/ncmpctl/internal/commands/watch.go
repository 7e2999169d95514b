package commands

import (
	"cmp"
	"context"
	"crypto/rand"
	"encoding/json"
	"errors"
	"net/http"
	"strings"
	"sync"
	"time"

	"github.com/tidwall/gjson"

	"example.com/ncmp/cmd/ncmpctl/internal/api"
	"example.com/ncmp/cmd/ncmpctl/internal/exit"
	"example.com/ncmp/cmd/ncmpctl/internal/output"
)

const (
	verdictsWait   = 35 * time.Second
	cleanUpTimeout = 5 * time.Second
	maxTargetNotes = 10
)

var errEnough = errors.New("enough changes have come")

// Watch is `ncmpctl watch`.
type Watch struct {
	Flags
	Selection
	Watched
	Subscription string        `placeholder:"ID" help:"Show the changes of this subscription, in place of devices and paths, and leave it as it is."`
	Count        int           `help:"End after this many changes."`
	IdleTimeout  time.Duration `default:"30s" help:"How long after the command was killed or cut off NCMP deletes its subscription."`
}

// Run takes an interrupt for the ordinary end.
func (c Watch) Run(s Session) (err error) {
	predicate, err := c.predicate(s.ctx, c.Selection)
	if err != nil {
		return err
	}
	if (predicate == nil) == (c.Subscription == "") || c.Subscription != "" && c.Path != nil {
		return exit.Refusal("give devices, filters or --all, and --path; or else --subscription")
	}
	id := SubscriptionID{cmp.Or(c.Subscription, "ncmpctl-watch-"+strings.ToLower(rand.Text()[:12]))}
	if predicate != nil {
		if c.IdleTimeout <= 0 {
			return exit.Refusal("--idle-timeout must be above 0")
		}
		// Also after a create that failed, since it may have been made.
		defer func() {
			ctx, cancel := context.WithTimeout(context.WithoutCancel(s.ctx), cleanUpTimeout)
			defer cancel()
			_ = s.gateway.Do(ctx, api.Call{Method: http.MethodDelete, Path: id.path()}) // the idle timeout makes up for a failure
		}()
		err = s.gateway.Do(s.ctx, api.Post(subscriptionsPath, object{"subscriptionId": id.ID, "predicates": []object{predicate}, "idleTimeout": c.IdleTimeout.String()}))
	}
	if err == nil {
		err = c.follow(s, id)
	}
	if errors.Is(err, errEnough) || s.ctx.Err() != nil {
		return nil
	}
	return err
}

// follow reads the stream while the plugins are still asked, so that a slow one holds back no change.
func (c Watch) follow(s Session, id SubscriptionID) error {
	ctx, stop := context.WithCancelCause(s.ctx)
	var announcing sync.WaitGroup
	defer announcing.Wait()
	defer stop(nil)
	table := s.NewLog(columns("time", "cmHandleId", "type", "operation", "path", "value", "user", "reason")...)
	table.Brief = briefly
	connections, changes := 0, 0
	err := s.gateway.Follow(ctx, id.path()+"/changes", api.Follower{
		Connected: func(failure error) {
			if failure != nil {
				output.Note("%v; reconnecting", failure)
			} else if connections++; connections > 1 {
				output.Note("reconnected")
			} else {
				announcing.Go(func() {
					if err := announce(Session{ctx, s.gateway, s.Format}, id); err != nil {
						stop(err)
					}
				})
			}
		},
		Event: func(event json.RawMessage) error {
			kind := gjson.GetBytes(event, "type").Str
			if kind == "end" {
				return errors.New(gjson.GetBytes(event, "reason").Str)
			}
			if err := table.Print(event); err != nil || kind != "change" {
				return err
			}
			if changes++; changes == c.Count {
				return errEnough
			}
			return nil
		},
	})
	if errors.Is(err, context.Canceled) {
		return context.Cause(ctx)
	}
	return err
}

// announce says which devices are watched. It fails if none ever will be.
func announce(s Session, id SubscriptionID) error {
	subscription, err := s.awaitVerdicts(id, verdictsWait)
	if err != nil {
		return nil //nolint:nilerr // the stream tells of an outage, and outlasts it
	}
	troubled := gjson.GetBytes(subscription, `targets.#(state!="ACCEPTED")#`).Array()
	for _, target := range troubled[:min(len(troubled), maxTargetNotes)] {
		output.Note("%s is %s: %s", target.Get("target").Str, strings.ToLower(target.Get("state").Str), cmp.Or(target.Get("reason").Str, "its plugin has not answered"))
	}
	warn(subscription)
	counts := gjson.GetBytes(subscription, "counts")
	accepted, pending, rejected := counts.Get("accepted").Int(), counts.Get("pending").Int(), counts.Get("rejected").Int()
	if accepted+pending == 0 && rejected > 0 {
		return exit.PartialFailure("every device is rejected")
	}
	output.Note("watching %d of %d devices, as the subscription %s", accepted, accepted+pending+rejected, id.ID)
	return nil
}

// briefly is an event for people.
func briefly(event gjson.Result) []string {
	at := event.Get("time").Time().Local().Format(time.DateTime)
	if kind := event.Get("type").Str; kind != "change" {
		return []string{at, event.Get("cmHandleId").Str, kind, event.Get("reason").Str}
	}
	cells := []string{at, event.Get("cmHandleId").Str, event.Get("operation").Str, event.Get("path").Str, event.Get("value").Raw}
	if event.Get("truncated").Bool() {
		cells = append(cells, "(the value is too large)")
	}
	if user := event.Get("user").Str; user != "" {
		cells = append(cells, "by "+user)
	}
	return cells
}
