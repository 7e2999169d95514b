// Package results puts what the forwarder itself learns on the result topic, in
// the form that a plugin would. From there all results take one path.
package results

import (
	"cmp"
	"context"
	"errors"
	"net/http"
	"strings"
	"time"

	"github.com/google/uuid"

	"example.com/ncmp/pkg/dmi"
	"example.com/ncmp/pkg/events"
	"example.com/ncmp/pkg/kafka"
	"example.com/ncmp/services/response-forwarder/internal/request"
)

// Failure is an error result.
type Failure struct {
	Code events.Code
	// Status and Details reach the client of a single request.
	Status  int
	Details string
}

// Verdict is the failure that a code alone describes.
func Verdict(code events.Code) Failure {
	status := http.StatusGatewayTimeout
	if code == events.TooLarge {
		status = http.StatusRequestEntityTooLarge
	}
	return Failure{Code: code, Status: status, Details: code.Message()}
}

// FailureOf is the result of a read that failed.
func FailureOf(err *dmi.Error) Failure {
	failure := Failure{Code: events.NotResponding, Status: http.StatusServiceUnavailable, Details: err.Summary()}
	switch err.Kind {
	case dmi.Unreachable, dmi.Interrupted:
	case dmi.TimedOut:
		failure.Status = http.StatusGatewayTimeout
	case dmi.TooLarge:
		failure.Code, failure.Status = events.TooLarge, http.StatusRequestEntityTooLarge
	case dmi.Malformed:
		failure.Code, failure.Status = events.ReadFailed, http.StatusBadGateway
	case dmi.Refused:
		if failure.Status = err.Status; err.Status != http.StatusRequestTimeout {
			failure.Code = events.ReadFailed
		}
		const maxDetails = 4 << 10
		if body := strings.TrimSpace(string(err.Body[:min(len(err.Body), maxDetails)])); body != "" {
			failure.Details += ": " + body
		}
	}
	return failure
}

// Single is the failure as the result of a single request.
func (f Failure) Single(envelope events.Envelope) events.Single {
	envelope.Source = events.LegacySourceNCMP
	return events.NewSingle(envelope, f.Status, events.ErrorData(f.Details, f.Code))
}

// Publisher writes to the result topic. Its methods wait out a broker outage.
type Publisher struct {
	producer *kafka.Producer
	topic    string
}

// NewPublisher returns a Publisher for the result topic.
func NewPublisher(producer *kafka.Producer, topic string) *Publisher {
	return &Publisher{producer: producer, topic: topic}
}

// Data publishes an answer that was fetched by a plain call.
func (p *Publisher) Data(ctx context.Context, r *request.Request, position int, answer dmi.Answer) error {
	err := kafka.ErrTooLarge
	if len(answer.Body) <= r.MaxRecordBytes {
		err = p.producer.Publish(ctx, p.dataRecord(r, position, answer))
	}
	if errors.Is(err, kafka.ErrTooLarge) {
		return p.Fail(ctx, r, []int{position}, Verdict(events.TooLarge))
	}
	return err
}

func (p *Publisher) dataRecord(r *request.Request, position int, answer dmi.Answer) kafka.Record {
	data := events.Wrap(answer.Body, answer.ContentType, answer.IsJSON())
	if r.Single {
		return events.NewSingle(envelope(r), answer.Status, data).Record(p.topic)
	}
	response := responseFor(r, r.Targets[position], events.Success)
	response.Result = data
	return p.batchRecord(r, events.SourceDMI, []events.Response{response})
}

// Fail publishes one failure for several targets. A refused target keeps its own code.
func (p *Publisher) Fail(ctx context.Context, r *request.Request, positions []int, failure Failure) error {
	if len(positions) == 0 {
		return nil
	}
	err := p.producer.Publish(ctx, p.failureRecord(r, positions, failure))
	if half := len(positions) / 2; half > 0 && errors.Is(err, kafka.ErrTooLarge) {
		return errors.Join(p.Fail(ctx, r, positions[:half], failure), p.Fail(ctx, r, positions[half:], failure))
	}
	return err
}

func (p *Publisher) failureRecord(r *request.Request, positions []int, failure Failure) kafka.Record {
	if r.Single {
		return failure.Single(envelope(r)).Record(p.topic)
	}
	var responses []events.Response
	for _, position := range positions {
		target := r.Targets[position]
		response := responseFor(r, target, cmp.Or(target.Refusal, failure.Code))
		if last := len(responses) - 1; last >= 0 && responses[last].OperationID == response.OperationID && responses[last].StatusCode == response.StatusCode {
			responses[last].IDs = append(responses[last].IDs, target.Name)
		} else {
			responses = append(responses, response)
		}
	}
	return p.batchRecord(r, events.SourceNCMP, responses)
}

func responseFor(r *request.Request, target request.Target, code events.Code) events.Response {
	return events.Response{
		OperationID: r.Operations[target.Operation].WireID, IDs: []string{target.Name},
		StatusCode: code, StatusMessage: code.Message(),
	}
}

func (p *Publisher) batchRecord(r *request.Request, source string, responses []events.Response) kafka.Record {
	attributes := events.CloudEvent{ID: uuid.NewString(), Source: source, CorrelationID: r.ID, Destination: r.Topic, Time: time.Now()}
	return events.Batch{CloudEvent: attributes, Responses: responses}.Record(p.topic)
}

func envelope(r *request.Request) events.Envelope {
	return events.Envelope{ID: uuid.NewString(), CorrelationID: r.ID, Time: events.Timestamp(time.Now()), Target: r.Topic}
}
