package kafka

import (
	"time"

	"github.com/IBM/sarama"
)

// Record is a Kafka record, read or to be written.
type Record struct {
	Topic      string
	Key, Value []byte
	Headers    []Header

	// Pinned sends the record to Partition, not to where its key hashes.
	Pinned    bool
	Partition int32

	// Offset and Time are set on records that were read.
	Offset int64
	Time   time.Time
	// TopicID is set on records that a group read, if the broker has topic ids.
	// It changes when the topic is created again, and its offsets start over.
	TopicID string
}

// Header is one record header. Its value may hold any bytes.
type Header struct {
	Key, Value string
}

// Header returns the last value of a header, as the Java client does, or "".
func (r Record) Header(key string) string {
	for i := len(r.Headers) - 1; i >= 0; i-- {
		if r.Headers[i].Key == key {
			return r.Headers[i].Value
		}
	}
	return ""
}

// Size is an upper bound on what the record takes of a topic's max.message.bytes.
func (r Record) Size() int {
	const batchOverhead, recordOverhead, headerOverhead = 61, 36, 10
	size := batchOverhead + recordOverhead + len(r.Key) + len(r.Value)
	for _, h := range r.Headers {
		size += headerOverhead + len(h.Key) + len(h.Value)
	}
	return size
}

func (r Record) message() *sarama.ProducerMessage {
	message := &sarama.ProducerMessage{Topic: r.Topic, Partition: unpinned, Headers: make([]sarama.RecordHeader, len(r.Headers))}
	if r.Pinned {
		message.Partition = r.Partition
	}
	if r.Key != nil {
		message.Key = sarama.ByteEncoder(r.Key)
	}
	if r.Value != nil {
		message.Value = sarama.ByteEncoder(r.Value)
	}
	for i, h := range r.Headers {
		message.Headers[i] = sarama.RecordHeader{Key: []byte(h.Key), Value: []byte(h.Value)}
	}
	return message
}

func recordOf(message *sarama.ConsumerMessage) Record {
	record := Record{
		Topic: message.Topic, Partition: message.Partition, Offset: message.Offset, Time: message.Timestamp,
		Key: message.Key, Value: message.Value, Headers: make([]Header, len(message.Headers)),
	}
	// All headers share one string, which saves two allocations for each.
	joined := make([]byte, 0, 512)
	for _, h := range message.Headers {
		joined = append(append(joined, h.Key...), h.Value...)
	}
	rest := string(joined)
	for i, h := range message.Headers {
		end := len(h.Key) + len(h.Value)
		record.Headers[i], rest = Header{rest[:len(h.Key)], rest[len(h.Key):end]}, rest[end:]
	}
	return record
}

const unpinned = -1

// partitioner places keys as the Java client does, and honours pinned records.
type partitioner struct {
	sarama.Partitioner
}

func newPartitioner(topic string) sarama.Partitioner {
	return partitioner{sarama.NewMurmur2Partitioner(topic)}
}

func (p partitioner) Partition(message *sarama.ProducerMessage, partitions int32) (int32, error) {
	if message.Partition != unpinned {
		return message.Partition, nil
	}
	return p.Partitioner.Partition(message, partitions)
}

// keyHasher is shared because making one seeds a random generator, which costs more than sending a record.
// It keeps no state for a message that has a key.
var keyHasher = sarama.NewMurmur2Partitioner("")

// A placer places keys as the Java client does. Its zero value is ready, for one goroutine.
type placer struct {
	key     sarama.ByteEncoder
	message sarama.ProducerMessage
}

func (p *placer) partitionOf(key []byte, partitions int32) int32 {
	p.key, p.message.Key = key, &p.key
	partition, _ := keyHasher.Partition(&p.message, partitions) // bytes always encode
	return partition
}
