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
	dmiv1 "example.com/ncmp/proto/dmi/v1"
	"example.com/ncmp/test/bench/load"
)

// forwarder relays batch results and changes with no ledger, and commits each step of a single read by itself.
type forwarder struct {
	dmiv1.UnimplementedDmiServer
	settings
	db       *pgxpool.Pool
	plugins  *dmi.Plugins
	producer sarama.AsyncProducer
}

func (s settings) startForwarder(ctx context.Context) {
	pool, kafka := must(pgxpool.ParseConfig(s.Database)), load.KafkaConfig()
	pool.MaxConns = 16 // as NCMP's
	kafka.Producer.Return.Successes, kafka.Consumer.Offsets.Initial = true, sarama.OffsetOldest
	f := &forwarder{
		settings: s, db: must(pgxpool.NewWithConfig(ctx, pool)), plugins: must(dmi.NewPlugins(s.Settings, zerolog.Nop())), producer: must(sarama.NewAsyncProducer(s.Brokers, kafka)),
	}
	f.commit(`CREATE TABLE IF NOT EXISTS baseline (id TEXT PRIMARY KEY, state TEXT NOT NULL, request BYTEA NOT NULL)`)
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

func (f *forwarder) commit(statement string, args ...any) {
	must(f.db.Exec(context.Background(), statement, args...))
}

func (f *forwarder) step(id, state string) {
	f.commit(`UPDATE baseline SET state = $1 WHERE id = $2`, state, id)
}

func (f *forwarder) StartRead(_ context.Context, start *dmiv1.StartReadRequest) (*dmiv1.StartReadResponse, error) {
	f.commit(`INSERT INTO baseline VALUES ($1, 'accepted', $2)`, start.GetRequestId(), must(proto.Marshal(start)))
	go func() {
		f.step(start.GetRequestId(), "sent")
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
	f.step(single.CorrelationID, "answered")
	record, stored := single.Forwarded(single.Target, uuid.NewString(), time.Now()), make(chan struct{})
	f.producer.Input() <- &sarama.ProducerMessage{
		Topic: record.Topic, Key: sarama.ByteEncoder(record.Key), Value: sarama.ByteEncoder(record.Value), Metadata: func() { close(stored) },
	}
	<-stored
	f.step(single.CorrelationID, "delivered")
	done()
}
