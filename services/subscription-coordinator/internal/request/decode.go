package request

import (
	"bytes"
	"cmp"
	"encoding/json"
	"errors"
	"strings"
	"time"
	"unicode/utf8"

	"github.com/go-json-experiment/json/jsontext"
	"golang.org/x/text/encoding"
	"golang.org/x/text/encoding/unicode"
	"golang.org/x/text/transform"

	"example.com/ncmp/pkg/dmi"
	"example.com/ncmp/pkg/events"
	"example.com/ncmp/pkg/kafka"
	"example.com/ncmp/pkg/selector"
)

const (
	headerMode = "ce_responsemode"

	maxQueryBytes = 256 << 10

	jobCreated = "dataJobCreated"
	jobDeleted = "dataJobDeleted"

	supportedForms = "the supported forms are merging subscriptions (ce_type " + events.SubscriptionCreateRequest + " or " +
		events.SubscriptionDeleteRequest + ") and data jobs (eventType " + jobCreated + " or " + jobDeleted + ")"
)

// body has the members of every form, since only they tell the forms apart.
type body struct {
	Data *struct {
		ID         id              `json:"subscriptionId"`
		Predicates json.RawMessage `json:"predicates"`
		Query      query           `json:"targetQuery"`
		Older      *olderName      `json:"subscription"`
	} `json:"data"`

	EventType string `json:"eventType"`
	Event     *struct {
		Job struct {
			ID         id                   `json:"id"`
			Definition events.JobDefinition `json:"productionJobDefinition"`
		} `json:"dataJob"`
		Predicates json.RawMessage `json:"predicates"`
		Older      *olderName      `json:"subscription"`
	} `json:"event"`

	// The rest are for REST alone.
	ID           id                  `json:"subscriptionId"`
	Predicates   json.RawMessage     `json:"predicates"`
	Selectors    *string             `json:"dataNodeSelector"`
	DataSelector events.DataSelector `json:"dataSelector"`
	Topic        string              `json:"topic"`
	Mode         string              `json:"responseMode"`
	Query        query               `json:"targetQuery"`
	IdleTimeout  string              `json:"idleTimeout"`
}

// A query is JSON that is the same however it was spaced or ordered. It is nil for null.
type query json.RawMessage

// UnmarshalJSON leaves it to the inventory to judge the value.
func (q *query) UnmarshalJSON(data []byte) error {
	if len(data) > maxQueryBytes {
		return TooLarge("a targetQuery has %d bytes, and the limit is %d", len(data), maxQueryBytes)
	}
	var value any
	decoder := json.NewDecoder(bytes.NewReader(data))
	decoder.UseNumber()
	err := decoder.Decode(&value)
	if value != nil {
		*q, err = json.Marshal(value)
	}
	return err
}

type olderName struct {
	Client string `json:"clientID"`
	Name   string `json:"name"`
}

// An id may be written as a number, as Java's reader allows.
type id string

// UnmarshalJSON takes any other value for no id.
func (i *id) UnmarshalJSON(data []byte) error {
	var number json.Number
	if json.Unmarshal(data, (*string)(i)) != nil && json.Unmarshal(data, &number) == nil {
		*i = id(number)
	}
	return nil
}

// FromRecord reads a request from Kafka. Beside a *problem.Problem it returns what it
// could read, so that the client can be told.
func FromRecord(record kafka.Record, limits Limits) (Request, error) {
	record, err := events.InBinaryModeWrapped(record)
	if err != nil {
		return Request{}, Invalid("%v", err)
	}
	b, unreadable := parse(record.Value, limits)
	r, err := b.event()
	r.Topic, r.Mode = record.Header(events.HeaderDestination), record.Header(headerMode)
	if kind := record.Header(events.HeaderType); r.Form == Merging {
		if r.Delete = kind == events.SubscriptionDeleteRequest; !r.Delete && kind != events.SubscriptionCreateRequest {
			err = Invalid("ce_type is %.80q; %s", kind, supportedForms)
		}
	}
	return r, cmp.Or(unreadable, err)
}

// FromBody reads a create from REST: the flat form, or the value of either form's record.
func FromBody(value []byte, limits Limits) (r Request, err error) {
	b, err := parse(value, limits)
	switch {
	case err != nil:
	case b.Data != nil || b.Event != nil:
		if r, err = b.event(); r.Delete {
			err = Invalid("a subscription is deleted with DELETE, not POST")
		}
	case b.Selectors != nil && b.Predicates != nil:
		err = Invalid("a subscription has predicates or a dataNodeSelector, not both")
	case b.Selectors != nil && b.Query != nil:
		err = Invalid("targetQuery goes with predicates, since a dataNodeSelector names its own device")
	case b.Selectors != nil:
		r = Request{ID: string(b.ID), Wish: Wish{Form: DataJob, Selectors: selector.Split(*b.Selectors), Data: b.DataSelector}}
	default:
		r, err = merging(b.ID, b.Predicates, b.Query)
	}
	r.Topic, r.Mode = b.Topic, b.Mode
	if err == nil && b.IdleTimeout != "" {
		if r.IdleTimeout, err = time.ParseDuration(b.IdleTimeout); err != nil {
			err = Invalid("idleTimeout is %.40q, not a duration such as 30s", b.IdleTimeout)
		}
	}
	return r, err
}

// parse leaves the predicates out of a body that has too many values.
func parse(value []byte, limits Limits) (b body, err error) {
	value, _, err = transform.Bytes(unicode.BOMOverride(encoding.Nop.NewDecoder()), value)
	unfit := decode("", value, &b)
	if err != nil || !utf8.Valid(value) {
		return b, Invalid("the request is not UTF-8")
	}
	// Decoded, a value can take 50 times the size of its text. A pair of target and path needs at most eight.
	if most := 8*limits.Units + 1000; hasMoreValues(value, most) {
		if b.Predicates = nil; b.Data != nil {
			b.Data.Predicates = nil
		}
		if b.Event != nil {
			b.Event.Predicates = nil
		}
		return b, TooLarge("the request has over %d JSON values, and NCMP_SUBSCRIPTION_MAX_UNITS is %d", most, limits.Units)
	}
	return b, unfit
}

// hasMoreValues counts the elements of arrays, and each object twice more.
func hasMoreValues(value []byte, most int) bool {
	tokens := jsontext.NewDecoder(bytes.NewBuffer(value), jsontext.AllowDuplicateNames(true), jsontext.AllowInvalidUTF8(true))
	for count := 0; count <= most; {
		token, err := tokens.ReadToken()
		if err != nil {
			return false
		}
		if within, _ := tokens.StackIndex(tokens.StackDepth()); token.Kind() == '{' {
			count += 2
		} else if within == '[' && token.Kind() != '[' {
			count++
		}
	}
	return true
}

// decode words a decoder's error without naming our own types. After a wrong type, the other members are filled in.
func decode(within string, value []byte, into any) error {
	err := json.Unmarshal(value, into)
	if mismatch, ok := errors.AsType[*json.UnmarshalTypeError](err); ok {
		return Invalid("%s cannot be a JSON %.40s", cmp.Or(strings.Trim(within+"."+mismatch.Field, "."), "the request"), mismatch.Value)
	}
	if syntax, ok := errors.AsType[*json.SyntaxError](err); ok {
		line := 1 + bytes.Count(value[:min(int(syntax.Offset), len(value))], []byte("\n"))
		return Invalid("the request is not JSON at line %d: %v", line, syntax)
	}
	return err
}

func (b body) event() (Request, error) {
	switch {
	case b.Data != nil && b.Data.Older != nil && b.Data.ID == "":
		return b.Data.Older.refuse(b.Data.Predicates)
	case b.Data != nil:
		return merging(b.Data.ID, b.Data.Predicates, b.Data.Query)
	case b.Event == nil:
		return Request{ID: string(b.ID)}, Invalid("the request has neither data nor event; %s", supportedForms)
	case b.Event.Older != nil && b.Event.Job.ID == "":
		return b.Event.Older.refuse(b.Event.Predicates)
	}
	job := b.Event.Job
	r := Request{ID: string(job.ID), Delete: b.EventType == jobDeleted}
	r.Wish = Wish{Form: DataJob, Selectors: selector.Split(job.Definition.Target.Selectors), Data: job.Definition.Data}
	if !r.Delete && b.EventType != jobCreated {
		return r, Invalid("eventType is %.80q; %s", b.EventType, supportedForms)
	}
	return r, nil
}

// merging gives the common query to each predicate that has none of its own.
func merging(name id, predicates json.RawMessage, common query) (r Request, err error) {
	r = Request{ID: string(name), Wish: Wish{Form: Merging}}
	var queries []struct {
		Own query `json:"targetQuery"`
	}
	if predicates != nil {
		err = cmp.Or(decode("predicates", predicates, &r.Predicates), decode("predicates", predicates, &queries))
	}
	named := false
	for i := range r.Predicates {
		p := &r.Predicates[i]
		p.Targets, p.Scope.Paths = distinct(p.Targets), distinct(p.Scope.Paths)
		p.Scope.Datastore, named = cmp.Or(p.Scope.Datastore, dmi.Operational), named || len(p.Targets) > 0
		if err != nil {
			continue
		}
		if own := queries[i].Own; own != nil {
			r.Queries = append(r.Queries, json.RawMessage(own))
		} else if common != nil {
			r.Queries = append(r.Queries, json.RawMessage(common))
		}
	}
	if r.Queries != nil && (named || len(r.Queries) < len(r.Predicates)) {
		r.Queries, err = nil, Invalid("either every predicate has a targetFilter, or every one has a targetQuery")
	}
	return r, err
}

// refuse addresses the outcome as those releases did, by client and name without a separator.
func (o olderName) refuse(predicates json.RawMessage) (Request, error) {
	var named struct{ Targets []string }
	_ = json.Unmarshal(predicates, &named) // they are only for the refusal to list
	r := Request{ID: o.Client + o.Name, Wish: Wish{Predicates: []events.Predicate{{Targets: named.Targets}}}}
	return r, Invalid("the form of ONAP's London and Montreal releases is not supported; %s", supportedForms)
}
