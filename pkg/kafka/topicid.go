package kafka

import (
	"context"
	"strings"
	"sync"
	"time"

	"github.com/IBM/sarama"

	"example.com/ncmp/pkg/backoff"
)

const (
	// idFreshness is how long a topic's id is relied on. It is below the consumer's retry
	// backoff, so a consumer that has met the deleted topic asks again before its next batch.
	idFreshness = 200 * time.Millisecond
	// idTimeout is how long a batch waits for the answer. A later answer still ends the session.
	idTimeout = 2 * time.Second
	// idInterval is how often a consumer without records asks.
	idInterval = 2 * time.Second
)

// A topicID is "<cluster id>/<topic id>". It tells a topic from an earlier one
// of the same name. It is empty if it is not known, as before Kafka 2.8.
type topicID string

// replaces tells whether a topic was deleted and created again. An id of another
// cluster proves nothing: MirrorMaker copies it along with an offset that it has translated.
func (id topicID) replaces(earlier topicID) bool {
	cluster, _, _ := strings.Cut(string(id), "/")
	return id != "" && id != earlier && strings.HasPrefix(string(earlier), cluster+"/")
}

func topicIDAt(broker *sarama.Broker, version sarama.KafkaVersion, topic string) (topicID, error) {
	switch response, err := broker.GetMetadata(sarama.NewMetadataRequest(version, []string{topic})); {
	case err != nil:
		return "", err
	case len(response.Topics) != 1:
		return "", sarama.ErrIncompleteResponse
	case response.Topics[0].Uuid == sarama.Uuid{}, response.ClusterID == nil:
		return "", errorOf(response.Topics[0].Err)
	default:
		return topicID(*response.ClusterID + "/" + response.Topics[0].Uuid.String()), nil
	}
}

// A topicWatch ends a session whose topic has been replaced. sarama fetches by
// name, and would go on in the new topic at the offsets of the old one.
type topicWatch struct {
	topic      string
	id         topicID
	endSession func()
	// broker is a connection of the watch's own, where no fetch holds an answer up.
	broker *sarama.Broker
	config *sarama.Config

	mu sync.Mutex
	// latest may still be unanswered. The one before it is answered.
	latest idQuestion
}

type idQuestion struct {
	asked, previousAsked time.Time
	answered             chan struct{}
}

// watchTopic asks the group's coordinator, which the session depends on anyway. Its connection ends with ctx.
func (c *Cluster) watchTopic(ctx context.Context, offsets groupOffsets, endSession func()) (*topicWatch, error) {
	coordinator, err := offsets.client.Coordinator(offsets.group)
	if err != nil {
		return nil, err
	}
	w := &topicWatch{
		topic: offsets.topic, endSession: endSession,
		broker: sarama.NewBroker(coordinator.Addr()), config: c.dialWithin(ctx, c.baseConfig()),
		latest: idQuestion{asked: time.Now(), answered: make(chan struct{})},
	}
	close(w.latest.answered)
	w.id, err = topicIDAt(coordinator, w.config.Version, w.topic)
	return w, err
}

// check returns once the id is fresh, or the session has ended, or the broker is slow to say.
func (w *topicWatch) check(ctx context.Context) {
	oldest := time.Now().Add(-idFreshness)
	for {
		q := w.ask(ctx)
		if isClosed(q.answered) || !q.previousAsked.Before(oldest) {
			return
		}
		select {
		case <-q.answered:
			if !q.asked.Before(oldest) { // else the process was paused, and the answer is as old as the question
				return
			}
		case <-time.After(time.Until(q.asked.Add(idTimeout))):
			return
		case <-ctx.Done():
			return
		}
	}
}

// ask renews the id halfway through its freshness, so that a busy consumer seldom has to wait for it.
func (w *topicWatch) ask(ctx context.Context) idQuestion {
	w.mu.Lock()
	defer w.mu.Unlock()
	if time.Since(w.latest.asked) > idFreshness/2 && isClosed(w.latest.answered) && ctx.Err() == nil {
		answered := make(chan struct{})
		w.latest = idQuestion{asked: time.Now(), previousAsked: w.latest.asked, answered: answered}
		go func() {
			defer close(answered)
			_ = w.broker.Open(w.config) // if it is not open yet
			if id, err := topicIDAt(w.broker, w.config.Version, w.topic); err != nil {
				_ = w.broker.Close() // the consumer itself tells of outages
			} else if id.replaces(w.id) {
				w.endSession()
			}
		}()
	}
	return w.latest
}

// run polls until ctx ends, since a new topic that ends exactly at the old offset gives neither records nor errors.
func (w *topicWatch) run(ctx context.Context) {
	for backoff.Sleep(ctx, idInterval) {
		w.ask(ctx)
	}
	<-w.ask(ctx).answered
	_ = w.broker.Close()
}

func isClosed(c <-chan struct{}) bool {
	select {
	case <-c:
		return true
	default:
		return false
	}
}
