// Package results puts what the forwarder itself learns on the result topic, in
// the form that a plugin would. From there all results take one path.
package results

import (
	"bytes"
	"context"
	"errors"
	"time"

	"github.com/google/uuid"

	"example.com/ncmp/pkg/dmi"
	"example.com/ncmp/pkg/events"
	"example.com/ncmp/pkg/kafka"
	"example.com/ncmp/services/response-forwarder/internal/requests/ledger"
	"example.com/ncmp/services/response-forwarder/internal/requests/request"
)

// ownHeader marks the records that are NCMP's own.
const ownHeader = "ncmp-own"

// IsOwn tells a record of the forwarder's from a plugin's.
func IsOwn(record kafka.Record) bool {
	return record.Header(ownHeader) != ""
}

// Publisher writes to the result topic. Its methods wait out a broker outage.
type Publisher struct {
	producer *kafka.Producer
	topic    string
	ledger   *ledger.Ledger
	backlog  *Backlog
}

// NewPublisher returns a Publisher for the result topic.
func NewPublisher(producer *kafka.Producer, topic string, l *ledger.Ledger, backlog *Backlog) *Publisher {
	return &Publisher{producer: producer, topic: topic, ledger: l, backlog: backlog}
}

// Data publishes an answer that was fetched by a plain call or, if it is too large, a link to it.
func (p *Publisher) Data(ctx context.Context, r *request.Request, position int, answer dmi.Answer) error {
	if len(answer.Body) <= r.MaxRecordBytes {
		if err := p.backlog.add(ctx, r, position, len(answer.Body)); err != nil {
			return err
		}
		if err := p.Publish(ctx, r, request.Placed{Position: position, Result: request.Answered(answer)}); !errors.Is(err, kafka.ErrTooLarge) {
			return err
		}
	}
	large, result := request.NewLarge(answer.Body, answer.ContentType), request.Verdict(events.TooLarge)
	stored, err := p.ledger.StoreLarge(ctx, r.ID, large)
	if err != nil {
		return err
	}
	if stored {
		result = request.Linked(r.Link(large))
	}
	return p.Fail(ctx, r, []int{position}, result)
}

// Fail publishes one failure for several targets. A refused target keeps its own code.
func (p *Publisher) Fail(ctx context.Context, r *request.Request, positions []int, failure request.Result) error {
	results := make([]request.Placed, len(positions))
	for i, position := range positions {
		if results[i] = (request.Placed{Position: position, Result: failure}); r.Targets.Refusal(position) != "" {
			results[i].Result = request.Verdict(r.Targets.Refusal(position))
		}
	}
	return p.Publish(ctx, r, results...)
}

// Publish writes results of one request, in as few records as the topic allows.
func (p *Publisher) Publish(ctx context.Context, r *request.Request, results ...request.Placed) error {
	if len(results) == 0 {
		return nil
	}
	err := p.producer.Publish(ctx, Record(p.topic, r, results, time.Now()))
	if half := len(results) / 2; half > 0 && errors.Is(err, kafka.ErrTooLarge) {
		return errors.Join(p.Publish(ctx, r, results[:half]...), p.Publish(ctx, r, results[half:]...))
	}
	return err
}

// Record is results of one request as they go on the result topic.
func Record(topic string, r *request.Request, results []request.Placed, now time.Time) (record kafka.Record) {
	if first := results[0].Result; r.Single {
		record = first.Single(events.Envelope{ID: uuid.NewString(), CorrelationID: r.ID, Time: events.Timestamp(now), Target: r.Topic}).Record(topic)
	} else {
		attributes := events.CloudEvent{ID: uuid.NewString(), Source: events.SourceNCMP, CorrelationID: r.ID, Destination: r.Topic, Time: now}
		if first.FromPlugin && !r.OperationAt(results[0].Position).IsWrite() {
			attributes.Source = events.SourceDMI
		}
		record = events.Batch{CloudEvent: attributes, Responses: responses(r, results)}.Record(topic)
	}
	record.Headers = append(record.Headers, kafka.Header{Key: ownHeader, Value: "true"})
	return record
}

// responses lists neighbours with the same result together.
func responses(r *request.Request, results []request.Placed) (merged []events.Response) {
	for _, next := range results {
		operation, name, result := r.OperationAt(next.Position).WireID, r.Targets.Name(next.Position), next.Result
		if n := len(merged) - 1; n >= 0 && merged[n].OperationID == operation && merged[n].StatusCode == result.Code && bytes.Equal(merged[n].Result, result.Data) {
			merged[n].IDs = append(merged[n].IDs, name)
			continue
		}
		merged = append(merged, events.Response{
			OperationID: operation, IDs: []string{name}, StatusCode: result.Code, StatusMessage: result.Code.Message(), Result: result.Data,
		})
	}
	return merged
}
