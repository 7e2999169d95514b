package kafka

import (
	"strings"
	"testing"

	"github.com/stretchr/testify/assert"
)

func TestDeadLetterKeepsTheRecordAndItsOrigin(t *testing.T) {
	origin := Record{Topic: "in", Partition: 2, Offset: 7, Key: []byte("k"), Value: []byte("v"), Headers: []Header{{"ce_id", "1"}}}
	letter := DeadLetter{Origin: origin, Reason: Unreadable, Details: "why"}
	assert.Equal(t, Record{Topic: "dead", Key: []byte("k"), Value: []byte("v"), Headers: []Header{
		{"ce_id", "1"}, {"ncmp-reason", "unreadable"}, {"ncmp-details", "why"},
		{"ncmp-origin-topic", "in"}, {"ncmp-origin-partition", "2"}, {"ncmp-origin-offset", "7"},
	}}, letter.record("dead", 1000))

	letter.Outgoing = &Record{Topic: "client", Value: []byte("out")}
	record := letter.record("dead", 1000)
	assert.Equal(t, "out", string(record.Value))
	assert.Equal(t, "client", record.Header("ncmp-destination"))
	assert.Equal(t, "in", record.Header("ncmp-origin-topic"))
}

func TestDeadLetterIsCutToFit(t *testing.T) {
	large := strings.Repeat("0123456789", 500)
	for name, c := range map[string]struct {
		origin Record
		size   string
	}{
		"value":  {Record{Offset: 7, Value: []byte(large)}, "5097"},
		"key":    {Record{Offset: 7, Key: []byte(large), Value: []byte("v")}, "5098"},
		"header": {Record{Offset: 7, Headers: []Header{{"h", large}}, Value: []byte("v")}, "5109"},
	} {
		letter := DeadLetter{Origin: c.origin, Reason: Unreadable, Details: large}
		whole := letter.record("dead", 1<<20)
		assert.Equal(t, whole, letter.record("dead", whole.Size()), name)

		cut := letter.record("dead", 2000)
		assert.LessOrEqual(t, cut.Size(), 2000, name)
		assert.NotEmpty(t, cut.Value, name)
		assert.True(t, strings.HasPrefix(string(c.origin.Value), string(cut.Value)), name)
		assert.Equal(t, c.size, cut.Header("ncmp-truncated"), name)
		assert.Equal(t, "7", cut.Header("ncmp-origin-offset"), name)
		assert.Equal(t, large[:1000], cut.Header("ncmp-details"), name)
	}
}

func TestDeadLetterDetailsAreCutBetweenCharacters(t *testing.T) {
	record := DeadLetter{Details: "a" + strings.Repeat("å", 600)}.record("dead", 2000)
	assert.Equal(t, "a"+strings.Repeat("å", 499), record.Header("ncmp-details"))
}
