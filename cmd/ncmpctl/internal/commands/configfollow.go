package commands

import (
	"errors"
	"fmt"
	"net/http"

	"example.com/ncmp/cmd/ncmpctl/internal/api"
	"example.com/ncmp/cmd/ncmpctl/internal/output"
)

// subscription is the one that makes a selection's devices report their changes.
func (n Name) subscription() SubscriptionID {
	return SubscriptionID{"config-" + n.Name}
}

func hasStatus(err error, status int) bool {
	answer, answered := errors.AsType[*api.Error](err)
	return answered && answer.Status == status
}

type followDevices struct {
	Name
	Standing
	NoWatch bool `help:"Do not subscribe to the devices' changes. Those made outside NCMP are then found by the schedule."`
}

func (c followDevices) Run(s Session) error {
	selection := object{}
	if err := c.addTo(s, selection); err != nil {
		return err
	}
	if !c.NoWatch {
		predicate, err := Watched{Datastore: "running"}.predicate(s.ctx, Selection{Filter: c.Filter, All: c.All})
		if err == nil {
			err = s.gateway.Do(s.ctx, api.Post(subscriptionsPath, object{"subscriptionId": c.subscription().ID, "predicates": []object{predicate}}))
		}
		if hasStatus(err, http.StatusConflict) {
			return fmt.Errorf("%w; to choose other devices, first run `ncmpctl config unfollow %s`", err, c.Name.Name)
		} else if err != nil {
			return err
		}
		output.Note("the subscription %s watches the devices", c.subscription().ID)
	}
	return s.gateway.Do(s.ctx, api.Call{Method: http.MethodPut, Path: c.in("selections"), Body: selection})
}

type unfollow struct{ Name }

func (c unfollow) Run(s Session) error {
	if err := s.gateway.Do(s.ctx, api.Call{Method: http.MethodDelete, Path: c.subscription().path()}); err != nil && !hasStatus(err, http.StatusNotFound) {
		return err
	}
	return s.gateway.Do(s.ctx, api.Call{Method: http.MethodDelete, Path: c.in("selections")})
}

type listSelections struct{}

func (listSelections) Run(s Session) error {
	return s.listDefinitions("selections")
}
