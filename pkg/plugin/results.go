package plugin

import (
	"context"
	"encoding/json"
	"net/http"
	"time"

	"github.com/google/uuid"

	"example.com/ncmp/pkg/dmi"
	"example.com/ncmp/pkg/events"
	"example.com/ncmp/pkg/kafka"
	dmiv1 "example.com/ncmp/proto/dmi/v1"
)

// An encoder makes the event of one of a call's targets, which has data or a failure.
type encoder func(topic string, target int, data json.RawMessage, failure *Error) kafka.Record

// data is the result as the JSON object that an event holds.
func (r Result) data(ctx context.Context) (json.RawMessage, *Error) {
	if r.Err != nil {
		return nil, shown(ctx, r.Err)
	}
	// Broken JSON would spoil the whole event, and the client would wait for a timeout.
	answer, err := dmi.Answer{ContentType: r.Answer.ContentType, Body: r.Answer.Body}.Checked()
	if err != nil {
		return nil, &Error{Status: http.StatusBadGateway, Message: "the device's answer is not valid JSON in UTF-8"}
	}
	return events.Wrap(answer.Body, answer.ContentType, answer.IsJSON()), nil
}

// data is the failure as the JSON object that an event holds.
func (e *Error) data() json.RawMessage {
	var code events.Code
	if e.notSent {
		code = events.NotResponding
	}
	return dmi.WithRestconfErrors(events.ErrorData(e.Message, code), e.body())
}

func singleEvent(start *dmiv1.StartReadRequest) encoder {
	return func(topic string, _ int, data json.RawMessage, failure *Error) kafka.Record {
		envelope := events.Envelope{ID: uuid.NewString(), CorrelationID: start.GetRequestId(), Time: events.Timestamp(time.Now()), Target: start.GetTopic()}
		if failure != nil {
			return events.NewSingle(envelope, failure.Status, failure.data()).Record(topic)
		}
		return events.NewSingle(envelope, http.StatusOK, data).Record(topic)
	}
}

// batchEvent takes the operation id of each target.
func batchEvent(batch *dmiv1.StartBatchRequest, operations []string, targets []Target) encoder {
	return func(topic string, i int, data json.RawMessage, failure *Error) kafka.Record {
		code := events.ReadFailed
		switch {
		case failure == nil:
			code = events.Success
		case failure.notSent:
			code, data = events.NotResponding, failure.data()
		case failure.Status == http.StatusRequestEntityTooLarge:
			code = events.TooLarge
		case failure.Tag != "":
			data = failure.data()
		}
		return events.Batch{
			CloudEvent: events.CloudEvent{
				ID: uuid.NewString(), Source: events.SourceDMI, CorrelationID: batch.GetRequestId(), Destination: batch.GetTopic(), Time: time.Now(),
			},
			Responses: []events.Response{{
				OperationID: operations[i], IDs: []string{targets[i].Device.ID},
				ResourceIdentifier: targets[i].Read.Resource, Options: targets[i].Read.Options,
				StatusCode: code, StatusMessage: code.Message(), Result: data,
			}},
		}.Record(topic)
	}
}
