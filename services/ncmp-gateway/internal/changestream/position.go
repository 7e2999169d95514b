package changestream

import (
	"crypto/sha256"
	"encoding/hex"
	"strconv"
	"strings"

	"example.com/ncmp/internal/problem"
	"example.com/ncmp/pkg/kafka"
)

// A position is a place in the topic of changes. As text it is an event's id, and so the same on every gateway.
type position struct {
	// topic tells the topic from an earlier one of its name.
	topic string
	// next has, by partition, the offset of the first record that is still to come.
	next []int64
}

const (
	topicTagLength = 8
	offsetBase     = 36
)

func topicTag(topicID string) string {
	sum := sha256.Sum256([]byte(topicID))
	return hex.EncodeToString(sum[:topicTagLength/2])
}

func (p position) appendTo(text []byte) []byte {
	text = append(text, p.topic...)
	for _, offset := range p.next {
		text = strconv.AppendInt(append(text, '.'), offset, offsetBase)
	}
	return text
}

func parsePosition(text string) (p position, err error) {
	invalid := problem.Invalid("Invalid Last-Event-ID", "It is not the id of an event of this stream.")
	topic, offsets, found := strings.Cut(text, ".")
	if _, err := hex.DecodeString(topic); err != nil || !found || len(topic) != topicTagLength {
		return p, invalid
	}
	for field := range strings.SplitSeq(offsets, ".") {
		offset, err := strconv.ParseInt(field, offsetBase, 64)
		if err != nil || offset < 0 {
			return p, invalid
		}
		p.next = append(p.next, offset)
	}
	p.topic = topic
	return p, nil
}

// within returns the nearest position that the topic holds, and why changes are missing before it, if any are.
func (p position) within(topic string, held []kafka.Span) (_ position, gap string) {
	nearest := position{topic: topic}
	for i, span := range held {
		next := span.First
		switch {
		case p.topic != topic:
			gap = "the topic of changes was created again"
		case i >= len(p.next): // the partition is newer than the position
		case p.next[i] < span.First:
			gap = "Kafka no longer holds some changes"
		case p.next[i] > span.End:
			gap = "Kafka has lost some changes"
		default:
			next = p.next[i]
		}
		nearest.next = append(nearest.next, next)
	}
	return nearest, gap
}

// spansTo are those of the records from p up to another position.
func (p position) spansTo(end []int64) (spans []kafka.Span, some bool) {
	for i, first := range p.next {
		spans, some = append(spans, kafka.Span{Partition: int32(i), First: first, End: end[i]}), some || first < end[i]
	}
	return spans, some
}

func (p position) advance(spans []kafka.Span) {
	for i, span := range spans {
		p.next[i] = max(p.next[i], span.First)
	}
}
