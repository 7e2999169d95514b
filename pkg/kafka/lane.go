package kafka

import (
	"fmt"
	"time"

	"github.com/IBM/sarama"
)

// nowhere is the partition of a lane whose topic could not be looked up.
const nowhere = -1

// A lane is what one attempt of a Write has left to do for one partition.
type lane struct {
	place
	records []Record
	queue   []int // indexes into records
	// batch is how many of the queue are in flight, and batchSize their bytes.
	batch, batchSize int
	// suspects is how many of the queue go one by one, to find the record that spoiled their batch.
	suspects int
	sent     bool
	failure  error
	refusals []Refusal
}

// plan sorts records into lanes. While no topic changes, a second attempt gets
// the same lanes and batches, as the broker needs to recognise copies.
func (w *Writer) plan(records []Record, pending []int) []*lane {
	type lookup struct {
		partitions int32
		err        error
	}
	topics, byPlace := map[string]lookup{}, map[place]*lane{}
	hasher, keyed := sarama.NewMurmur2Partitioner(""), &sarama.ProducerMessage{}
	var lanes []*lane
	for _, i := range pending {
		record := &records[i]
		topic, known := topics[record.Topic]
		if !known {
			partitions, err := w.client.Partitions(record.Topic)
			if err == nil && len(partitions) == 0 {
				err = sarama.ErrLeaderNotAvailable
			}
			topic = lookup{int32(len(partitions)), err}
			topics[record.Topic] = topic
		}
		at := place{record.Topic, nowhere}
		switch {
		case topic.err != nil:
		case record.Key == nil || record.Pinned:
			at.partition = record.Partition % topic.partitions
		default:
			keyed.Key = (*sarama.ByteEncoder)(&record.Key)
			at.partition, _ = hasher.Partition(keyed, topic.partitions) // bytes always encode
		}
		l := byPlace[at]
		if l == nil {
			l = &lane{place: at, records: records, failure: topic.err}
			byPlace[at], lanes = l, append(lanes, l)
		}
		l.queue = append(l.queue, i)
	}
	return lanes
}

func (l *lane) active() bool {
	return len(l.queue) > 0 && l.failure == nil
}

// cut chooses the next batch, of at least one record.
func (l *lane) cut(maxBytes int) {
	for l.batch, l.batchSize = 0, 0; l.batch < len(l.queue); l.batch++ {
		next := l.records[l.queue[l.batch]].Size()
		if l.batch > 0 && (l.batchSize+next > maxBytes || l.suspects > 0) {
			break
		}
		l.batchSize += next
	}
}

func (l *lane) advance(n int) {
	l.queue, l.suspects = l.queue[n:], max(0, l.suspects-n)
}

func (l *lane) refuse(n int, cause error) {
	for _, i := range l.queue[:n] {
		l.refusals = append(l.refusals, Refusal{i, cause})
	}
	l.advance(n)
}

func (l *lane) refuseTooLarge() {
	l.refuse(1, fmt.Errorf("%w: %d bytes for %s", ErrTooLarge, l.batchSize, l.topic))
}

// suspect deals with a batch that the broker refused for what it holds, such as
// a record without a key in a compacted topic.
func (l *lane) suspect(cause error) {
	if l.batch > 1 {
		l.suspects = l.batch
	} else {
		l.refuse(1, fmt.Errorf("%w: %w", ErrRefused, cause))
	}
}

// encode builds the batch with a few allocations, however many records it has.
func (l *lane) encode(as *identity, transactional bool) *sarama.RecordBatch {
	headerCount, headerBytes := 0, 0
	for _, i := range l.queue[:l.batch] {
		for _, h := range l.records[i].Headers {
			headerCount, headerBytes = headerCount+1, headerBytes+len(h.Key)+len(h.Value)
		}
	}
	text := make([]byte, 0, headerBytes)
	bytesOf := func(s string) []byte {
		text = append(text, s...)
		return text[len(text)-len(s):]
	}
	now := time.Now().Truncate(time.Millisecond)
	batch := &sarama.RecordBatch{
		Version: 2, FirstTimestamp: now, MaxTimestamp: now, LastOffsetDelta: int32(l.batch - 1),
		ProducerID: as.id, ProducerEpoch: as.epoch, FirstSequence: as.sequences[l.place], IsTransactional: transactional,
		Records: make([]*sarama.Record, l.batch),
	}
	records, headers, pointers := make([]sarama.Record, l.batch), make([]sarama.RecordHeader, headerCount), make([]*sarama.RecordHeader, headerCount)
	for n, i := range l.queue[:l.batch] {
		record := &l.records[i]
		for j, h := range record.Headers {
			headers[j], pointers[j] = sarama.RecordHeader{Key: bytesOf(h.Key), Value: bytesOf(h.Value)}, &headers[j]
		}
		count := len(record.Headers)
		records[n] = sarama.Record{OffsetDelta: int64(n), Key: record.Key, Value: record.Value, Headers: pointers[:count]}
		batch.Records[n], headers, pointers = &records[n], headers[count:], pointers[count:]
	}
	return batch
}
