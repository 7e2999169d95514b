// Package subscription decides everything about subscriptions, and does no I/O.
//
// A subscription has targets, and a target wants units: one path on one handle.
// All subscriptions of a form share their units. For each unit a Holding counts
// who wants it and knows whether the plugin holds it. Where the two disagree, a
// Change asks the plugin, and a unit is in at most one Change at a time. Since a
// plugin reads its requests in order, it ends up holding just what is wanted.
//
// The stages are Resolve, a Draft's operations, and Draft.Finish, whose Effects
// say what to store and to publish. The JSON of these types is a storage format.
package subscription

import (
	"cmp"
	"encoding/json"
	"slices"
	"time"

	"example.com/ncmp/pkg/events"
	"example.com/ncmp/services/subscription-coordinator/internal/request"
)

// State is where a target stands in the latest request.
type State string

// The states.
const (
	Pending  State = "pending"
	Accepted State = "accepted"
	Rejected State = "rejected"
)

// Subscription is a client's latest request for one id, and what became of it.
type Subscription struct {
	ID string `json:"id"`
	// Owner is the authenticated client that created it, if there was one.
	Owner string `json:"owner,omitempty"`
	// Nonce tells this subscription from earlier ones with its id.
	Nonce   string              `json:"nonce"`
	Digest  string              `json:"digest"`
	Form    request.Form        `json:"form"`
	Topic   string              `json:"topic,omitempty"`
	Data    events.DataSelector `json:"data,omitzero"`
	Scopes  []events.Scope      `json:"scopes"`
	Targets []Target            `json:"targets"`
	Created time.Time           `json:"created"`
	// Queries has one for each of Scopes, or none. Chosen has the inventory's digest of
	// what each last chose, by its text, and Warning says why that did not become the targets.
	Chosen      map[string]string `json:"chosen,omitempty"`
	Queries     []json.RawMessage `json:"queries,omitempty"`
	Warning     string            `json:"warning,omitempty"`
	IdleTimeout time.Duration     `json:"idleTimeout,omitempty"`
	// ListKeys are those of the YANG lists whose entries the paths pick; see yang.Schema.CheckFilter.
	ListKeys map[string][]string `json:"listKeys,omitempty"`

	// Adopted is a digest of what ONAP last held of it, and empty for one that was made here.
	Adopted string `json:"adopted,omitempty"`

	// Deleting subscriptions want nothing any more. They last until their plugins have answered.
	Deleting bool      `json:"deleting,omitempty"`
	Started  time.Time `json:"started"`
	// Deadline is zero once the request has had its first result.
	Deadline time.Time `json:"deadline,omitzero"`
	// Asked are the plugins that the request had to wait for.
	Asked []string `json:"asked,omitempty"`
}

// Target is a reference to a handle, or a data job's selector.
type Target struct {
	Name        string `json:"name"`
	Handle      string `json:"handle,omitempty"`
	AlternateID string `json:"alternateId,omitempty"`
	Plugin      string `json:"plugin,omitempty"`
	// Registration is kept only for a handle that a query has chosen.
	Registration int64 `json:"registration,omitempty"`
	// Scopes index those of the subscription.
	Scopes []int `json:"scopes"`
	// Below is the part of a selector that follows the handle's name.
	Below string `json:"below,omitempty"`

	State State `json:"state"`
	// Reason is why it is rejected or, if it is pending, why its plugin cannot reach it.
	Reason  string    `json:"reason,omitempty"`
	Replied time.Time `json:"replied,omitzero"`
	// Waits are the changes that a pending target waits for.
	Waits []string `json:"waits,omitempty"`

	// Within a Draft: one of Waits has moved on, and a reply was the cause.
	awake, answered bool
}

// Handle is a device as the inventory last described it.
type Handle struct {
	ID          string `json:"id"`
	AlternateID string `json:"alternateId,omitempty"`
	// Registration is greater for each later registration of ID.
	Registration int64             `json:"registration"`
	Plugin       string            `json:"plugin"`
	Private      map[string]string `json:"private,omitempty"`
	ModuleSet    string            `json:"moduleSet,omitempty"`
}

// units returns each of a target's units once.
func (s *Subscription) units(t *Target) []Unit {
	var units []Unit
	for _, i := range t.Scopes {
		for _, path := range s.Scopes[i].Paths {
			units = append(units, Unit{s.Form, t.Plugin, t.Handle, s.Scopes[i].Datastore, path})
		}
	}
	if len(t.Scopes) > 1 {
		slices.SortFunc(units, func(a, b Unit) int { return cmp.Or(cmp.Compare(a.Datastore, b.Datastore), cmp.Compare(a.Path, b.Path)) })
		units = slices.Compact(units)
	}
	return units
}

// wants tells whether a target counts among the subscribers of its units.
func (s *Subscription) wants(t *Target) bool {
	return !s.Deleting && t.State != Rejected
}

// where returns the targets that meet a condition.
func (s *Subscription) where(condition func(*Target) bool) []*Target {
	var targets []*Target
	for i := range s.Targets {
		if condition(&s.Targets[i]) {
			targets = append(targets, &s.Targets[i])
		}
	}
	return targets
}

// handles are the ids of those that the subscription wants something of.
func (s *Subscription) handles() map[string]bool {
	ids := map[string]bool{}
	for _, t := range s.where(s.wants) {
		ids[t.Handle] = true
	}
	return ids
}

func (t *Target) pending() bool {
	return t.State == Pending
}

func (t *Target) unreachable() bool {
	return t.pending() && t.Reason != ""
}

// undecided tells whether Finish must look at a target.
func (t *Target) undecided() bool {
	return t.pending() && (t.awake || len(t.Waits) == 0)
}
