package load

import (
	"bytes"
	"context"
	"crypto/rand"
	"fmt"
	"strconv"
	"strings"
	"sync"
	"time"

	"github.com/IBM/sarama"
)

// Changes publishes change events of 1 KB as a plugin does, and expects each once on every output.
type Changes struct {
	fleet    Fleet
	input    string
	outputs  int
	value    []byte
	producer sarama.AsyncProducer
	bursts   sync.Map // id to *burst
}

type burst struct {
	mu   sync.Mutex
	seen map[delivery]bool
	want int
	done chan error
}

type delivery struct {
	topic  string
	number int
}

// NewChanges follows the outputs until ctx ends. Each change is of the path /radio:node/cell=1.
func NewChanges(ctx context.Context, brokers []string, fleet Fleet, input string, outputs ...string) (*Changes, error) {
	const head, tail = `{"data":{"push-change-update":{"datastore-changes":{"ietf-yang-patch:yang-patch":{"patch-id":"p","edit":[` +
		`{"edit-id":"1","operation":"replace","target":"/radio:node/cell=1","value":"`, `"}]}}}}}`
	c := &Changes{fleet: fleet, input: input, outputs: len(outputs), value: []byte(head + strings.Repeat("x", 1000-len(head+tail)) + tail)}
	config := KafkaConfig()
	config.Producer.Return.Errors = false // the change is then missing, and its burst fails
	var err error
	if c.producer, err = sarama.NewAsyncProducer(brokers, config); err != nil {
		return nil, err
	}
	for _, topic := range outputs {
		if err := follow(ctx, brokers, topic, c.receive); err != nil {
			return nil, err
		}
	}
	return c, nil
}

// Close disconnects the producer. Call it after the last burst.
func (c *Changes) Close() error {
	return c.producer.Close()
}

// Burst publishes so many changes. Each is one item, however many outputs it must reach.
func (c *Changes) Burst(size int) Work {
	return func(ctx context.Context, turn int) (int, error) {
		id, b := rand.Text(), &burst{seen: make(map[delivery]bool, size*c.outputs), want: size * c.outputs, done: make(chan error, 1)}
		c.bursts.Store(id, b)
		defer c.bursts.Delete(id)
		header := func(key, value string) sarama.RecordHeader {
			return sarama.RecordHeader{Key: []byte(key), Value: []byte(value)}
		}
		for i := range size {
			c.producer.Input() <- &sarama.ProducerMessage{
				Topic: c.input, Key: sarama.StringEncoder(c.fleet.text(c.fleet.ID, turn*size+i)), Value: sarama.ByteEncoder(c.value),
				Headers: []sarama.RecordHeader{
					header("ce_specversion", "1.0"), header("ce_id", id+"-"+strconv.Itoa(i)), header("ce_source", "ncmp-load"),
					header("ce_type", "org.onap.cps.ncmp.events.avc1_0_0.AvcEvent"), header("ce_time", time.Now().UTC().Format(time.RFC3339Nano)),
				},
			}
		}
		select {
		case err := <-b.done:
			return size, err
		case <-ctx.Done():
			return 0, fmt.Errorf("changes are missing: %w", ctx.Err())
		}
	}
}

func (c *Changes) receive(message *sarama.ConsumerMessage) {
	id, numeral, _ := strings.Cut(Header(message, "ce_id"), "-")
	found, ours := c.bursts.Load(id)
	if !ours {
		return
	}
	b := found.(*burst)
	number, _ := strconv.Atoi(numeral)
	b.mu.Lock()
	defer b.mu.Unlock()
	var err error
	if this := (delivery{message.Topic, number}); b.seen[this] || !bytes.Equal(message.Value, c.value) {
		err = fmt.Errorf("change %d is repeated or altered on %s", number, message.Topic)
	} else if b.seen[this] = true; len(b.seen) < b.want {
		return
	}
	select {
	case b.done <- err:
	default:
	}
}
