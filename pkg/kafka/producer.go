package kafka

import (
	"context"
	"errors"
	"fmt"
	"sync"
	"time"

	"github.com/IBM/sarama"
	"github.com/rs/zerolog"

	"example.com/ncmp/pkg/backoff"
)

// sendTimeout bounds one attempt, however many records it holds.
const sendTimeout = 20 * time.Second

var (
	// ErrTooLarge means that a record exceeds its topic's max.message.bytes.
	ErrTooLarge = errors.New("record is too large for its topic")
	// ErrRefused means that the broker will not take a record however often it is sent.
	ErrRefused = errors.New("the broker refuses the record")
)

// Producer writes records, acknowledged by all in-sync replicas.
type Producer struct {
	cluster *Cluster
	catalog *Catalog
	windows windows

	connecting chan struct{} // held while current is read or replaced
	current    *connection
}

// NewProducer returns a Producer that connects on first use.
func (c *Cluster) NewProducer(catalog *Catalog) *Producer {
	return &Producer{cluster: c, catalog: catalog, windows: windows{byTopic: map[string]*window{}}, connecting: make(chan struct{}, 1)}
}

// Send makes one attempt at each record and returns an error or nil for each.
// Records of one topic and key are written in order, but one may fail and a
// later one succeed, and those of a batch that exceeded a hidden limit are sent
// again behind later ones. A record that failed, unless as Permanent, may have
// been written all the same.
func (p *Producer) Send(ctx context.Context, records ...Record) []error {
	ctx, cancel := context.WithTimeout(ctx, sendTimeout)
	defer cancel()
	byTopic := map[string][]int{}
	for i, record := range records {
		byTopic[record.Topic] = append(byTopic[record.Topic], i)
	}
	errs := make([]error, len(records))
	var topics sync.WaitGroup
	for topic, indexes := range byTopic {
		topics.Go(func() { p.sendToTopic(ctx, topic, records, indexes, errs) })
	}
	topics.Wait()
	return errs
}

// Permanent tells whether sending the same record again is pointless.
func Permanent(err error) bool {
	return errors.Is(err, ErrTooLarge) || errors.Is(err, ErrRefused)
}

// Publish rides out outages: it sends each record until it is written, fails
// as Permanent, or ctx ends. It is meant for NCMP's own topics, whose absence
// is an outage too. A record that is sent again can land behind later ones.
func (p *Producer) Publish(ctx context.Context, records ...Record) error {
	var permanent error
	for failures := 1; len(records) > 0; failures++ {
		var again []Record
		var cause error
		for i, err := range p.Send(ctx, records...) {
			if Permanent(err) {
				permanent = err
			} else if err != nil {
				again, cause = append(again, records[i]), err
			}
		}
		if records = again; cause == nil {
			break
		}
		if failures == 2 {
			zerolog.Ctx(ctx).Warn().Err(cause).Str("topic", again[0].Topic).Msg("cannot publish; will keep trying")
		}
		if !backoff.Outage().Wait(ctx, failures) {
			return errors.Join(ctx.Err(), cause)
		}
	}
	return permanent
}

func (p *Producer) sendToTopic(ctx context.Context, topic string, records []Record, indexes []int, errs []error) {
	info, err := p.catalog.Describe(ctx, topic)
	if err != nil {
		for _, i := range indexes {
			errs[i] = err
		}
		return
	}
	if p.transmit(ctx, info, records, indexes, errs); !info.limitAssumed {
		return
	}
	// No later description will say which record of a refused batch was too large, so each is tried alone.
	oneAtATime := info
	oneAtATime.MaxRecordBytes = 1
	for _, i := range indexes {
		if !errors.Is(errs[i], sarama.ErrMessageSizeTooLarge) {
			continue
		}
		size, refusedBytes := records[i].Size(), info.MaxRecordBytes
		if size < info.MaxRecordBytes { // or else it was alone already
			p.transmit(ctx, oneAtATime, records, []int{i}, errs)
		}
		if errors.Is(errs[i], sarama.ErrMessageSizeTooLarge) {
			refusedBytes, errs[i] = size, fmt.Errorf("%w: %s has refused %d bytes", ErrTooLarge, topic, size)
		}
		p.catalog.lowerAssumedLimit(topic, refusedBytes)
	}
}

// transmit sends records of one topic, and waits for the broker's answers.
func (p *Producer) transmit(ctx context.Context, info TopicInfo, records []Record, indexes []int, errs []error) {
	conn, err := p.connect(ctx)
	if err != nil {
		for _, i := range indexes {
			errs[i] = err
		}
		return
	}
	defer conn.users.Done()

	topic := records[indexes[0]].Topic
	window := p.windows.open(topic)
	defer window.close()
	acks, unanswered := make(chan ack, len(indexes)), map[int]bool{}
	for _, i := range indexes {
		size := records[i].Size()
		if size > info.ceiling() {
			errs[i] = fmt.Errorf("%w: %d bytes, and %s takes %d", ErrTooLarge, size, topic, info.MaxRecordBytes)
			continue
		}
		if errs[i] = conn.submit(ctx, records[i], &inFlight{i, window, shareOf(size, info.MaxRecordBytes), acks}); errs[i] == nil {
			unanswered[i] = true
		}
	}
	for len(unanswered) > 0 {
		select {
		case a := <-acks:
			delete(unanswered, a.index)
			errs[a.index] = classify(a.err, records[a.index], info)
		case <-ctx.Done():
			for i := range unanswered {
				errs[i] = ctx.Err()
			}
			return
		}
	}
}

// classify leaves ErrMessageSizeTooLarge open to a retry: the limit was lowered
// a moment ago, and the next description tells this record from its neighbours.
func classify(err error, record Record, info TopicInfo) error {
	switch {
	case errors.Is(err, sarama.ErrTopicAuthorizationFailed), errors.Is(err, sarama.ErrInvalidTopic):
		return fmt.Errorf("%w: %w", ErrRefused, err)
	case errors.Is(err, sarama.ErrInvalidPartition) && int(record.Partition) >= info.Partitions:
		return fmt.Errorf("%w: %w", ErrRefused, err)
	}
	return err
}

// connect returns the connection in use, which the caller must release with users.Done.
func (p *Producer) connect(ctx context.Context) (*connection, error) {
	select {
	case p.connecting <- struct{}{}:
		defer func() { <-p.connecting }()
	case <-ctx.Done():
		return nil, ctx.Err()
	}
	// After a failure, sarama's circuit breakers refuse a topic for 10 s even
	// once it is back. A new connection starts without them.
	if old := p.current; old != nil && old.failed.Load() {
		p.current = nil
		go old.close()
	}
	if p.current == nil {
		conn, err := dialProducer(p.cluster)
		if err != nil {
			return nil, p.cluster.unreachable(err)
		}
		p.current = conn
	}
	p.current.users.Add(1)
	return p.current, nil
}

// Close disconnects. Call it after the last Send has returned.
func (p *Producer) Close() error {
	p.connecting <- struct{}{}
	defer func() { <-p.connecting }()
	if p.current == nil {
		return nil
	}
	conn := p.current
	p.current = nil
	closed := make(chan struct{})
	go func() {
		defer close(closed)
		conn.close()
	}()
	select {
	case <-closed:
		return nil
	case <-time.After(2 * time.Second):
		return errors.New("left records that the broker had not answered; their senders were told")
	}
}
