package kafka

import (
	"context"
	"testing"
	"testing/synctest"
	"time"

	"github.com/IBM/sarama"
	"github.com/stretchr/testify/assert"
)

type fedClaim struct {
	sarama.ConsumerGroupClaim
	messages chan *sarama.ConsumerMessage
	end      int64
}

func (c fedClaim) Messages() <-chan *sarama.ConsumerMessage { return c.messages }

func (c fedClaim) HighWaterMarkOffset() int64 { return c.end }

// firstBatch feeds records one by one, from a partition that ends at end, to a worker that is idle.
func firstBatch(t *testing.T, fed, end int64, watch func() *topicWatch) (length int, after time.Duration) {
	synctest.Test(t, func(t *testing.T) {
		ctx, cancel := context.WithCancel(t.Context())
		defer cancel()
		claim, start := fedClaim{messages: make(chan *sarama.ConsumerMessage), end: end}, time.Now()
		go func() {
			for offset := range fed {
				select {
				case claim.messages <- &sarama.ConsumerMessage{Offset: offset}:
				case <-ctx.Done():
				}
			}
		}()
		length, after = len(<-batches(ctx, cancel, claim, watch())), time.Since(start)
	})
	return length, after
}

// unansweredWatch has just asked for the id again. The last answer is to a question of that age.
func unansweredWatch(age time.Duration) func() *topicWatch {
	return func() *topicWatch {
		return &topicWatch{latest: idQuestion{asked: time.Now(), previousAsked: time.Now().Add(-age), answered: make(chan struct{})}}
	}
}

func TestABatchWaitsOnlyForRecordsThatAreWritten(t *testing.T) {
	for name, c := range map[string]struct {
		fed, end int64
		length   int
		after    time.Duration
	}{
		"a lone record":          {1, 1, 1, 0},
		"a whole fetch":          {100, 100, 100, 0},
		"a backlog":              {3000, 3000, maxBatchRecords, 0},
		"a transaction's marker": {100, 101, 100, maxLinger},
	} {
		length, after := firstBatch(t, c.fed, c.end, unansweredWatch(0))
		assert.Equal(t, c.length, length, name)
		assert.Equal(t, c.after, after, name)
	}
}

func TestABatchWaitsForTheTopicsIDOnlyIfThatIsStale(t *testing.T) {
	_, after := firstBatch(t, 1, 1, unansweredWatch(idFreshness))
	assert.Zero(t, after)
	_, after = firstBatch(t, 1, 1, unansweredWatch(idFreshness+1))
	assert.Equal(t, idTimeout, after)
}

func TestAnAnswerFromBeforeAPauseIsNotReliedOn(t *testing.T) {
	synctest.Test(t, func(t *testing.T) {
		before := idQuestion{asked: time.Now().Add(-time.Second), answered: make(chan struct{})}
		// Without a valid configuration, the next question fails before it dials.
		watch := &topicWatch{latest: before, broker: sarama.NewBroker(""), config: &sarama.Config{}}
		time.AfterFunc(time.Millisecond, func() { close(before.answered) })
		watch.check(t.Context())
		assert.Equal(t, time.Now(), watch.latest.asked)
	})
}
