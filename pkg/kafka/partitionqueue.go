package kafka

import (
	"fmt"
	"slices"
	"sync"
	"time"

	"github.com/IBM/sarama"
)

// unknownPartition is the partition of a queue whose topic could not be looked up.
const unknownPartition = -1

// A partitionQueue is what one attempt of a Write has left to do for one partition.
type partitionQueue struct {
	topicPartition
	records []Record
	pending []int // indexes into records
	// batch is how many of the pending are in flight, and batchSize their bytes.
	batch, batchSize int
	// suspects is how many of the pending go one by one, to find the record that spoiled their batch.
	suspects int
	sent     bool
	failure  error
	refusals []Refusal
}

// plan sorts records into queues. While no topic changes, a second attempt gets
// the same queues and batches, as the broker needs to recognise copies.
func (w *Writer) plan(records []Record, pending []int) []*partitionQueue {
	type lookup struct {
		partitions int32
		err        error
	}
	topics, byPartition := map[string]lookup{}, map[topicPartition]*partitionQueue{}
	var queues []*partitionQueue
	var keys placer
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
		at := topicPartition{record.Topic, unknownPartition}
		switch {
		case topic.err != nil:
		case record.Key == nil || record.Pinned:
			at.partition = record.Partition % topic.partitions
		default:
			at.partition = keys.partitionOf(record.Key, topic.partitions)
		}
		q := byPartition[at]
		if q == nil {
			q = &partitionQueue{topicPartition: at, records: records, failure: topic.err}
			byPartition[at], queues = q, append(queues, q)
		}
		q.pending = append(q.pending, i)
	}
	return queues
}

func (q *partitionQueue) active() bool {
	return len(q.pending) > 0 && q.failure == nil
}

// cut chooses the next batch, of at least one record.
func (q *partitionQueue) cut(maxBytes int) {
	for q.batch, q.batchSize = 0, 0; q.batch < len(q.pending); q.batch++ {
		next := q.records[q.pending[q.batch]].Size()
		if q.batch > 0 && (q.batchSize+next > maxBytes || q.suspects > 0) {
			break
		}
		q.batchSize += next
	}
}

func (q *partitionQueue) advance(n int) {
	q.pending, q.suspects = q.pending[n:], max(0, q.suspects-n)
}

func (q *partitionQueue) refuse(n int, cause error) {
	for _, i := range q.pending[:n] {
		q.refusals = append(q.refusals, Refusal{i, cause})
	}
	q.advance(n)
}

func (q *partitionQueue) refuseTooLarge() {
	q.refuse(1, fmt.Errorf("%w: %d bytes for %s", ErrTooLarge, q.batchSize, q.topic))
}

// suspect deals with a batch that the broker refused for what it holds, such as
// a record without a key in a compacted topic.
func (q *partitionQueue) suspect(cause error) {
	if q.batch > 1 {
		q.suspects = q.batch
	} else {
		q.refuse(1, fmt.Errorf("%w: %w", ErrRefused, cause))
	}
}

// batchMemory is what sarama wants a batch in. It is free again once the request has been sent.
type batchMemory struct {
	text           []byte
	records        []sarama.Record
	recordPointers []*sarama.Record
	headers        []sarama.RecordHeader
	headerPointers []*sarama.RecordHeader
}

var batchMemories = sync.Pool{New: func() any { return new(batchMemory) }}

func (m *batchMemory) release() {
	clear(m.records) // they would keep whole fetches alive
	batchMemories.Put(m)
}

func resized[T any](list []T, length int) []T {
	return slices.Grow(list[:0], length)[:length]
}

func (q *partitionQueue) encode(m *batchMemory, as *identity, transactional bool) *sarama.RecordBatch {
	headerCount, headerBytes := 0, 0
	for _, i := range q.pending[:q.batch] {
		for _, h := range q.records[i].Headers {
			headerCount, headerBytes = headerCount+1, headerBytes+len(h.Key)+len(h.Value)
		}
	}
	// Never nil, which would make an empty header a null one.
	m.text = slices.Grow(m.text[:0], headerBytes+1)
	bytesOf := func(s string) []byte {
		m.text = append(m.text, s...)
		return m.text[len(m.text)-len(s):]
	}
	m.records, m.recordPointers = resized(m.records, q.batch), resized(m.recordPointers, q.batch)
	m.headers, m.headerPointers = resized(m.headers, headerCount), resized(m.headerPointers, headerCount)
	headers, pointers := m.headers, m.headerPointers
	for n, i := range q.pending[:q.batch] {
		record := &q.records[i]
		for j, h := range record.Headers {
			headers[j], pointers[j] = sarama.RecordHeader{Key: bytesOf(h.Key), Value: bytesOf(h.Value)}, &headers[j]
		}
		count := len(record.Headers)
		m.records[n] = sarama.Record{OffsetDelta: int64(n), Key: record.Key, Value: record.Value, Headers: pointers[:count]}
		m.recordPointers[n], headers, pointers = &m.records[n], headers[count:], pointers[count:]
	}
	now := time.Now().Truncate(time.Millisecond)
	return &sarama.RecordBatch{
		Version: 2, FirstTimestamp: now, MaxTimestamp: now, LastOffsetDelta: int32(q.batch - 1),
		ProducerID: as.id, ProducerEpoch: as.epoch, FirstSequence: as.sequences[q.topicPartition], IsTransactional: transactional,
		Records: m.recordPointers,
	}
}
