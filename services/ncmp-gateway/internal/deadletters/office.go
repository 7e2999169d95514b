// Package deadletters lists and replays the records that could not be handled. The topic is their only store.
package deadletters

import (
	"context"
	"errors"
	"fmt"
	"net/http"
	"slices"
	"strings"

	"github.com/rs/zerolog"
	"golang.org/x/sync/semaphore"

	"example.com/ncmp/pkg/kafka"
	"example.com/ncmp/services/ncmp-gateway/internal/problem"
)

// maxVisitors bounds the connections and memory that browsing takes.
const maxVisitors = 8

// Office reads the dead-letter topic.
type Office struct {
	cluster  *kafka.Cluster
	producer *kafka.Producer
	topics   kafka.Topics
	visitors *semaphore.Weighted
}

// NewOffice returns an Office.
func NewOffice(cluster *kafka.Cluster, producer *kafka.Producer, topics kafka.Topics) *Office {
	return &Office{cluster: cluster, producer: producer, topics: topics, visitors: semaphore.NewWeighted(maxVisitors)}
}

// Letter is a dead letter. In a list, its record has no key or value.
type Letter struct {
	kafka.Record
	ValueBytes int
}

// ID is the letter's place in the topic.
func (l Letter) ID() string {
	return fmt.Sprintf("%d-%d", l.Partition, l.Offset)
}

func (o *Office) visit(ctx context.Context, work func(*kafka.Browser, []kafka.Span) error) error {
	if !o.visitors.TryAcquire(1) {
		return problem.New(http.StatusTooManyRequests, "Too many reads of the dead letters are under way", "Send the request again later.")
	}
	defer o.visitors.Release(1)
	browser, err := o.cluster.Browse(o.topics.DeadLetters)
	if err == nil {
		defer browser.Close()
		var spans []kafka.Span
		if spans, err = browser.Spans(); err == nil {
			err = work(browser, spans)
		}
	}
	if errors.Is(err, kafka.ErrUnreachable) || errors.Is(err, kafka.ErrUnknownTopic) {
		zerolog.Ctx(ctx).Warn().Err(err).Msg("cannot read the dead letters")
		return problem.New(http.StatusServiceUnavailable, "The dead letters are unavailable", "Kafka does not answer for %s.", o.topics.DeadLetters)
	}
	return err
}

// Get returns a whole letter.
func (o *Office) Get(ctx context.Context, id string) (letter Letter, err error) {
	var wanted kafka.Span
	_, _ = fmt.Sscanf(id, "%d-%d", &wanted.Partition, &wanted.First) // any other id matches no letter
	wanted.End = wanted.First + 1
	err = o.visit(ctx, func(browser *kafka.Browser, spans []kafka.Span) error {
		if !slices.ContainsFunc(spans, func(s kafka.Span) bool {
			return s.Partition == wanted.Partition && s.First <= wanted.First && wanted.First < s.End
		}) {
			return nil
		}
		return browser.Read(ctx, wanted, func(r kafka.Record) { letter = Letter{r, len(r.Value)} })
	})
	if err == nil && (letter.Topic == "" || letter.ID() != id) {
		err = problem.New(http.StatusNotFound, "Dead letter not found", "%s holds no record %s.", o.topics.DeadLetters, id)
	}
	return letter, err
}

// Replay sends a letter on, and returns the topic. The letter itself stays where it is.
func (o *Office) Replay(ctx context.Context, id string) (topic string, err error) {
	letter, err := o.Get(ctx, id)
	if err != nil {
		return "", err
	}
	record, err := o.replayOf(letter)
	if err != nil {
		return "", problem.New(http.StatusConflict, "The dead letter cannot be replayed", "%v.", err)
	}
	switch err := o.producer.Send(ctx, record)[0]; {
	case err == nil:
		zerolog.Ctx(ctx).Info().Str("letter", id).Str("topic", record.Topic).Msg("replayed")
		return record.Topic, nil
	case errors.Is(err, kafka.ErrUnknownTopic), kafka.Permanent(err):
		return "", problem.New(http.StatusConflict, "The dead letter cannot be replayed", "%v.", err)
	default:
		zerolog.Ctx(ctx).Warn().Err(err).Msg("cannot replay")
		return "", problem.New(http.StatusGatewayTimeout, "The dead letter may have been replayed", "Kafka did not confirm it.")
	}
}

// replayOf checks where a letter says it belongs, since others can write to its topic too.
func (o *Office) replayOf(letter Letter) (kafka.Record, error) {
	own := letter.Headers
	// Ours start at the last reason. A record may have had headers of the same names.
	start := len(own) - 1
	for start >= 0 && own[start].Key != kafka.HeaderReason {
		start--
	}
	ours := kafka.Record{Headers: own[max(start, 0):]}
	record := kafka.Record{Topic: ours.Header(kafka.HeaderDestination), Key: letter.Key, Value: letter.Value, Headers: own[:max(start, 0)]}
	t := o.topics
	inputs := []string{t.Results, t.Requests, t.Subscriptions, t.PluginReplies, t.ChangesIn, t.GraphIn, t.Heartbeats}
	switch origin := ours.Header(kafka.HeaderOriginTopic); {
	case ours.Header(kafka.HeaderTruncated) != "":
		return record, errors.New("it was cut to fit, and only its origin has the whole record")
	case record.Topic != "":
		return record, t.CheckClientTopic(record.Topic)
	case !slices.Contains(inputs, origin):
		return record, fmt.Errorf("it comes from %q, and NCMP reads only %s", origin, strings.Join(inputs, ", "))
	default:
		record.Topic = origin
		return record, nil
	}
}
