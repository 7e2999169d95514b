package settle

import (
	"cmp"
	"encoding/json"
	"fmt"
	"slices"
	"strconv"
	"time"

	"github.com/google/uuid"

	"example.com/ncmp/pkg/events"
	"example.com/ncmp/pkg/kafka"
	"example.com/ncmp/services/response-forwarder/internal/request"
	"example.com/ncmp/services/response-forwarder/internal/results"
)

// Delivery is one record for a client.
type Delivery struct {
	Request *request.Request
	Origin  kafka.Record
	Record  kafka.Record
	Targets []Result
}

// Result is the code that a delivery gives to a target.
type Result struct {
	Position int
	Code     uint16
}

// render writes the client's records for the targets that a claim won. It
// depends on nothing but its arguments, which the ledger has fixed.
func render(claim Claim, won [][]int, at time.Time) []Delivery {
	r := renderer{claim: claim, at: at}
	if claim.Single != nil {
		r.single()
		return r.deliveries
	}
	var entries []entry
	for i, positions := range won {
		if len(positions) > 0 {
			entries = append(entries, newEntry(claim.Request, claim.Batch.Responses[i], positions))
		}
	}
	r.firstWon = entries[0].mentions[0]
	r.batch(entries)
	return r.deliveries
}

type renderer struct {
	claim      Claim
	at         time.Time
	firstWon   int
	deliveries []Delivery
}

// nextID is unique, since no two records win the same target.
func (r *renderer) nextID() string {
	name := fmt.Appendf(nil, "urn:ncmp:result:%s:%d:%d", r.claim.RequestID, r.firstWon, len(r.deliveries))
	return uuid.NewSHA1(uuid.NameSpaceURL, name).String()
}

func (r *renderer) fits(record kafka.Record) bool {
	return record.Size() <= r.claim.Request.MaxRecordBytes
}

func (r *renderer) emit(record kafka.Record, targets []Result) {
	r.deliveries = append(r.deliveries, Delivery{r.claim.Request, r.claim.Record, record, targets})
}

func (r *renderer) single() {
	single, topic := *r.claim.Single, r.claim.Request.Topic
	record := single.Forwarded(topic, r.nextID(), r.at)
	if !r.fits(record) {
		single = results.Verdict(events.TooLarge).Single(events.Envelope{CorrelationID: single.CorrelationID})
		record = single.Forwarded(topic, r.nextID(), r.at)
	}
	r.emit(record, []Result{{0, storedCode(singleCode(single))}})
}

// singleCode is the code that a batch would have given.
func singleCode(single events.Single) events.Code {
	if status, _ := single.Code.Number(); status/100 == 2 {
		return events.Success
	}
	var failure struct {
		Code events.Code `json:"statusCode"`
	}
	if single.Source == events.LegacySourceNCMP && json.Unmarshal(single.Data, &failure) == nil && failure.Code != "" {
		return failure.Code
	}
	return events.ReadFailed
}

func storedCode(code events.Code) uint16 {
	number, ok := code.Number()
	if !ok {
		number, _ = events.UnknownError.Number()
	}
	return uint16(number)
}

// An entry is a response for the client, yet without its ids.
type entry struct {
	events.Response
	// mentions holds each target's position, as often as the client named it.
	mentions []int
}

func newEntry(r *request.Request, response events.Response, positions []int) entry {
	operation := r.Operations[r.Targets[positions[0]].Operation]
	response.OperationID, response.ResourceIdentifier, response.Options = operation.ID, operation.Identifier, operation.Options
	response.StatusMessage = cmp.Or(response.StatusMessage, response.StatusCode.Message())
	e := entry{Response: response}
	for _, position := range positions {
		e.mentions = append(e.mentions, slices.Repeat([]int{position}, r.Targets[position].Mentions())...)
	}
	return e
}

// batch keeps entries together if they fit, and otherwise halves them until
// only a result that is too large by itself is replaced.
func (r *renderer) batch(entries []entry) {
	record, targets := r.batchRecord(entries)
	only := entries[0]
	switch {
	case r.fits(record):
		r.emit(record, targets)
	case len(entries) > 1:
		r.batch(entries[:len(entries)/2])
		r.batch(entries[len(entries)/2:])
	case r.resultIsTooLarge(only):
		only.StatusCode, only.StatusMessage, only.Result = events.TooLarge, events.TooLarge.Message(), nil
		r.batch([]entry{only})
	case len(only.mentions) > 1:
		half := len(only.mentions) / 2
		r.batch([]entry{{only.Response, only.mentions[:half]}})
		r.batch([]entry{{only.Response, only.mentions[half:]}})
	default:
		r.emit(record, targets) // the topic takes no event at all; this becomes a dead letter
	}
}

func (r *renderer) resultIsTooLarge(e entry) bool {
	if e.Result == nil && e.StatusMessage == e.StatusCode.Message() {
		return false // 112 would save nothing, and hide the real code
	}
	alone, _ := r.batchRecord([]entry{{e.Response, e.mentions[:1]}})
	return !r.fits(alone)
}

func (r *renderer) batchRecord(entries []entry) (kafka.Record, []Result) {
	req, theirs := r.claim.Request, r.claim.Batch.CloudEvent
	extensions := slices.DeleteFunc(slices.Clone(theirs.Extensions), func(h kafka.Header) bool { return h.Key == events.HeaderExpectedResults })
	batch := events.Batch{CloudEvent: events.CloudEvent{
		ID: r.nextID(), Source: cmp.Or(theirs.Source, events.SourceDMI), CorrelationID: req.ID, Destination: req.Topic, Time: r.at,
		Extensions: append(extensions, kafka.Header{Key: events.HeaderExpectedResults, Value: strconv.Itoa(req.Expected)}),
	}}
	var targets []Result
	for _, e := range entries {
		e.IDs = make([]string, len(e.mentions))
		for i, position := range e.mentions {
			e.IDs[i] = req.Targets[position].Name
			targets = append(targets, Result{position, storedCode(e.StatusCode)})
		}
		if req.Expected > 0 {
			batch.Responses = append(batch.Responses, e.Response)
		}
	}
	return batch.Record(req.Topic), targets
}
