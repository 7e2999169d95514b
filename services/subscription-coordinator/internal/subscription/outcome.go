package subscription

import (
	"encoding/json"
	"fmt"
	"slices"
	"strconv"
	"strings"
	"time"

	"example.com/ncmp/pkg/events"
	"example.com/ncmp/pkg/kafka"
	"example.com/ncmp/services/subscription-coordinator/internal/request"
)

// maxReasons bounds ce_reason. REST has each target's own.
const maxReasons = 5

// Step is the value of ce_step.
type Step string

// The steps.
const (
	Ack    Step = "ack"
	Result Step = "result"
)

// Outcome tells a client where all of a subscription stands.
type Outcome struct {
	Subscription string
	Delete       bool
	Step         Step
	Targets      []Standing
	// Plugins were asked, and Responded of them have answered for all their targets.
	Plugins   []string
	Responded int
	Reason    string
	Time      time.Time
	Elapsed   time.Duration
}

// Standing is a target in an outcome.
type Standing struct {
	Name  string
	State State
}

// Refused is the outcome of a request that was turned down whole.
func Refused(r request.Request, reason string, now time.Time) Outcome {
	o := Outcome{Subscription: r.ID, Delete: r.Delete, Step: Result, Reason: reason, Time: now}
	for _, name := range r.Targets() {
		o.Targets = append(o.Targets, Standing{name, Rejected})
	}
	return o
}

func (d *Draft) tell(e *edit, step Step) {
	if e.silent {
		return
	}
	o := Outcome{Subscription: e.ID, Delete: e.Deleting, Step: step, Plugins: e.Asked, Time: d.now, Elapsed: max(0, d.now.Sub(e.Started))}
	var reasons []string
	for _, t := range e.Targets {
		o.Targets = append(o.Targets, Standing{t.Name, t.State})
		if t.Reason != "" && len(reasons) < maxReasons && !slices.Contains(reasons, t.Reason) {
			reasons = append(reasons, t.Reason)
		}
	}
	waiting := e.waitingFor()
	for _, plugin := range e.Asked {
		if !waiting[plugin] {
			o.Responded++
		}
	}
	o.Reason = strings.Join(reasons, "; ")
	d.effects.Outcomes = append(d.effects.Outcomes, o)
}

// Records returns the outcome without a topic: one record, or several that
// share out the targets where one would take more than maxBytes.
func (o Outcome) Records(maxBytes int, newID func() string) []kafka.Record {
	whole := o.record(o.Targets, newID())
	if whole.Size() <= maxBytes {
		return []kafka.Record{whole}
	}
	const partHeaderBytes = 64
	parts := split(o.Targets, maxBytes-o.record(nil, newID()).Size()-partHeaderBytes)
	records := make([]kafka.Record, len(parts))
	for i, part := range parts {
		records[i] = o.record(part, newID(), kafka.Header{Key: "ce_part", Value: fmt.Sprintf("%d/%d", i+1, len(parts))})
	}
	return records
}

// split leaves an outcome whole, for the dead letters, if not even an empty part would fit.
func split(targets []Standing, maxBytes int) (parts [][]Standing) {
	start, size := 0, 0
	for i, t := range targets {
		name, _ := json.Marshal(t.Name) // strings always encode
		if size += len(name) + 1; size > maxBytes && maxBytes > 0 && i > start {
			parts, start, size = append(parts, targets[start:i]), i, len(name)+1
		}
	}
	return append(parts, targets[start:])
}

func (o Outcome) record(targets []Standing, id string, more ...kafka.Header) kafka.Record {
	names := map[State][]string{Accepted: {}, Rejected: {}, Pending: {}}
	for _, t := range targets {
		names[t.State] = append(names[t.State], t.Name)
	}
	type data struct {
		ID       string   `json:"subscriptionId"`
		Accepted []string `json:"acceptedTargets"`
		Rejected []string `json:"rejectedTargets"`
		Pending  []string `json:"pendingTargets"`
	}
	value, _ := json.Marshal(map[string]data{"data": {o.Subscription, names[Accepted], names[Rejected], names[Pending]}}) // strings always encode

	attributes := events.CloudEvent{
		ID: id, Source: events.SourceNCMP, Type: events.SubscriptionCreateResponse, DataSchema: events.SubscriptionSchema,
		CorrelationID: o.Subscription, Time: o.Time, Extensions: append(o.extensions(), more...),
	}
	if o.Delete {
		attributes.Type = events.SubscriptionDeleteResponse
	}
	return kafka.Record{Key: []byte(o.Subscription), Headers: attributes.Headers(), Value: value}
}

func (o Outcome) extensions() []kafka.Header {
	percent := 100
	if len(o.Plugins) > 0 {
		percent = 100 * o.Responded / len(o.Plugins)
	}
	headers := []kafka.Header{
		{Key: "ce_step", Value: string(o.Step)},
		{Key: "ce_dmiplugins", Value: strings.Join(o.Plugins, ",")},
		{Key: "ce_dmiresponded", Value: strconv.Itoa(o.Responded)},
		{Key: "ce_dmitotal", Value: strconv.Itoa(len(o.Plugins))},
		{Key: "ce_percentresponded", Value: strconv.Itoa(percent)},
		{Key: "ce_elapsedms", Value: strconv.FormatInt(o.Elapsed.Milliseconds(), 10)},
	}
	if o.Reason != "" {
		headers = append(headers, kafka.Header{Key: "ce_reason", Value: o.Reason})
	}
	return headers
}
