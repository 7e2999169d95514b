package kafka

import (
	"context"
	"errors"
	"maps"
	"slices"
	"sync"
	"time"

	"github.com/IBM/sarama"
	"github.com/rs/zerolog"

	"example.com/ncmp/pkg/backoff"
	"example.com/ncmp/pkg/service"
)

// historyTimeout is how long a partition that is new to its group waits for the ReadHistory. Records flow without it.
const historyTimeout = 4 * time.Second

var errOffsetMoved = errors.New("the committed offset has changed under this member")

// A groupSession runs a Worker on each claim between two rebalances. It is sarama's ConsumerGroupHandler.
type groupSession struct {
	cluster *Cluster
	offsets groupOffsets
	work    Worker
	end     func()

	watch     *topicWatch
	positions map[int32]position
	history   map[int32]string
	// historyDown says that this session has already waited for the history's store in vain.
	historyDown bool
	// background ends with the session.
	background sync.WaitGroup
}

// Setup asks its questions before fetches start to occupy the connections.
func (s *groupSession) Setup(session sarama.ConsumerGroupSession) (err error) {
	if s.watch, err = s.cluster.watchTopic(session.Context(), s.offsets, s.end); err != nil {
		return err
	}
	if s.positions, err = s.offsets.fetch(session.Claims()[s.offsets.topic]); err != nil {
		return err
	}
	if slices.ContainsFunc(slices.Collect(maps.Values(s.positions)), func(p position) bool { return p.offset < 0 }) {
		s.loadHistory(session.Context())
	}
	s.background.Go(func() { s.watch.run(session.Context()) })
	return nil
}

func (s *groupSession) Cleanup(sarama.ConsumerGroupSession) error {
	s.background.Wait()
	return nil
}

func (s *groupSession) loadHistory(session context.Context) {
	ctx, cancel := context.WithTimeout(session, historyTimeout)
	defer cancel()
	var err error
	for failures := 1; ; failures++ {
		if s.history, err = s.cluster.history.Load(ctx, s.offsets.group, s.offsets.topic); err == nil || !backoff.Outage().Wait(ctx, failures) {
			break
		}
	}
	s.historyDown = err != nil
	if err != nil && session.Err() == nil {
		zerolog.Ctx(ctx).Warn().Err(err).Str("topic", s.offsets.topic).
			Msg("cannot tell whether the group is new or has lost its offsets; reading from the oldest record")
	}
}

// saveHistory gives the entry a moment to be stored before the group first reads a partition, and goes on
// trying in the background. An offset is no sign of an entry: startAtNewest, tools and older releases commit
// offsets too. Only a session commits the topic's id with one.
func (s *groupSession) saveHistory(ctx context.Context, partition int32) {
	saved := make(chan struct{})
	s.background.Go(func() {
		defer close(saved)
		for failures := 1; ; failures++ {
			err := s.cluster.history.Save(ctx, s.offsets.group, s.offsets.topic, partition, string(s.watch.id))
			if err == nil || !backoff.Outage().Wait(ctx, failures) { // readiness tells of the outage
				return
			}
		}
	})
	readBefore := s.watch.id != "" && s.positions[partition].topicID == s.watch.id
	if !readBefore && !s.historyDown {
		select {
		case <-saved:
		case <-time.After(historyTimeout):
		}
	}
}

// ConsumeClaim starts a rebalance by returning.
func (s *groupSession) ConsumeClaim(session sarama.ConsumerGroupSession, claim sarama.ConsumerGroupClaim) error {
	owned, release := context.WithCancel(session.Context())
	defer release()
	ctx, cancel := service.WithGrace(owned, handoverGrace)
	defer cancel()
	usable, err := s.checkStart(ctx, session, claim)
	if usable {
		s.saveHistory(session.Context(), claim.Partition())
		err = s.work(ctx, &Claim{
			Topic: claim.Topic(), Partition: claim.Partition(), Siblings: len(session.Claims()[claim.Topic()]),
			Batches: batches(owned, release, claim, s.watch), Owned: owned,
			offsets: s.offsets, topicID: s.watch.id, session: session,
		})
	}
	if err != nil {
		zerolog.Ctx(ctx).Warn().Err(err).Int32("partition", claim.Partition()).Msg("will read again from the committed offset")
		backoff.Sleep(owned, time.Second)
	}
	return nil
}

// checkStart leaves a valid offset committed, with its topic's id, and tells
// whether the claim starts there. If not, the next session will: sarama can
// neither seek, nor commit an offset below the one that it started with.
//
// It commits by itself, and waits for the answer. A commit left to sarama could
// land after a transaction's, and take the offset back.
func (s *groupSession) checkStart(ctx context.Context, session sarama.ConsumerGroupSession, claim sarama.ConsumerGroupClaim) (usable bool, err error) {
	partition := claim.Partition()
	earlier, readBefore := s.history[partition]
	state := partitionState{committed: s.positions[partition], current: s.watch.id, readBefore: readBefore, earlier: topicID(earlier)}
	hasOffset := state.committed.offset >= 0
	// sarama falls back to the oldest offset without a word.
	state.outOfRange = hasOffset && claim.InitialOffset() == sarama.OffsetOldest
	if claim.InitialOffset() >= 0 && claim.InitialOffset() != state.committed.offset {
		return false, errOffsetMoved
	}

	start, reset := position{state.committed.offset, state.committed.note, state.current}, state.resetReason() != ""
	if reset || !hasOffset {
		if state.oldest, err = s.offsets.client.GetOffset(claim.Topic(), partition, sarama.OffsetOldest); err != nil {
			return false, err
		}
		start = position{offset: state.oldest, topicID: state.current}
	}
	if start != state.committed {
		if err := s.offsets.commit(session, map[int32]position{partition: start}); err != nil {
			return false, err
		}
	}
	if reset {
		s.cluster.reportReset(ctx, s.offsets, partition, state)
	}
	return !reset || !hasOffset, nil
}
