package main

import (
	"context"
	"net"
	"time"

	"github.com/IBM/sarama"
	"github.com/google/uuid"
	"github.com/jackc/pgx/v5/pgxpool"
	"github.com/rs/zerolog"
	"google.golang.org/grpc"
	"google.golang.org/protobuf/proto"

	"example.com/ncmp/pkg/dmi"
	"example.com/ncmp/pkg/events"
	"example.com/ncmp/pkg/groupcommit"
	dmiv1 "example.com/ncmp/proto/dmi/v1"
	"example.com/ncmp/test/bench/load"
)

// forwarder relays batch results and changes with no ledger. A single read is one row, which is stored before it is
// accepted, and marked before its result is delivered. Reads that wait together share a statement and a commit.
type forwarder struct {
	dmiv1.UnimplementedDmiServer
	settings
	db       *pgxpool.Pool
	plugins  *dmi.Plugins
	producer sarama.AsyncProducer

	accepted *groupcommit.Group[*dmiv1.StartReadRequest]
	answered *groupcommit.Group[string]
}

func (s settings) startForwarder(ctx context.Context) {
	pool, kafka := must(pgxpool.ParseConfig(s.Database)), load.KafkaConfig()
	pool.MaxConns, pool.ConnConfig.RuntimeParams["enable_seqscan"] = 16, "off" // as NCMP's
	kafka.Producer.Return.Successes, kafka.Consumer.Offsets.Initial = true, sarama.OffsetOldest
	f := &forwarder{
		settings: s, db: must(pgxpool.NewWithConfig(ctx, pool)), plugins: must(dmi.NewPlugins(s.Settings, zerolog.Nop())), producer: must(sarama.NewAsyncProducer(s.Brokers, kafka)),
	}
	must(f.db.Exec(ctx, `CREATE TABLE IF NOT EXISTS baseline (id TEXT PRIMARY KEY, state TEXT NOT NULL, request BYTEA NOT NULL)`))
	const maxGroup = 256
	f.accepted, f.answered = groupcommit.New(maxGroup, f.accept), groupcommit.New(maxGroup, f.answer)
	go f.accepted.Run(context.WithoutCancel(ctx))
	go f.answered.Run(context.WithoutCancel(ctx))
	go func() { check(<-f.producer.Errors()) }()
	go func() {
		for message := range f.producer.Successes() {
			message.Metadata.(func())()
		}
	}()
	for _, topic := range []string{s.Results, s.ChangesIn} {
		group := must(sarama.NewConsumerGroup(s.Brokers, topic, kafka))
		go func() {
			for ctx.Err() == nil {
				check(group.Consume(ctx, []string{topic}, f))
			}
		}()
	}
	server, listener := grpc.NewServer(), must(new(net.ListenConfig).Listen(ctx, "tcp", s.GRPCAddr))
	dmiv1.RegisterDmiServer(server, f)
	go func() { check(server.Serve(listener)) }()
}

func (f *forwarder) accept(ctx context.Context, reads []*dmiv1.StartReadRequest) error {
	ids, requests := make([]string, len(reads)), make([][]byte, len(reads))
	for i, read := range reads {
		ids[i], requests[i] = read.GetRequestId(), must(proto.Marshal(read))
	}
	_, err := f.db.Exec(ctx, `INSERT INTO baseline SELECT unnest($1::text[]), 'accepted', unnest($2::bytea[])`, ids, requests)
	return err
}

func (f *forwarder) answer(ctx context.Context, ids []string) error {
	_, err := f.db.Exec(ctx, `UPDATE baseline SET state = 'answered' WHERE id = ANY((SELECT $1::text[])::text[])`, ids)
	return err
}

func (f *forwarder) StartRead(ctx context.Context, start *dmiv1.StartReadRequest) (*dmiv1.StartReadResponse, error) {
	check(f.accepted.Do(ctx, start))
	go func() {
		must(must(f.plugins.At(f.pluginOf(start.GetRead().GetHandle()))).StartRead(context.Background(), start))
	}()
	return &dmiv1.StartReadResponse{}, nil
}

func (*forwarder) Setup(sarama.ConsumerGroupSession) error   { return nil }
func (*forwarder) Cleanup(sarama.ConsumerGroupSession) error { return nil }

func (f *forwarder) ConsumeClaim(session sarama.ConsumerGroupSession, claim sarama.ConsumerGroupClaim) error {
	for message := range claim.Messages() {
		done := func() { session.MarkMessage(message, "") }
		switch destination := load.Header(message, events.HeaderDestination); {
		case message.Topic == f.ChangesIn:
			if f.SecondTopic != "" {
				f.copy(message, f.SecondTopic, func() {})
			}
			f.copy(message, f.ChangesOut, done)
		case destination != "":
			f.copy(message, destination, done)
		default:
			go f.forward(message, done)
		}
	}
	return nil
}

func (f *forwarder) copy(message *sarama.ConsumerMessage, topic string, done func()) {
	headers := make([]sarama.RecordHeader, len(message.Headers))
	for i, header := range message.Headers {
		headers[i] = *header
	}
	f.producer.Input() <- &sarama.ProducerMessage{
		Topic: topic, Key: sarama.ByteEncoder(message.Key), Value: sarama.ByteEncoder(message.Value), Headers: headers, Metadata: done,
	}
}

func (f *forwarder) forward(message *sarama.ConsumerMessage, done func()) {
	single := must(events.DecodeSingle(message.Value))
	check(f.answered.Do(context.Background(), single.CorrelationID))
	record := single.Forwarded(single.Target, uuid.NewString(), time.Now())
	f.producer.Input() <- &sarama.ProducerMessage{Topic: record.Topic, Key: sarama.ByteEncoder(record.Key), Value: sarama.ByteEncoder(record.Value), Metadata: done}
}
