package serve

import (
	"context"
	"errors"
	"net/http"
	"sync"
	"time"

	"github.com/google/uuid"
	"github.com/rs/zerolog"
	"golang.org/x/sync/semaphore"

	"example.com/ncmp/pkg/backoff"
	"example.com/ncmp/pkg/dmi"
	"example.com/ncmp/pkg/events"
	"example.com/ncmp/pkg/kafka"
	"example.com/ncmp/pkg/service"
	"example.com/ncmp/pkg/tracing"
	dmiv1 "example.com/ncmp/proto/dmi/v1"
	"example.com/ncmp/services/dmi-plugin-stub/internal/device"
	"example.com/ncmp/services/dmi-plugin-stub/internal/tree"
)

const (
	// maxPending bounds the targets that have been accepted and not yet answered.
	maxPending = 200_000
	// publishBytes is how much is read from devices before it is published.
	publishBytes = 4 << 20
)

// Replies answers async requests on Kafka. Run must be running.
type Replies struct {
	producer *kafka.Producer
	topic    string
	room     *semaphore.Weighted
	accepted chan []reply
}

// A reply is one target's result, yet to be read from its device.
type reply struct {
	device device.Device
	query  device.Query
	// invalid is why the query cannot be answered.
	invalid error
	encode  func(dmi.Answer, *failure) kafka.Record
}

// NewReplies returns Replies that go to NCMP's result topic.
func NewReplies(producer *kafka.Producer, topic string) *Replies {
	return &Replies{producer: producer, topic: topic, room: semaphore.NewWeighted(maxPending), accepted: make(chan []reply)}
}

func (r *Replies) single(call tracing.Parent, start *dmiv1.StartReadRequest, d device.Device) error {
	query, invalid := device.NewQuery(start.GetRead().GetResource(), start.GetRead().GetAccept())
	return r.accept([]reply{{d, query, invalid, func(answer dmi.Answer, f *failure) kafka.Record {
		envelope := events.Envelope{ID: uuid.NewString(), CorrelationID: start.GetRequestId(), Time: events.Timestamp(time.Now()), Target: start.GetTopic()}
		if f != nil {
			return events.NewSingle(envelope, f.Status, events.ErrorData(f.Message, "")).Record(r.topic).Traced(call)
		}
		return events.NewSingle(envelope, answer.Status, events.Wrap(answer.Body, answer.ContentType, answer.IsJSON())).Record(r.topic).Traced(call)
	}}})
}

// batch takes one device for each handle of each read, in order.
func (r *Replies) batch(call tracing.Parent, batch *dmiv1.StartBatchRequest, devices []device.Device) error {
	replies := make([]reply, 0, len(devices))
	for _, read := range batch.GetReads() {
		query, invalid := device.NewQuery(read.GetResource(), batch.GetAccept())
		for _, handle := range read.GetHandles() {
			replies = append(replies, reply{devices[len(replies)], query, invalid, func(answer dmi.Answer, f *failure) kafka.Record {
				attributes := events.CloudEvent{
					ID: uuid.NewString(), Source: events.SourceDMI, CorrelationID: batch.GetRequestId(), Destination: batch.GetTopic(), Time: time.Now(),
				}
				return events.Batch{CloudEvent: attributes, Responses: []events.Response{response(read, handle, answer, f)}}.Record(r.topic).Traced(call)
			}})
		}
	}
	return r.accept(replies)
}

func response(read *dmiv1.BatchRead, handle *dmiv1.Handle, answer dmi.Answer, f *failure) events.Response {
	r := events.Response{
		OperationID: read.GetOperationId(), IDs: []string{handle.GetId()},
		ResourceIdentifier: read.GetResource().GetIdentifier(), Options: read.GetResource().GetOptions(),
	}
	switch {
	case f == nil:
		r.StatusCode, r.Result = events.Success, events.Wrap(answer.Body, answer.ContentType, answer.IsJSON())
	case f.Status == http.StatusRequestEntityTooLarge:
		r.StatusCode = events.TooLarge
	default:
		r.StatusCode = events.ReadFailed
	}
	r.StatusMessage = r.StatusCode.Message()
	return r
}

func (r *Replies) accept(replies []reply) error {
	if !r.room.TryAcquire(int64(len(replies))) {
		return &tree.Error{Status: http.StatusTooManyRequests, Message: "the plugin has too many results to publish"}
	}
	r.accepted <- replies
	return nil
}

// Run publishes until ctx ends, and then gives what it has accepted a moment to finish.
func (r *Replies) Run(ctx context.Context) {
	finishing, stop := service.WithGrace(ctx, 3*time.Second)
	defer stop()
	var publishers sync.WaitGroup
	defer publishers.Wait()
	for {
		select {
		case replies := <-r.accepted:
			byDelay := map[device.Duration][]reply{}
			for _, reply := range replies {
				if behaviour := reply.device.Behaviour.On(device.DataCalls); behaviour.Silent {
					r.room.Release(1)
				} else {
					byDelay[behaviour.Delay] = append(byDelay[behaviour.Delay], reply)
				}
			}
			for delay, due := range byDelay {
				publishers.Go(func() { r.publishAfter(finishing, time.Duration(delay), due) })
			}
		case <-ctx.Done():
			return
		}
	}
}

func (r *Replies) publishAfter(ctx context.Context, delay time.Duration, replies []reply) {
	defer r.room.Release(int64(len(replies)))
	backoff.Sleep(ctx, delay)
	for len(replies) > 0 && ctx.Err() == nil {
		var records []kafka.Record
		for size := 0; size < publishBytes && len(records) < len(replies); size += records[len(records)-1].Size() {
			records = append(records, replies[len(records)].record(ctx))
		}
		var again []kafka.Record
		for i, err := range r.producer.Send(ctx, records...) {
			if errors.Is(err, kafka.ErrTooLarge) {
				again = append(again, replies[i].encode(dmi.Answer{}, &failure{http.StatusRequestEntityTooLarge, events.TooLarge.Message()}))
			} else if err != nil {
				again = append(again, records[i])
			}
		}
		if err := r.producer.Publish(ctx, again...); err != nil {
			zerolog.Ctx(ctx).Warn().Err(err).Msg("results were not published")
		}
		replies = replies[len(records):]
	}
}

func (r reply) record(ctx context.Context) kafka.Record {
	var answer dmi.Answer
	err := errors.Join(r.invalid, r.device.Behaviour.On(device.DataCalls).Failure())
	if err == nil {
		answer, err = r.device.Read(r.query)
	}
	if err != nil {
		return r.encode(dmi.Answer{}, failed(ctx, err))
	}
	return r.encode(answer, nil)
}
