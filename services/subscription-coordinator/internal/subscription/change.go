package subscription

import (
	"fmt"
	"slices"
	"strconv"
	"strings"
	"time"

	"github.com/google/uuid"

	"example.com/ncmp/pkg/events"
	"example.com/ncmp/pkg/kafka"
	"example.com/ncmp/services/subscription-coordinator/internal/request"
)

// Unit is the smallest thing that a plugin can hold. Paths are compared as exact text.
type Unit struct {
	Form           request.Form
	Plugin, Handle string
	// A data job's unit has no Datastore, and its selector as Path.
	Datastore, Path string
}

// Held is what is known of a plugin's side of a unit. The numbers are stored.
type Held int

// Maybe follows a request whose fate is unknown.
const (
	No Held = iota
	Maybe
	Yes
)

// Holding is the state of a unit. The zero Holding is not stored.
type Holding struct {
	// Subscribers counts the targets that want the unit.
	Subscribers int
	Held        Held
	// Change is outstanding for the unit. It alone says which units a change still has.
	Change string
	// Parked means that Change was refused and waits to be sent again, so another may take the unit.
	Parked bool
}

// Change is one record to a plugin, which is sent until it is answered or no longer wanted.
type Change struct {
	ID     string       `json:"id"`
	Delete bool         `json:"delete,omitempty"`
	Form   request.Form `json:"form"`
	Plugin string       `json:"plugin"`
	// Subscription is the one in whose name the plugin is asked, and Owner its nonce.
	Subscription string `json:"subscription"`
	Owner        string `json:"owner"`

	Predicates []events.Predicate  `json:"predicates"`
	Data       events.DataSelector `json:"data,omitzero"`
	// Handles are kept here since a delete can outlive their registration.
	Handles []Handle `json:"handles"`

	Attempt int `json:"attempt"`
	// A rejection of an attempt before Since is out of date.
	Since    int       `json:"since"`
	Refusals int       `json:"refusals,omitempty"`
	Sent     time.Time `json:"sent"`
	Due      time.Time `json:"due"`
	// Unreachable means that the plugin has answered the latest attempt, and cannot reach some handles.
	Unreachable bool `json:"unreachable,omitempty"`
	// Resumed means that the plugin had lost the units.
	Resumed bool `json:"resumed,omitempty"`
}

// Each attempt's ce_id is a version 8 UUID: the change's id, and the attempt in
// four hex digits. So a reply to any attempt finds its change, and a key that
// is not ours can be told from one whose change has ended.
const (
	changeIDLength = 32
	versionAt      = 14
	lastAttempt    = 0xffff
)

func changeID(random string) string {
	return random[:versionAt] + "8" + random[versionAt+1:changeIDLength]
}

// ParseEventID returns the change and attempt that a record's ce_id names, if it is one of ours.
func ParseEventID(id string) (change string, attempt int, ours bool) {
	if len(id) != changeIDLength+4 || id[versionAt] != '8' || uuid.Validate(id) != nil {
		return "", 0, false
	}
	number, _ := strconv.ParseUint(id[changeIDLength:], 16, 16) // a UUID ends in hex digits
	return id[:changeIDLength], int(number), true
}

// Correlation is the ce_correlationid of the change's records.
func (c *Change) Correlation() string {
	return events.PluginCorrelation(c.Subscription, c.Plugin)
}

// Record is the latest attempt, without a topic.
func (c *Change) Record() kafka.Record {
	attributes := events.CloudEvent{
		ID: fmt.Sprintf("%s%04x", c.ID, c.Attempt), Source: events.SourceNCMP, Type: events.SubscriptionCreateRequest,
		DataSchema: events.SubscriptionSchema, CorrelationID: c.Correlation(), Time: c.Sent,
		Extensions: []kafka.Header{{Key: events.HeaderVerdicts, Value: "true"}},
	}
	if c.Resumed {
		attributes.Extensions = append(attributes.Extensions, kafka.Header{Key: events.HeaderResumed, Value: "true"})
	}
	if c.Delete {
		attributes.Type = events.SubscriptionDeleteRequest
	}
	var body events.PluginSubscription
	for _, h := range c.Handles {
		if h.Private == nil {
			h.Private = map[string]string{}
		}
		body.Handles = append(body.Handles, events.SubscribedHandle{ID: h.ID, Private: h.Private})
	}
	if c.Form == request.Merging {
		body.Predicates = c.Predicates
	} else {
		var selectors []string
		for _, p := range c.Predicates {
			selectors = append(selectors, p.Scope.Paths...)
		}
		body.Job = &events.JobDefinition{Data: c.Data}
		body.Job.Target.Selectors = strings.Join(selectors, "\n")
	}
	return kafka.Record{Key: []byte(c.Subscription), Headers: attributes.Headers(), Value: body.Value()}
}

func (c *Change) units() []Unit {
	var units []Unit
	for _, p := range c.Predicates {
		for _, handle := range p.Targets {
			for _, path := range p.Scope.Paths {
				units = append(units, Unit{c.Form, c.Plugin, handle, p.Scope.Datastore, path})
			}
		}
	}
	return units
}

// predicatesOf names exactly the units: handles share a predicate only if they have the same paths.
func predicatesOf(units []Unit) []events.Predicate {
	type place struct{ handle, datastore string }
	var places []place
	paths := map[place][]string{}
	for _, u := range units {
		at := place{u.Handle, u.Datastore}
		if paths[at] == nil {
			places = append(places, at)
		}
		paths[at] = append(paths[at], u.Path)
	}
	var predicates []events.Predicate
	byScope := map[string]int{}
	for _, at := range places {
		slices.Sort(paths[at])
		key := []byte(at.datastore)
		for _, path := range paths[at] {
			key = append(append(key, 0xff), path...) // no text has that byte
		}
		i, seen := byScope[string(key)]
		if !seen {
			i, byScope[string(key)] = len(predicates), len(predicates)
			predicates = append(predicates, events.Predicate{Scope: events.Scope{Datastore: at.datastore, Paths: paths[at]}})
		}
		predicates[i].Targets = append(predicates[i].Targets, at.handle)
	}
	return predicates
}
