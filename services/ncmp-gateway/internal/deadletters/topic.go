// Package deadletters lists and replays the records that could not be handled. The topic holds them, and the database notes their replays.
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

	"example.com/ncmp/internal/problem"
	"example.com/ncmp/pkg/kafka"
	"example.com/ncmp/pkg/sqldb"
)

// maxReaders bounds the connections and memory that browsing takes.
const maxReaders = 8

// Topic reads the dead-letter topic.
type Topic struct {
	cluster  *kafka.Cluster
	producer *kafka.Producer
	topics   kafka.Topics
	db       *sqldb.DB
	readers  *semaphore.Weighted
}

// NewTopic returns a Topic.
func NewTopic(cluster *kafka.Cluster, producer *kafka.Producer, topics kafka.Topics, db *sqldb.DB) *Topic {
	return &Topic{cluster: cluster, producer: producer, topics: topics, db: db, readers: semaphore.NewWeighted(maxReaders)}
}

// Letter is a dead letter. In a list, its record has no key or value.
type Letter struct {
	kafka.Record
	ValueBytes int
	Replays    []Replay
}

// ID is the letter's place in the topic.
func (l Letter) ID() string {
	return fmt.Sprintf("%d-%d", l.Partition, l.Offset)
}

func (d *Topic) browse(ctx context.Context, work func(*kafka.Browser, []kafka.Span) error) error {
	if !d.readers.TryAcquire(1) {
		return problem.New(http.StatusTooManyRequests, "Too many reads of the dead letters are under way", "Send the request again later.")
	}
	defer d.readers.Release(1)
	browser, err := d.cluster.Browse(d.topics.DeadLetters)
	if err == nil {
		defer browser.Close()
		var spans []kafka.Span
		if spans, err = browser.Spans(); err == nil {
			err = work(browser, spans)
		}
	}
	if errors.Is(err, kafka.ErrUnreachable) || errors.Is(err, kafka.ErrUnknownTopic) {
		zerolog.Ctx(ctx).Warn().Err(err).Msg("cannot read the dead letters")
		return problem.Unavailable("The dead letters are unavailable", "Kafka does not answer for %s.", d.topics.DeadLetters)
	}
	return err
}

// Get returns a whole letter.
func (d *Topic) Get(ctx context.Context, id string) (letter Letter, err error) {
	var wanted kafka.Span
	_, _ = fmt.Sscanf(id, "%d-%d", &wanted.Partition, &wanted.First) // any other id matches no letter
	wanted.End = wanted.First + 1
	err = d.browse(ctx, func(browser *kafka.Browser, spans []kafka.Span) error {
		if !slices.ContainsFunc(spans, func(s kafka.Span) bool {
			return s.Partition == wanted.Partition && s.First <= wanted.First && wanted.First < s.End
		}) {
			return nil
		}
		return browser.Read(ctx, wanted, func(r kafka.Record) { letter = Letter{Record: r, ValueBytes: len(r.Value)} })
	})
	if err == nil && (letter.Topic == "" || letter.ID() != id) {
		err = problem.New(http.StatusNotFound, "Dead letter not found", "%s holds no record %s.", d.topics.DeadLetters, id)
	}
	found := []Letter{letter}
	if err == nil {
		d.addReplays(ctx, found)
	}
	return found[0], err
}

// Replay sends a letter on, and returns the topic. The letter itself stays where it is.
// If known is set, and the letter has had more replays than that, nothing is sent.
func (d *Topic) Replay(ctx context.Context, id string, known *int) (topic string, err error) {
	letter, err := d.Get(ctx, id)
	if err != nil {
		return "", err
	}
	record, err := d.replayOf(letter)
	if err != nil {
		return "", problem.New(http.StatusConflict, "The dead letter cannot be replayed", "%v.", err)
	}
	number := len(letter.Replays) + 1
	if known != nil {
		number = min(number, *known+1)
	}
	recorded, err := d.recordReplay(ctx, letter, number)
	if known != nil && err != nil {
		return "", problem.Unavailable("The record of replays is unavailable", "Nothing was sent. Ask again later, or without the parameter replays.")
	} else if known != nil && !recorded {
		return record.Topic, nil
	}
	switch err := d.producer.Send(ctx, record)[0]; {
	case err == nil:
		zerolog.Ctx(ctx).Info().Str("letter", id).Str("topic", record.Topic).Msg("replayed")
		return record.Topic, nil
	case errors.Is(err, kafka.ErrUnknownTopic), kafka.Permanent(err):
		if recorded {
			d.forgetReplay(ctx, letter, number)
		}
		return "", problem.New(http.StatusConflict, "The dead letter cannot be replayed", "%v.", err)
	default:
		zerolog.Ctx(ctx).Warn().Err(err).Msg("cannot replay")
		return "", problem.New(http.StatusGatewayTimeout, "The dead letter may have been replayed", "Kafka did not confirm it.")
	}
}

// replayOf checks where a letter says it belongs, since others can write to its topic too.
func (d *Topic) replayOf(letter Letter) (kafka.Record, error) {
	own := letter.Headers
	// Ours start at the last reason. A record may have had headers of the same names.
	start := len(own) - 1
	for start >= 0 && own[start].Key != kafka.HeaderReason {
		start--
	}
	ours := kafka.Record{Headers: own[max(start, 0):]}
	record := kafka.Record{Topic: ours.Header(kafka.HeaderDestination), Key: letter.Key, Value: letter.Value, Headers: own[:max(start, 0)]}
	t := d.topics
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
