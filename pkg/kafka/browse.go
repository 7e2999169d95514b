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

// TopicID changes when the topic is created again. It is empty if the broker has no topic ids.
// It also has the Browser learn of new partitions and leaders.
func (b *Browser) TopicID() (string, error) {
	if err := b.client.RefreshMetadata(b.topic); err != nil {
		return "", b.failure(err)
	}
	leader, err := b.client.Leader(b.topic, 0)
	if err != nil {
		return "", b.failure(err)
	}
	id, err := topicIDAt(leader, b.client.Config().Version, b.topic)
	if err != nil {
		return "", b.failure(err)
	}
	return string(id), nil
}

// Read visits the records of a span in order.
func (b *Browser) Read(ctx context.Context, span Span, visit func(Record)) error {
	for spans := []Span{span}; ctx.Err() == nil; {
		fetched, err := b.Fetch(spans, 1<<20)
		if err != nil || fetched.Empty() {
			return err
		}
		fetched.Each(func([]byte) bool { return true }, visit)
	}
	return ctx.Err()
}

// ErrOutOfRange is in the error of a fetch from an offset that the partition does not hold.
var ErrOutOfRange = errors.New("the partition does not hold the offset")

// Fetched is the records of one Fetch.
type Fetched struct {
	topic   string
	batches []fetchedBatch
	full    bool
}

type fetchedBatch struct {
	*sarama.RecordBatch
	within Span
}

// Fetch asks once for the start of each span, waits for no new record, and moves each First past what came.
// It fetches by hand, since a consumer never says that the rest of a span is only transaction markers.
// maxBytes is for each broker, which sends a first batch whole however large it is.
// Beside an error it returns what other partitions gave.
func (b *Browser) Fetch(spans []Span, maxBytes int32) (fetched Fetched, failure error) {
	const noSession, anyLeaderEpoch = -1, -1
	fetched.topic = b.topic
	byLeader := map[*sarama.Broker][]*Span{}
	for i, span := range spans {
		if span.First >= span.End {
			continue
		}
		if leader, err := b.client.Leader(b.topic, span.Partition); err != nil {
			failure = b.failure(err)
		} else {
			byLeader[leader] = append(byLeader[leader], &spans[i])
		}
	}
	for leader, own := range byLeader {
		request := &sarama.FetchRequest{Version: 11, MaxBytes: maxBytes, SessionEpoch: noSession}
		for _, span := range own {
			request.AddBlock(b.topic, span.Partition, span.First, maxBytes, anyLeaderEpoch)
		}
		response, err := leader.Fetch(request)
		if err != nil {
			_ = leader.Close() // the client opens it again
			failure = b.failure(err)
			continue
		}
		for _, span := range own {
			if err := fetched.add(response.GetBlock(b.topic, span.Partition), span); errors.Is(err, sarama.ErrOffsetOutOfRange) {
				return fetched, ErrOutOfRange
			} else if err != nil {
				failure = b.failure(err)
			}
		}
	}
	return fetched, failure
}

func (f *Fetched) add(block *sarama.FetchResponseBlock, span *Span) error {
	if block == nil {
		return sarama.ErrIncompleteResponse
	}
	for _, records := range block.RecordsSet {
		if batch := records.RecordBatch; batch != nil && !batch.PartialTrailingRecord && span.First < span.End {
			f.batches = append(f.batches, fetchedBatch{batch, *span})
			span.First = min(max(span.First, batch.LastOffset()+1), span.End)
		}
	}
	f.full = f.full || span.First < min(span.End, block.HighWaterMarkOffset)
	return errorOf(block.Err)
}

// Empty tells whether no span has moved.
func (f Fetched) Empty() bool {
	return len(f.batches) == 0
}

// Full tells whether records were left for lack of room.
func (f Fetched) Full() bool {
	return f.full && !f.Empty()
}

// Each visits the records whose keys are wanted, those of each partition in order.
func (f Fetched) Each(wanted func(key []byte) bool, visit func(Record)) {
	for _, batch := range f.batches {
		for _, r := range batch.Records {
			if offset := batch.FirstOffset + r.OffsetDelta; !batch.Control && offset >= batch.within.First && offset < batch.within.End && wanted(r.Key) {
				visit(recordOf(&sarama.ConsumerMessage{
					Topic: f.topic, Partition: batch.within.Partition, Offset: offset, Timestamp: batch.FirstTimestamp.Add(r.TimestampDelta),
					Key: r.Key, Value: r.Value, Headers: r.Headers,
				}))
			}
		}
	}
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
