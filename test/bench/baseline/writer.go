package main

import (
	"context"
	"slices"
	"sync"

	"github.com/IBM/sarama"
	"golang.org/x/sync/errgroup"

	"example.com/ncmp/pkg/dmi"
	"example.com/ncmp/pkg/events"
	dmiv1 "example.com/ncmp/proto/dmi/v1"
	"example.com/ncmp/test/bench/load"
)

// writer calls the plugin for each target, and publishes the results straight to the client's topic. It stores nothing.
type writer struct {
	settings
	plugins  *dmi.Plugins
	producer sarama.AsyncProducer
}

func (s settings) newWriter(plugins *dmi.Plugins) *writer {
	w := &writer{s, plugins, must(sarama.NewAsyncProducer(s.Brokers, load.KafkaConfig()))}
	go func() { check(<-w.producer.Errors()) }()
	return w
}

func (w *writer) write(requestID, topic string, o operation) {
	var calls errgroup.Group
	calls.SetLimit(w.MaxCalls / 2) // the most that NCMP gives one request
	for chunk := range slices.Chunk(o.TargetIDs, 500) {
		var written sync.WaitGroup
		ids := make([]string, len(chunk))
		for i, reference := range chunk {
			handle := handleOf(reference)
			ids[i] = handle.GetId()
			written.Add(1)
			calls.Go(func() error {
				defer written.Done()
				must(must(w.plugins.At(w.pluginOf(handle))).Write(context.Background(), &dmiv1.WriteRequest{
					Handle: handle, Operation: dmiv1.WriteOperation_WRITE_OPERATION_UPDATE,
					ResourceIdentifier: o.ResourceIdentifier, DataType: "application/json", Data: o.Data,
				}))
				return nil
			})
		}
		go func() {
			written.Wait()
			w.publish(requestID, topic, events.Response{OperationID: o.OperationID, IDs: ids, StatusCode: "0"})
		}()
	}
}

func (w *writer) publish(requestID, topic string, response events.Response) {
	record := events.Batch{RequestID: requestID, Responses: []events.Response{response}}.Record(topic)
	w.producer.Input() <- &sarama.ProducerMessage{
		Topic: topic, Key: sarama.ByteEncoder(record.Key), Value: sarama.ByteEncoder(record.Value),
		Headers: []sarama.RecordHeader{{Key: []byte("ce_correlationid"), Value: []byte(requestID)}},
	}
}
