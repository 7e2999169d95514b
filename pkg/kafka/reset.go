package kafka

import (
	"context"

	"github.com/prometheus/client_golang/prometheus"
	"github.com/prometheus/client_golang/prometheus/promauto"
	"github.com/rs/zerolog"
)

// A resetReason is why a group cannot go on where it stopped, and reads a
// partition from its oldest record. It is a metric label too.
type resetReason string

const (
	topicRecreated resetReason = "topic_recreated"
	// offsetPastEnd follows the loss of a log's tail, as in an unclean election or a restore.
	offsetPastEnd resetReason = "offset_past_end"
	// recordsDeleted means that retention, or someone, has removed records that the group had yet to read.
	recordsDeleted resetReason = "records_deleted"
	offsetsLost    resetReason = "offsets_lost"
)

// A partitionState is what a consumer knows when it is given a partition.
type partitionState struct {
	committed position
	current   topicID
	// outOfRange says that the committed offset is not in the log, which starts at oldest.
	outOfRange bool
	oldest     int64
	// readBefore says that the group's history has the partition, with the id earlier.
	readBefore bool
	earlier    topicID
}

// resetReason is empty if nothing is amiss.
func (s partitionState) resetReason() resetReason {
	hasOffset := s.committed.offset >= 0
	switch {
	case !hasOffset && !s.readBefore:
		return ""
	case !hasOffset && s.current.replaces(s.earlier), s.current.replaces(s.committed.topicID):
		return topicRecreated
	case !hasOffset:
		return offsetsLost
	case !s.outOfRange:
		return ""
	case s.committed.offset < s.oldest:
		return recordsDeleted
	}
	return offsetPastEnd
}

// MeasureResets counts the times that this process's groups go back to a partition's oldest record. Call it before consuming.
func (c *Cluster) MeasureResets(metrics promauto.Factory) {
	c.resets = metrics.NewCounterVec(prometheus.CounterOpts{
		Name: "ncmp_consumer_resets_total",
		Help: "Partitions that a group has read from their oldest record, because its offset was lost or no longer valid.",
	}, []string{"group", "topic", "reason"})
}

// exposeResets adds the zero series, since an alert sees no increase in a series' first value.
func (c *Cluster) exposeResets(group, topic string) {
	for _, reason := range []resetReason{topicRecreated, offsetPastEnd, recordsDeleted, offsetsLost} {
		c.resets.WithLabelValues(group, topic, string(reason))
	}
}

func (c *Cluster) reportReset(ctx context.Context, offsets groupOffsets, partition int32, state partitionState) {
	reason := string(state.resetReason())
	c.resets.WithLabelValues(offsets.group, offsets.topic, reason).Inc()
	zerolog.Ctx(ctx).Error().Str("topic", offsets.topic).Int32("partition", partition).Str("reason", reason).
		Int64("committed", state.committed.offset).Int64("oldest", state.oldest).
		Msg("the group's offset is lost or invalid; reading the partition from its oldest record")
}
