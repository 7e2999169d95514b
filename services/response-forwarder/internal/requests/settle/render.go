package settle

import (
	"cmp"
	"encoding/json"
	"slices"
	"strconv"
	"time"

	"example.com/ncmp/pkg/events"
	"example.com/ncmp/pkg/kafka"
	"example.com/ncmp/services/response-forwarder/internal/requests/request"
)

// Delivery is one record for a client.
type Delivery struct {
	Request *request.Request
	Origin  kafka.Record
	Record  kafka.Record
	// Results are what the record says.
	Results []request.Kept
}

// An entry is a response for the client, yet without its ids.
type entry struct {
	events.Response
	// mentions holds each target's position, as often as the client named it.
	mentions []int
	// replaced says that the response is NCMP's, in place of one that was too large.
	replaced     bool
	alternateIDs map[int]string
}

func newEntry(r *request.Request, part Part, positions []int, replaced bool) entry {
	operation, response := r.OperationAt(positions[0]), part.Response
	response.OperationID, response.ResourceIdentifier, response.Options = operation.ID, operation.Identifier, operation.Options
	response.StatusMessage = cmp.Or(response.StatusMessage, response.StatusCode.Message())
	e := entry{Response: response, replaced: replaced, alternateIDs: part.AlternateIDs}
	for _, position := range positions {
		for range r.Targets.Mentions(position) {
			e.mentions = append(e.mentions, position)
		}
	}
	return e
}

func (e entry) with(mentions []int) entry {
	e.mentions = mentions
	return e
}

func tooLarge(response events.Response, link json.RawMessage) events.Response {
	response.StatusCode, response.StatusMessage, response.Result, response.Extra = events.TooLarge, events.TooLarge.Message(), link, nil
	return response
}

// render writes the client's records for the targets that a match won. It
// depends on nothing but its arguments, which the ledger has fixed.
func render(match Match, entries []entry, at time.Time) []Delivery {
	r := renderer{match: match, at: at, firstWon: entries[0].mentions[0]}
	r.split(entries)
	return r.deliveries
}

type renderer struct {
	match      Match
	at         time.Time
	firstWon   int
	deliveries []Delivery
}

// split keeps entries together if they fit, and otherwise halves them until
// only a result that is too large by itself is cut down.
func (r *renderer) split(entries []entry) {
	record, only := r.record(entries), entries[0]
	switch {
	case r.fits(record):
		r.emit(record, entries)
	case len(entries) > 1:
		r.split(entries[:len(entries)/2])
		r.split(entries[len(entries)/2:])
	case r.isTooLarge(only):
		r.split([]entry{r.cutDown(only)})
	case len(only.mentions) > 1:
		half := len(only.mentions) / 2
		r.split([]entry{only.with(only.mentions[:half])})
		r.split([]entry{only.with(only.mentions[half:])})
	default:
		r.emit(record, entries) // the topic takes no event at all; this becomes a dead letter
	}
}

func (r *renderer) fits(record kafka.Record) bool {
	return record.Size() <= r.match.Request.MaxRecordBytes
}

func (r *renderer) isTooLarge(e entry) bool {
	if e.Result == nil && e.Extra == nil && e.StatusMessage == e.StatusCode.Message() {
		return false // there is nothing to cut
	}
	return !r.fits(r.record([]entry{e.with(e.mentions[:1])}))
}

// cutDown never takes its code from a write: that is what the client must know.
func (r *renderer) cutDown(e entry) entry {
	if e.replaced = true; r.match.Request.OperationAt(e.mentions[0]).IsWrite() {
		e.Result, e.StatusMessage = nil, e.StatusCode.Message()
	} else {
		e.Response = tooLarge(e.Response, nil)
	}
	return e
}

func (r *renderer) emit(record kafka.Record, entries []entry) {
	delivery := Delivery{Request: r.match.Request, Origin: r.match.Record, Record: record}
	for _, e := range entries {
		delivery.Results = append(delivery.Results, request.Kept{
			Positions: slices.Compact(slices.Clone(e.mentions)), Code: e.StatusCode, Message: e.StatusMessage, Result: e.Result,
		})
	}
	r.deliveries = append(r.deliveries, delivery)
}

func (r *renderer) record(entries []entry) kafka.Record {
	// The id is unique, since no two records win the same target.
	id := events.StableID("result:" + r.match.RequestID + ":" + strconv.Itoa(r.firstWon) + ":" + strconv.Itoa(len(r.deliveries)))
	if r.match.Single != nil {
		return r.single(entries[0]).Forwarded(r.match.Request.Topic, id, r.at).Traced(r.match.Request.Trace)
	}
	return r.batch(entries, id).Record(r.match.Request.Topic).Traced(r.match.Request.Trace)
}

func (r *renderer) single(e entry) events.Single {
	if !e.replaced {
		return *r.match.Single
	}
	result := request.Verdict(e.StatusCode)
	if result.Data = e.Result; e.StatusCode != events.TooLarge {
		result.Status, _ = r.match.Single.Code.Number()
	}
	return result.Single(events.Envelope{CorrelationID: r.match.RequestID})
}

func (r *renderer) batch(entries []entry, id string) events.Batch {
	req, theirs := r.match.Request, r.match.Batch.CloudEvent
	extensions := slices.DeleteFunc(slices.Clone(theirs.Extensions), func(h kafka.Header) bool {
		return h.Key == events.HeaderExpectedResults || h.Key == events.HeaderRequestID
	})
	batch := events.Batch{RequestID: req.ID, CloudEvent: events.CloudEvent{
		ID: id, Source: cmp.Or(theirs.Source, events.SourceDMI), DataSchema: theirs.DataSchema, Destination: req.Topic, Time: r.at,
		Extensions: append(extensions, kafka.Header{Key: events.HeaderExpectedResults, Value: strconv.Itoa(req.Expected)}),
	}}
	batch.Correlate(req.ID, req.CorrelationID)
	for _, e := range entries {
		e.IDs = make([]string, len(e.mentions))
		for i, position := range e.mentions {
			e.IDs[i] = cmp.Or(e.alternateIDs[position], req.Targets.Name(position))
		}
		if req.Expected > 0 {
			batch.Responses = append(batch.Responses, e.Response)
		}
	}
	return batch
}
