package kafka

import (
	"strings"
	"testing"

	"github.com/stretchr/testify/assert"
	"github.com/stretchr/testify/require"

	"example.com/ncmp/pkg/settings"
)

func loadTopics() (Topics, error) {
	var sections struct{ Topics Topics }
	err := settings.Load(&sections)
	return sections.Topics, err
}

func TestTopicSettingsAreChecked(t *testing.T) {
	for _, c := range []struct{ variable, value, cause string }{
		{"NCMP_TOPIC_TRUST", "", "not a legal topic name"},
		{"NCMP_TOPIC_RESULTS", "results ", "not a legal topic name"},
		{"NCMP_TOPIC_CHANGES_OUT", "dmi-cm-events", "cannot be shared"},
		{"NCMP_TOPIC_DEAD_LETTERS", "ncmp-async-m2m", "cannot be shared"},
	} {
		t.Run(c.variable, func(t *testing.T) {
			t.Setenv(c.variable, c.value)
			_, err := loadTopics()
			assert.ErrorContains(t, err, c.cause)
		})
	}
}

func TestTopicsThatAreOnlyWrittenMayBeShared(t *testing.T) {
	t.Setenv("NCMP_TOPIC_TRUST", "ncmp-events")
	topics, err := loadTopics()
	require.NoError(t, err)
	limits := map[string][]int{}
	for _, spec := range topics.Specs() {
		limits[spec.Name] = append(limits[spec.Name], spec.MaxRecordBytes)
	}
	assert.Equal(t, []int{0}, limits["ncmp-events"])
	assert.Equal(t, []int{8 << 20}, limits["ncmp-async-m2m"])
	assert.Equal(t, []int{16 << 20}, limits["ncmp-dead-letters"])
}

func TestCheckClientTopic(t *testing.T) {
	topics, err := loadTopics()
	require.NoError(t, err)
	for _, name := range []string{"cps-broadcast", "ncmp-events", "A.b_9", "...", strings.Repeat("a", 249)} {
		assert.NoError(t, topics.CheckClientTopic(name))
	}
	for reason, names := range map[string][]string{
		"invalid topic name": {"", ".", "..", "a b", "a\n", "å", strings.Repeat("a", 250)},
		"reserved": {
			"ncmp-async-m2m", "ncmp-async-requests", "cm-avc-subscription", "ncmp-dmi-cm-avc-subscription", "dmi-ncmp-cm-avc-subscription",
			"dmi-cm-events", "champ-raw-events", "dmi-device-heartbeat", "ncmp-dead-letters", "__consumer_offsets",
		},
	} {
		for _, name := range names {
			var refusal *ClientTopicError
			require.ErrorAs(t, topics.CheckClientTopic(name), &refusal, name)
			assert.Contains(t, refusal.Reason, reason, name)
		}
	}
}
