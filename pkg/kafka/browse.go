package kafka

import (
	"context"
	"errors"
	"slices"

	"github.com/IBM/sarama"
)

// Browser reads parts of one topic, outside any group. It sees aborted records too.
type Browser struct {
	cluster *Cluster
	client  sarama.Client
	topic   string
}

// Span is the offsets of a partition from First up to but without End.
type Span struct {
	Partition  int32
	First, End int64
}

// Browse connects. Its calls, and those of the Browser, are bounded by the connection's timeouts.
func (c *Cluster) Browse(topic string) (*Browser, error) {
	client, err := sarama.NewClient(c.brokers, c.baseConfig())
	if err != nil {
		return nil, c.unreachable(err)
	}
	return &Browser{cluster: c, client: client, topic: topic}, nil
}

// Spans returns what each partition holds now, in the order of partitions.
func (b *Browser) Spans() ([]Span, error) {
	partitions, err := b.client.Partitions(b.topic)
	if err != nil {
		return nil, b.failure(err)
	}
	var spans []Span
	for _, partition := range slices.Sorted(slices.Values(partitions)) {
		first, firstErr := b.client.GetOffset(b.topic, partition, sarama.OffsetOldest)
		end, endErr := b.client.GetOffset(b.topic, partition, sarama.OffsetNewest)
		if err := errors.Join(firstErr, endErr); err != nil {
			return nil, b.failure(err)
		}
		spans = append(spans, Span{partition, first, end})
	}
	return spans, nil
}

// Read visits the records of a span in order. It fetches by hand, since a
// consumer never says that the rest of a span is only transaction markers.
func (b *Browser) Read(ctx context.Context, span Span, visit func(Record)) error {
	for span.First < span.End && ctx.Err() == nil {
		batches, err := b.fetch(span)
		if err != nil {
			return b.failure(err)
		}
		for _, batch := range batches {
			for _, r := range batch.Records {
				if offset := batch.FirstOffset + r.OffsetDelta; !batch.Control && offset >= span.First && offset < span.End {
					visit(recordOf(&sarama.ConsumerMessage{
						Topic: b.topic, Partition: span.Partition, Offset: offset, Timestamp: batch.FirstTimestamp.Add(r.TimestampDelta),
						Key: r.Key, Value: r.Value, Headers: r.Headers,
					}))
				}
			}
			span.First = max(span.First, batch.LastOffset()+1)
		}
		if len(batches) == 0 {
			break
		}
	}
	return ctx.Err()
}

func (b *Browser) fetch(span Span) (batches []*sarama.RecordBatch, err error) {
	// A broker sends the first batch whole, however large it is.
	const maxBytes, noSession, anyLeaderEpoch = 1 << 20, -1, -1
	leader, err := b.client.Leader(b.topic, span.Partition)
	if err != nil {
		return nil, err
	}
	request := &sarama.FetchRequest{Version: 11, MaxBytes: maxBytes, SessionEpoch: noSession}
	request.AddBlock(b.topic, span.Partition, span.First, maxBytes, anyLeaderEpoch)
	response, err := leader.Fetch(request)
	if err != nil {
		return nil, err
	}
	block := response.GetBlock(b.topic, span.Partition)
	if block == nil {
		return nil, sarama.ErrIncompleteResponse
	}
	if block.Err != sarama.ErrNoError {
		return nil, block.Err
	}
	for _, records := range block.RecordsSet {
		if batch := records.RecordBatch; batch != nil && !batch.PartialTrailingRecord {
			batches = append(batches, batch)
		}
	}
	return batches, nil
}

func (b *Browser) failure(err error) error {
	if errors.Is(err, sarama.ErrUnknownTopicOrPartition) {
		return topicError(b.topic, sarama.ErrUnknownTopicOrPartition)
	}
	return b.cluster.unreachable(err)
}

// Close disconnects.
func (b *Browser) Close() error {
	return b.client.Close()
}
