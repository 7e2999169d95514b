package events

import (
	"encoding/json"
	"time"

	"github.com/google/uuid"
	"google.golang.org/protobuf/types/known/timestamppb"

	"example.com/ncmp/pkg/kafka"
	ncmpv1 "example.com/ncmp/proto/ncmp/v1"
)

// The events that speak of a whole request. Upstream has none.
const (
	// CompletionType follows a request's last result, if the client asked for it.
	CompletionType = "org.onap.ncmp.request.completed"
	// RefusalType answers a request by message that was not accepted.
	RefusalType = "org.onap.ncmp.request.refused"
	// HeaderRequestID is set where ce_correlationid is not the request id.
	HeaderRequestID = "ce_requestid"
)

// RequestStatus is how far a request has come, in REST and in the completion event.
type RequestStatus struct {
	RequestID     string    `json:"requestId"`
	State         string    `json:"state"`
	Topic         string    `json:"topic,omitempty"`
	CorrelationID string    `json:"correlationId,omitempty"`
	Keep          bool      `json:"keep"`
	AcceptedAt    time.Time `json:"acceptedAt"`
	Deadline      time.Time `json:"deadline"`
	CancelledAt   time.Time `json:"cancelledAt,omitzero"`
	CancelledBy   string    `json:"cancelledBy,omitempty"`
	FinishedAt    time.Time `json:"finishedAt,omitzero"`
	Counts        Counts    `json:"counts"`
}

// Counts add up: Total is Pending, Succeeded and Failed. Cancelled and Unknown are among the Failed.
type Counts struct {
	Total         int32 `json:"total"`
	Pending       int32 `json:"pending"`
	Succeeded     int32 `json:"succeeded"`
	Failed        int32 `json:"failed"`
	Cancelled     int32 `json:"cancelled"`
	Unknown       int32 `json:"unknown"`
	Undeliverable int32 `json:"undeliverable"`
}

// StatusOf gives a status the form that clients see.
func StatusOf(s *ncmpv1.RequestStatus) RequestStatus {
	timeOf := func(t *timestamppb.Timestamp) time.Time {
		if t == nil {
			return time.Time{}
		}
		return t.AsTime()
	}
	c := s.GetCounts()
	return RequestStatus{
		RequestID: s.GetRequestId(), State: s.GetState(), Topic: s.GetTopic(), CorrelationID: s.GetCorrelationId(), Keep: s.GetKeep(),
		AcceptedAt: timeOf(s.GetAccepted()), Deadline: timeOf(s.GetDeadline()), FinishedAt: timeOf(s.GetFinished()),
		CancelledAt: timeOf(s.GetCancelled()), CancelledBy: s.GetCancelledBy(),
		Counts: Counts{
			Total: c.GetTotal(), Pending: c.GetTotal() - c.GetSucceeded() - c.GetFailed(), Succeeded: c.GetSucceeded(), Failed: c.GetFailed(),
			Cancelled: c.GetCancelled(), Unknown: c.GetUnknown(), Undeliverable: c.GetUndeliverable(),
		},
	}
}

// Completion is the summary of a request that has ended. It is the same however often it is made.
func (s RequestStatus) Completion() kafka.Record {
	attributes := CloudEvent{ID: StableID("completion:" + s.RequestID), Source: SourceNCMP, Type: CompletionType, Destination: s.Topic, Time: s.FinishedAt}
	attributes.Correlate(s.RequestID, s.CorrelationID)
	return kafka.Record{Topic: s.Topic, Key: []byte(s.RequestID), Headers: attributes.Headers(), Value: asData(s)}
}

// Correlate ties an event to a request, which the client may know by an id of its own.
func (e *CloudEvent) Correlate(requestID, clientsID string) {
	if e.CorrelationID = requestID; clientsID != "" {
		e.CorrelationID = clientsID
		e.Extensions = append(e.Extensions, kafka.Header{Key: HeaderRequestID, Value: requestID})
	}
}

// RefusalOf answers a request by message with the error that REST would have given.
func RefusalOf(request CloudEvent, id string, at time.Time, restError json.RawMessage) kafka.Record {
	attributes := CloudEvent{ID: id, Source: SourceNCMP, Type: RefusalType, CorrelationID: request.ID, Destination: request.Destination, Time: at}
	return kafka.Record{Topic: request.Destination, Key: []byte(request.ID), Headers: attributes.Headers(), Value: asData(restError)}
}

// StableID is an event id that depends on name alone.
func StableID(name string) string {
	return uuid.NewSHA1(uuid.NameSpaceURL, []byte("urn:ncmp:"+name)).String()
}

// asData wraps a payload as upstream's events do.
func asData(payload any) []byte {
	return appendJSON(nil, map[string]any{"data": payload})
}

// Link leads to a result that was too large for Kafka.
type Link struct {
	URL         string `json:"url"`
	Size        int    `json:"size"`
	SHA256      string `json:"sha256"`
	ContentType string `json:"contentType"`
}

// Data is the result of a target with code 112.
func (l Link) Data() json.RawMessage {
	return appendJSON(nil, struct {
		Details string `json:"errorDetails"`
		Code    Code   `json:"statusCode"`
		Link
	}{TooLarge.Message(), TooLarge, l})
}
