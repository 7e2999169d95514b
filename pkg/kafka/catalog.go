package kafka

import (
	"cmp"
	"context"
	"errors"
	"fmt"
	"strconv"
	"strings"
	"sync"
	"time"

	"github.com/IBM/sarama"

	"example.com/ncmp/pkg/backoff"
)

const (
	// catalogFreshness is how long a topic's description is used before asking again.
	catalogFreshness = time.Second
	// defaultMaxRecordBytes is Kafka's own default, assumed where ACLs hide a topic's settings.
	defaultMaxRecordBytes = 1048588
	// largestRecordBytes keeps a record inside sarama's 100 MiB limit on a request.
	largestRecordBytes = 64 << 20
	maxBytesSetting    = "max.message.bytes"
	minInSyncSetting   = "min.insync.replicas"
)

var (
	// ErrUnknownTopic means that the broker has no such topic, or none that we may use.
	ErrUnknownTopic = errors.New("topic is not on the broker")
	// ErrUnreachable means that no broker answered.
	ErrUnreachable = errors.New("no Kafka broker can be reached")
)

// TopicInfo describes a topic that exists.
type TopicInfo struct {
	Partitions     int
	MaxRecordBytes int

	seen time.Time
	// impaired says that a partition takes no writes, for want of a leader or of replicas in sync.
	impaired bool
	// limitAssumed says that ACLs hide the topic's limit. MaxRecordBytes is then Kafka's
	// default, or less if the broker has refused that much, as it last did at limitLowered.
	limitAssumed bool
	limitLowered time.Time
}

// ceiling is the size above which a record is not even sent.
func (i TopicInfo) ceiling() int {
	if i.limitAssumed {
		return defaultMaxRecordBytes
	}
	return i.MaxRecordBytes
}

// TopicSpec describes a topic to create. A zero field takes the broker's default.
type TopicSpec struct {
	Name              string
	Partitions        int32
	ReplicationFactor int16
	MaxRecordBytes    int
}

// Catalog knows which topics exist, and what they take.
type Catalog struct {
	cluster *Cluster
	admin   *adminClient

	mu    sync.Mutex
	known map[string]TopicInfo
	// queued is the lookup that callers can still join, or nil.
	queued *lookup
	swept  time.Time
}

// NewCatalog returns a Catalog that connects on first use.
func (c *Cluster) NewCatalog() *Catalog {
	return &Catalog{cluster: c, admin: c.newAdminClient(), known: map[string]TopicInfo{}}
}

// Describe returns a description that is at most a second old. That a topic is
// missing is never remembered, so it can be used as soon as it is created.
func (c *Catalog) Describe(ctx context.Context, topic string) (TopicInfo, error) {
	if info, ok := c.LastKnown(topic); ok && time.Since(info.seen) < catalogFreshness {
		return info, nil
	}
	return c.lookUp(ctx, topic)
}

// LastKnown returns the latest description of a topic, which in an outage may be of any age.
func (c *Catalog) LastKnown(topic string) (TopicInfo, bool) {
	c.mu.Lock()
	defer c.mu.Unlock()
	info, ok := c.known[topic]
	return info, ok
}

// lowerAssumedLimit notes that the broker has refused a batch of a topic whose limit it does not disclose.
func (c *Catalog) lowerAssumedLimit(topic string, refusedBytes int) {
	c.mu.Lock()
	defer c.mu.Unlock()
	// Halving reaches a size that the topic takes in a few steps, and never goes below half of its limit.
	if info := c.known[topic]; info.limitAssumed && refusedBytes/2 < info.MaxRecordBytes {
		info.MaxRecordBytes, info.limitLowered = max(1, refusedBytes/2), time.Now()
		c.known[topic] = info
	}
}

func topicError(topic string, code sarama.KError) error {
	switch code {
	case sarama.ErrUnknownTopicOrPartition, sarama.ErrInvalidTopic:
		return fmt.Errorf("%w: %s", ErrUnknownTopic, topic)
	case sarama.ErrTopicAuthorizationFailed:
		return fmt.Errorf("%w, or NCMP has no access to it: %s", ErrUnknownTopic, topic)
	default:
		return code
	}
}

// Ensure creates a topic unless it exists, and returns once the broker describes it.
func (c *Catalog) Ensure(ctx context.Context, spec TopicSpec) (created bool, err error) {
	if _, err := c.Describe(ctx, spec.Name); !errors.Is(err, ErrUnknownTopic) {
		return false, err
	}
	const brokerDefault = -1
	detail := &sarama.TopicDetail{
		NumPartitions:     cmp.Or(spec.Partitions, brokerDefault),
		ReplicationFactor: cmp.Or(spec.ReplicationFactor, brokerDefault),
	}
	if spec.MaxRecordBytes > 0 {
		detail.ConfigEntries = map[string]*string{maxBytesSetting: new(strconv.Itoa(spec.MaxRecordBytes))}
	}
	err = c.admin.call(ctx, func(admin sarama.ClusterAdmin) error { return admin.CreateTopic(spec.Name, detail, false) })
	if err != nil && !errors.Is(err, sarama.ErrTopicAlreadyExists) {
		return false, fmt.Errorf("creating topic %s: %w", spec.Name, err)
	}
	created = err == nil
	// Brokers learn of a topic a moment after the controller has created it.
	for failures := 1; ; failures++ {
		_, err := c.Describe(ctx, spec.Name)
		if err == nil || failures == 8 || !backoff.Outage().Wait(ctx, failures) {
			return created, err
		}
	}
}

// Require returns a readiness probe that names the topics that are missing.
func (c *Catalog) Require(topics ...string) func(context.Context) error {
	return func(ctx context.Context) error {
		var missing []string
		for _, topic := range topics {
			if _, err := c.Describe(ctx, topic); errors.Is(err, ErrUnknownTopic) {
				missing = append(missing, topic)
			} else if err != nil {
				return err
			}
		}
		if len(missing) > 0 {
			return fmt.Errorf("%w: %s; `ncmpctl topics ensure` creates it", ErrUnknownTopic, strings.Join(missing, ", "))
		}
		return nil
	}
}

// RequireWritable returns a probe that fails while the cluster says that a partition of a topic takes no writes.
func (c *Catalog) RequireWritable(topics ...string) func(context.Context) error {
	return func(ctx context.Context) error {
		for _, topic := range topics {
			if info, err := c.Describe(ctx, topic); err != nil {
				return err
			} else if info.impaired {
				return fmt.Errorf("a partition of %s lacks a leader, or replicas in sync", topic)
			}
		}
		return nil
	}
}

// Close disconnects. A call that still waits for the broker is left to time out.
func (c *Catalog) Close() error {
	return c.admin.close()
}
