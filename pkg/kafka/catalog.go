package kafka

import (
	"cmp"
	"context"
	"errors"
	"fmt"
	"slices"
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
	known   sync.Map // topic name to TopicInfo

	turn  chan struct{} // held while admin is in use
	admin sarama.ClusterAdmin
}

// NewCatalog returns a Catalog that connects on first use.
func (c *Cluster) NewCatalog() *Catalog {
	return &Catalog{cluster: c, turn: make(chan struct{}, 1)}
}

// Describe returns a description that is at most a second old. That a topic is
// missing is never remembered, so it can be used as soon as it is created.
func (c *Catalog) Describe(ctx context.Context, topic string) (TopicInfo, error) {
	if info, ok := c.fresh(topic); ok {
		return info, nil
	}
	err := c.withAdmin(ctx, func(admin sarama.ClusterAdmin) error {
		if _, ok := c.fresh(topic); ok {
			return nil
		}
		info, err := describe(admin, topic)
		if err == nil {
			c.known.Store(topic, info)
		} else if errors.Is(err, ErrUnknownTopic) {
			c.known.Delete(topic)
		}
		return err
	})
	if err != nil {
		return TopicInfo{}, err
	}
	if info, ok := c.LastKnown(topic); ok {
		return info, nil
	}
	return TopicInfo{}, fmt.Errorf("%w: %s", ErrUnknownTopic, topic)
}

// LastKnown returns the latest description of a topic, however old.
func (c *Catalog) LastKnown(topic string) (TopicInfo, bool) {
	if info, ok := c.known.Load(topic); ok {
		return info.(TopicInfo), true
	}
	return TopicInfo{}, false
}

func (c *Catalog) fresh(topic string) (TopicInfo, bool) {
	info, ok := c.LastKnown(topic)
	return info, ok && time.Since(info.seen) < catalogFreshness
}

func describe(admin sarama.ClusterAdmin, topic string) (TopicInfo, error) {
	found, err := admin.DescribeTopics([]string{topic})
	if err != nil {
		return TopicInfo{}, err
	}
	if len(found) != 1 {
		return TopicInfo{}, sarama.ErrIncompleteResponse
	}
	if err := found[0].Err; err != sarama.ErrNoError {
		return TopicInfo{}, topicError(topic, err)
	}
	info := TopicInfo{Partitions: len(found[0].Partitions), MaxRecordBytes: defaultMaxRecordBytes, seen: time.Now()}
	results, err := admin.DescribeConfigs([]*sarama.ConfigResource{
		{Type: sarama.TopicResource, Name: topic, ConfigNames: []string{maxBytesSetting, minInSyncSetting}},
	}, sarama.DescribeConfigsOptions{})
	if err != nil {
		return TopicInfo{}, err
	}
	minInSync := 1
	for _, result := range results {
		if code := result.ErrorCode; code != sarama.ErrNoError && code != sarama.ErrTopicAuthorizationFailed {
			return TopicInfo{}, topicError(topic, code)
		}
		for _, entry := range result.Configs {
			switch number, err := strconv.Atoi(entry.Value); {
			case err != nil:
			case entry.Name == maxBytesSetting:
				info.MaxRecordBytes = min(number, largestRecordBytes)
			case entry.Name == minInSyncSetting:
				minInSync = number
			}
		}
	}
	info.impaired = slices.ContainsFunc(found[0].Partitions, func(p *sarama.PartitionMetadata) bool {
		return p.Leader < 0 || len(p.Isr) < min(minInSync, len(p.Replicas))
	})
	return info, nil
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
	err = c.withAdmin(ctx, func(admin sarama.ClusterAdmin) error { return admin.CreateTopic(spec.Name, detail, false) })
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

// withAdmin gives sarama's blocking calls a context. call may outlive it.
func (c *Catalog) withAdmin(ctx context.Context, call func(sarama.ClusterAdmin) error) error {
	select {
	case c.turn <- struct{}{}:
	case <-ctx.Done():
		return fmt.Errorf("%w: %w", ErrUnreachable, ctx.Err())
	}
	done := make(chan error, 1)
	go func() {
		defer func() { <-c.turn }()
		reused := c.admin != nil
		err := c.attempt(call)
		if reused && errors.Is(err, ErrUnreachable) {
			err = c.attempt(call) // brokers close idle connections
		}
		done <- err
	}()
	select {
	case err := <-done:
		return err
	case <-ctx.Done():
		return fmt.Errorf("%w: %w", ErrUnreachable, ctx.Err())
	}
}

func (c *Catalog) attempt(call func(sarama.ClusterAdmin) error) error {
	if c.admin == nil {
		config := c.cluster.baseConfig()
		config.Net.ReadTimeout = 10 * time.Second
		config.Metadata.RefreshFrequency = 0
		config.Admin.Retry.Max, config.Admin.Timeout = 1, 8*time.Second
		admin, err := sarama.NewClusterAdmin(c.cluster.brokers, config)
		if err != nil {
			return c.cluster.unreachable(err)
		}
		c.admin = admin
	}
	err := call(c.admin)
	if _, refused := errors.AsType[*sarama.TopicError](err); err == nil || refused || errors.Is(err, ErrUnknownTopic) {
		return err
	}
	_ = c.admin.Close()
	c.admin = nil
	return c.cluster.unreachable(err)
}

func (c *Cluster) unreachable(cause error) error {
	hint := ""
	if c.settings.usesSASL() {
		hint = " (a wrong SASL password can look like this)"
	}
	return fmt.Errorf("%w at %s%s: %w", ErrUnreachable, strings.Join(c.brokers, ","), hint, cause)
}

// Close disconnects. A call that still waits for the broker is left to time out.
func (c *Catalog) Close() error {
	select {
	case c.turn <- struct{}{}:
		defer func() { <-c.turn }()
	default:
		return nil
	}
	if c.admin == nil {
		return nil
	}
	admin := c.admin
	c.admin = nil
	return admin.Close()
}
