package conformance

import (
	"context"
	"maps"
	"net/http"
	"slices"

	"github.com/google/uuid"

	"example.com/ncmp/pkg/dmi"
	"example.com/ncmp/pkg/events"
	"example.com/ncmp/pkg/kafka"
	dmiv1 "example.com/ncmp/proto/dmi/v1"
)

// clientTopic is only named in events. Nothing is published to it.
const clientTopic = "ncmp-conformance"

const plainReadsInstead = skip("the plugin refuses the call, so NCMP makes plain reads")

func hasStatus(err error, statuses ...int) bool {
	return err != nil && slices.Contains(statuses, dmi.AsError(err).Status)
}

func asEventData(answer dmi.Answer) []byte {
	return events.Wrap(answer.Body, answer.ContentType, answer.IsJSON())
}

// singleResult is what an async read came to, by whichever way the plugin chose.
type singleResult struct {
	status int
	data   []byte
	// received says how it arrived.
	received string
}

func (s *session) startRead(ctx context.Context, resource string) (singleResult, error) {
	results, err := s.open(ctx, s.kafka.Topics.Results)
	if err != nil {
		return singleResult{}, err
	}
	id := uuid.NewString()
	answer, err := s.plugin.StartRead(ctx, &dmiv1.StartReadRequest{RequestId: id, Topic: clientTopic, Read: s.readOf(dmi.Running, resource)})
	switch {
	case hasStatus(err, http.StatusMethodNotAllowed, http.StatusNotImplemented):
		return singleResult{}, plainReadsInstead
	case err != nil:
		return singleResult{status: dmi.AsError(err).Status, received: outcome(answer, err)}, nil
	case answer.Status != 0:
		return singleResult{answer.Status, asEventData(answer), outcome(answer, nil)}, nil
	}
	record, err := results.next("a DmiAsyncRequestResponseEvent", id)
	if err != nil {
		return singleResult{}, err
	}
	event, err := events.DecodeSingle(record.Value)
	switch {
	case err != nil:
		return singleResult{}, wrong(record, "a DmiAsyncRequestResponseEvent, but %v", err)
	case event.CorrelationID != id:
		return singleResult{}, wrong(record, "the request id %s as eventCorrelationId", id)
	case event.Target != clientTopic:
		return singleResult{}, wrong(record, "the topic %s as eventTarget", clientTopic)
	}
	status, _ := event.Code.Number()
	return singleResult{status, event.Data, headOf(record) + " " + string(record.Value)}, nil
}

func (s *session) asyncRead(ctx context.Context) error {
	plain, err := s.plainAnswer(ctx)
	if err != nil {
		return err
	}
	result, err := s.startRead(ctx, s.Resource)
	if err == nil && (result.status != http.StatusOK || !sameJSON(result.data, asEventData(plain))) {
		return expected("status 200 and what a plain read gave: "+string(asEventData(plain)), "%s", result.received)
	}
	return err
}

func (s *session) asyncReadMissing(ctx context.Context) error {
	result, err := s.startRead(ctx, s.Missing)
	if err == nil && result.status/100 != 4 {
		return expected("a status such as 404", "%s", result.received)
	}
	return err
}

func (s *session) batch(ctx context.Context) error {
	plain, err := s.plainAnswer(ctx)
	if err != nil {
		return err
	}
	results, err := s.open(ctx, s.kafka.Topics.Results)
	if err != nil {
		return err
	}
	// The failure is between the others, as it must not end the batch. Each maps to its data, or to nil.
	open := map[string][]byte{"1-first": asEventData(plain), "2-missing": nil, "3-last": asEventData(plain)}
	batch := &dmiv1.StartBatchRequest{RequestId: uuid.NewString(), Topic: clientTopic}
	for _, id := range slices.Sorted(maps.Keys(open)) {
		resource := &dmiv1.Resource{Datastore: dmi.Running, Identifier: s.Resource}
		if open[id] == nil {
			resource.Identifier = s.Missing
		}
		batch.Reads = append(batch.Reads, &dmiv1.BatchRead{OperationId: id, Resource: resource, Handles: []*dmiv1.Handle{s.handle}})
	}
	if err := s.plugin.StartBatch(ctx, batch); hasStatus(err, http.StatusNotFound, http.StatusMethodNotAllowed, http.StatusNotImplemented) {
		return plainReadsInstead
	} else if err != nil {
		return succeeded("the batch to be accepted, or refused as unimplemented", err)
	}
	wanted := maps.Clone(open)
	for len(open) > 0 {
		record, err := results.next("a DataOperationEvent for the operation "+slices.Min(slices.Collect(maps.Keys(open))), batch.GetRequestId())
		if err != nil {
			return err
		}
		responses, err := s.responsesIn(record, batch.GetRequestId(), wanted)
		if err != nil {
			return err
		}
		for _, response := range responses {
			delete(open, response.OperationID)
		}
	}
	return nil
}

func (s *session) responsesIn(record kafka.Record, requestID string, wanted map[string][]byte) ([]events.Response, error) {
	if err := requireCloudEvent(record); err != nil {
		return nil, err
	}
	event, err := events.DecodeBatch(record)
	switch {
	case !events.IsBatch(record):
		return nil, wrong(record, "the ce_type %s", events.BatchType)
	case err != nil:
		return nil, wrong(record, "a DataOperationEvent, but %v", err)
	case event.CorrelationID != requestID:
		return nil, wrong(record, "the request id %s as ce_correlationid", requestID)
	case event.Destination != clientTopic:
		return nil, wrong(record, "the topic %s as ce_destination", clientTopic)
	}
	for _, r := range event.Responses {
		switch data, asked := wanted[r.OperationID]; {
		case !asked:
			return nil, wrong(record, "an operationId of the request")
		case !slices.Equal(r.IDs, []string{s.Device}):
			return nil, wrong(record, "the ids [%q]", s.Device)
		case data == nil && r.StatusCode.Succeeded():
			return nil, wrong(record, "a statusCode from 100 up, such as 103, for the missing resource")
		case data != nil && (!r.StatusCode.Succeeded() || !sameJSON(r.Result, data)):
			return nil, wrong(record, "the statusCode 0, and as result what a plain read gave: %s", data)
		}
	}
	return event.Responses, nil
}
