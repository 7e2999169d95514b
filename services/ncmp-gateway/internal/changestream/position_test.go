package changestream

import (
	"testing"

	"github.com/stretchr/testify/assert"
	"github.com/stretchr/testify/require"

	"example.com/ncmp/pkg/kafka"
)

func TestAPositionThatTheTopicDoesNotHoldIsAGap(t *testing.T) {
	held := []kafka.Span{{First: 10, End: 20}, {Partition: 1, First: 5, End: 50}}
	for text, want := range map[string]string{
		"0000aaaa.k.10": "0000aaaa.k.10 ", "0000aaaa.a": "0000aaaa.a.5 ",
		"0000aaaa.9.10": "0000aaaa.a.10 Kafka no longer holds some changes", "0000aaaa.l.10": "0000aaaa.a.10 Kafka has lost some changes",
		"0000bbbb.k.10": "0000aaaa.a.5 the topic of changes was created again",
	} {
		given, err := parsePosition(text)
		require.NoError(t, err)
		nearest, gap := given.within("0000aaaa", held)
		assert.Equal(t, want, string(nearest.appendTo(nil))+" "+gap, text)
	}
}

func TestAnIDPassesARecordOnlyWithItsLastEdit(t *testing.T) {
	s := &Stream{written: position{"t", []int64{3, 0}}}
	text := s.render([]item{{0, 2, []byte("seen\n")}, {0, 5, []byte("a\n")}, {0, 5, []byte("b\n")}, {1, 5, []byte("c\n")}})
	assert.Equal(t, "a\nid: t.5.0\n\nb\nid: t.6.0\n\nc\nid: t.6.6\n\n", string(text))
}

func FuzzPosition(f *testing.F) {
	f.Add("0000aaaa.k.10")
	f.Fuzz(func(t *testing.T, text string) {
		if given, err := parsePosition(text); err == nil {
			again, err := parsePosition(string(given.appendTo(nil)))
			require.NoError(t, err)
			require.Equal(t, given, again)
		}
	})
}
