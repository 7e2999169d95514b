package conformance

import (
	"context"
	"fmt"
	"regexp"
	"slices"
	"strings"
	"time"

	"example.com/ncmp/pkg/events"
	"example.com/ncmp/pkg/kafka"
)

// An inbox has what arrives on a topic from the moment that it is opened.
type inbox struct {
	topic   string
	records <-chan kafka.Record
	timeout time.Duration
}

// open returns nil without brokers.
func (s *session) open(ctx context.Context, topic string) (*inbox, error) {
	if s.producer == nil {
		return nil, nil
	}
	records, err := s.kafka.Cluster.Tail(ctx, topic, kafka.Newest)
	return &inbox{topic, records, s.Timeout}, err
}

// next returns a record that names one of ids anywhere, so that one which has it in the wrong place is shown and not missed.
func (i *inbox) next(what string, ids ...string) (kafka.Record, error) {
	if i == nil {
		return kafka.Record{}, skip("the plugin answers on Kafka; give --brokers")
	}
	wanted, others, deadline := naming(ids...), 0, time.After(i.timeout)
	for {
		select {
		case record, open := <-i.records:
			if !open {
				return record, context.Canceled
			}
			if wanted(record) {
				return record, nil
			}
			others++
		case <-deadline:
			return kafka.Record{}, expected(what+" on "+i.topic, "none within %s; %d other records came", i.timeout, others)
		}
	}
}

// naming matches a record that has one of ids. It does not take device-10 for device-1.
func naming(ids ...string) func(kafka.Record) bool {
	quoted := make([]string, len(ids))
	for i, id := range ids {
		quoted[i] = regexp.QuoteMeta(id)
	}
	whole := regexp.MustCompile(`(^|[^[:alnum:]])(` + strings.Join(quoted, "|") + `)($|[^[:alnum:]])`)
	return func(record kafka.Record) bool {
		return whole.Match(record.Key) || whole.Match(record.Value) ||
			slices.ContainsFunc(record.Headers, func(h kafka.Header) bool { return whole.MatchString(h.Value) })
	}
}

func headOf(record kafka.Record) string {
	text := fmt.Sprintf("on %s, key %q", record.Topic, record.Key)
	for _, h := range record.Headers {
		text += ", " + h.Key + "=" + h.Value
	}
	return text + ":"
}

func wrong(record kafka.Record, want string, args ...any) error {
	return expected(fmt.Sprintf(want, args...), "%s %s", headOf(record), record.Value)
}

// requireCloudEvent asks for what the CloudEvents SDKs of NCMP's clients do.
func requireCloudEvent(record kafka.Record) error {
	for _, name := range []string{events.HeaderSpecVersion, events.HeaderID, events.HeaderSource, events.HeaderType} {
		if record.Header(name) == "" {
			return wrong(record, "a CloudEvent with the header %s", name)
		}
	}
	if record.Header(events.HeaderTime) != "" && events.ReadCloudEvent(record).Time.IsZero() {
		return wrong(record, "a ce_time in the form of RFC 3339")
	}
	return nil
}
