// Package messages takes requests from Kafka: a CloudEvent does what POST /ncmp/v1/data does.
package messages

import (
	"cmp"
	"context"
	"encoding/json"
	"errors"
	"fmt"
	"strings"
	"time"
	"unicode/utf8"

	"github.com/google/uuid"
	"github.com/rs/zerolog"
	"go.opentelemetry.io/otel/trace"

	"google.golang.org/protobuf/types/known/timestamppb"

	"example.com/ncmp/internal/jsonbody"
	"example.com/ncmp/internal/problem"

	"example.com/ncmp/internal/budget"
	"example.com/ncmp/pkg/backoff"
	"example.com/ncmp/pkg/events"
	"example.com/ncmp/pkg/kafka"
	"example.com/ncmp/pkg/service"
	"example.com/ncmp/pkg/tracing"
	ncmpv1 "example.com/ncmp/proto/ncmp/v1"
	"example.com/ncmp/services/ncmp-gateway/internal/audit"
	"example.com/ncmp/services/ncmp-gateway/internal/operation"
	"example.com/ncmp/services/ncmp-gateway/internal/params"
)

// maxMessageIDBytes bounds what the ledger indexes, and every result repeats.
const maxMessageIDBytes = 1024

// Consumer hands each message to operation.Service, and answers one that is refused.
type Consumer struct {
	Operations  *operation.Service
	Producer    *kafka.Producer
	DeadLetters *kafka.DeadLetters
}

type message struct {
	events.CloudEvent
	options *params.Set
	body    []byte
	sent    time.Time
	// unhonoured is as in operation.Request.
	unhonoured error
}

// Handle is a kafka.Handler. It takes one request at a time, so writes keep the order of their partition.
func (m Consumer) Handle(ctx context.Context, records []kafka.Record) error {
	for _, record := range records {
		// Overload is waited out. A refusal could be followed by an acceptance, should the record be read again.
		for failures := 1; ; failures++ {
			err := m.handle(service.WithRequestID(ctx, uuid.NewString()), record)
			if err == nil {
				break
			}
			zerolog.Ctx(ctx).Warn().Err(err).Int64("offset", record.Offset).Msg("cannot take the request yet")
			if !backoff.Outage().Wait(ctx, failures) {
				return err
			}
		}
	}
	return nil
}

func (m Consumer) handle(ctx context.Context, record kafka.Record) (err error) {
	ctx, span := tracing.Begin(ctx, tracing.Read(record.Header), trace.SpanKindConsumer, "process "+record.Topic)
	defer func() { span.End(err != nil) }()
	span.Text("ncmp.request_id", service.RequestID(ctx))
	request, err := parseMessage(record)
	if err == nil {
		err = m.accept(ctx, request)
	}
	refusal, refused := errors.AsType[*problem.Problem](err)
	if !refused || problem.IsTemporary(err) {
		return err
	}
	if request.ID != "" && m.Operations.Topics.CheckClientTopic(request.Destination) == nil {
		err := m.Producer.Send(ctx, refusalRecord(request, record, refusal))[0]
		if !errors.Is(err, kafka.ErrUnknownTopic) && !kafka.Permanent(err) {
			return err
		}
	}
	// The request is kept, not its refusal: it can be replayed once its topic exists.
	return m.DeadLetters.Write(ctx, kafka.DeadLetter{Origin: record, Reason: kafka.Unreadable, Details: refusal.Error()})
}

func (m Consumer) accept(ctx context.Context, request message) (err error) {
	r := operation.Request{
		ID: service.RequestID(ctx), Form: ncmpv1.Form_FORM_BATCH, CorrelationID: request.ID, Key: []string{"message", request.Source, request.ID},
		Sent: timestamppb.New(request.sent), Unhonoured: request.unhonoured, Memory: m.Operations.Memory.NewBuffer(budget.Owner{}),
	}
	defer r.Memory.Release()
	if r.Options, err = operation.ParseOptions(request.options, r.Form); err != nil {
		return err
	}
	if r.Batch, err = m.Operations.Limits.ParseBatch(request.body); err != nil {
		return err
	}
	_, err = m.Operations.Submit(zerolog.Ctx(ctx).With().Str("source", audit.Text(request.Source)).Logger().WithContext(ctx), r)
	return err
}

func refusalRecord(request message, record kafka.Record, p *problem.Problem) kafka.Record {
	body, _ := json.Marshal(p) // strings always encode
	id := events.StableID(fmt.Sprintf("refusal:%d:%d:%s:%s", record.Partition, record.Offset, request.ID, body))
	return events.RefusalOf(request.CloudEvent, id, record.Time.Truncate(time.Millisecond), body)
}

// parseMessage reads a CloudEvent in binary or structured mode. With an error it returns the attributes that it found.
func parseMessage(record kafka.Record) (message, error) {
	record, err := events.InBinaryMode(record)
	if err != nil {
		return message{}, jsonbody.Invalid("It is %v.", err)
	}
	body, err := jsonbody.ToUTF8(record.Value)
	var members map[string]json.RawMessage
	if err == nil {
		err = jsonbody.Decode(body, &members)
	}
	attribute := func(name string) string { return record.Header("ce_" + name) }
	// ONAP's events wrap their payload once more.
	if len(members) == 1 && members["data"] != nil {
		body = members["data"]
	}
	m := message{body: body, sent: record.Time, options: &params.Set{Values: map[string]string{}}}
	m.Source, m.Destination = attribute("source"), attribute("destination")
	for option, name := range map[string]string{"topic": "destination", "timeout": "timeout", "keep": "keep", "completion": "completion", "comment": "comment"} {
		if value := attribute(name); value != "" {
			m.options.Values[option] = value
		}
	}
	for _, header := range record.Headers {
		m.unhonoured = cmp.Or(m.unhonoured, params.RefuseRestraint(strings.TrimPrefix(header.Key, "ce_"), header.Value))
	}
	id := attribute("id")
	if id == "" || len(id) > maxMessageIDBytes || !utf8.ValidString(id) || strings.ContainsRune(id, 0) {
		return m, problem.Invalid("The message has no usable ce_id", "It must be text of 1 to %d bytes.", maxMessageIDBytes)
	}
	m.ID = id
	switch {
	case m.Source == "":
		return m, problem.Invalid("The message has no ce_source", "With ce_id, it is the request's idempotency key.")
	case m.Destination == "" && !m.options.Has("keep"):
		return m, problem.Invalid("The message has no ce_destination", "It names the topic for the results.")
	}
	return m, err
}
