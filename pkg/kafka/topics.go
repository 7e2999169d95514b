package kafka

import (
	"cmp"
	"fmt"
	"maps"
	"regexp"
	"slices"

	"example.com/ncmp/pkg/settings"
)

// Topics names every topic that NCMP uses itself.
type Topics struct {
	Results              string `envconfig:"NCMP_TOPIC_RESULTS" default:"ncmp-async-m2m"`
	Requests             string `envconfig:"NCMP_TOPIC_REQUESTS" default:"ncmp-async-requests"`
	Subscriptions        string `envconfig:"NCMP_TOPIC_SUBSCRIPTIONS" default:"cm-avc-subscription"`
	SubscriptionOutcomes string `envconfig:"NCMP_TOPIC_SUBSCRIPTION_OUTCOMES" default:"cm-avc-subscription-response"`
	PluginSubscriptions  string `envconfig:"NCMP_TOPIC_PLUGIN_SUBSCRIPTIONS" default:"ncmp-dmi-cm-avc-subscription"`
	PluginReplies        string `envconfig:"NCMP_TOPIC_PLUGIN_REPLIES" default:"dmi-ncmp-cm-avc-subscription"`
	ChangesIn            string `envconfig:"NCMP_TOPIC_CHANGES_IN" default:"dmi-cm-events"`
	ChangesOut           string `envconfig:"NCMP_TOPIC_CHANGES_OUT" default:"cm-events"`
	GraphIn              string `envconfig:"NCMP_TOPIC_GRAPH_IN" default:"champ-raw-events"`
	GraphOut             string `envconfig:"NCMP_TOPIC_GRAPH_OUT" default:"spike-events"`
	Heartbeats           string `envconfig:"NCMP_TOPIC_HEARTBEATS" default:"dmi-device-heartbeat"`
	Lifecycle            string `envconfig:"NCMP_TOPIC_LIFECYCLE" default:"ncmp-events"`
	Trust                string `envconfig:"NCMP_TOPIC_TRUST" default:"ncmp-inventory-events"`
	ConfigEvents         string `envconfig:"NCMP_TOPIC_CONFIG_EVENTS" default:"ncmp-config-events"`
	DeadLetters          string `envconfig:"NCMP_TOPIC_DEAD_LETTERS" default:"ncmp-dead-letters"`
	// OfPlugins take the place of PluginSubscriptions, for the plugins that have one.
	OfPlugins settings.ByURL `envconfig:"NCMP_PLUGIN_TOPICS"`
	// ReserveOutgoing keeps clients from naming the topics that NCMP writes for all of them.
	ReserveOutgoing bool `envconfig:"NCMP_RESERVE_OUTGOING_TOPICS"`
}

// ForPlugin is the topic from which a plugin reads subscription requests.
func (t Topics) ForPlugin(url string) string {
	return cmp.Or(t.OfPlugins.Of(url), t.PluginSubscriptions)
}

// reserved lists the topics that NCMP or plugins read.
func (t Topics) reserved() []string {
	forPlugins := slices.AppendSeq([]string{t.PluginSubscriptions}, maps.Values(t.OfPlugins))
	slices.Sort(forPlugins)
	return append(slices.Compact(forPlugins),
		t.Results, t.Requests, t.Subscriptions, t.PluginReplies, t.ChangesIn, t.GraphIn, t.Heartbeats, t.DeadLetters)
}

func (t Topics) all() []string {
	all := append(t.reserved(), t.SubscriptionOutcomes, t.ChangesOut, t.GraphOut, t.Lifecycle, t.Trust)
	if t.ConfigEvents != "" { // only config-manager needs it
		all = append(all, t.ConfigEvents)
	}
	return all
}

// Validate refuses names that Kafka would, and sharing that would make a loop.
func (t Topics) Validate() error {
	for url, name := range t.OfPlugins {
		if !legalTopic(name) {
			return fmt.Errorf("NCMP_PLUGIN_TOPICS gives %s the topic %q, which is not a legal name", url, name)
		}
	}
	all := t.all()
	for i, name := range all {
		if !legalTopic(name) {
			return fmt.Errorf("an NCMP_TOPIC_* variable is %q, which is not a legal topic name", name)
		}
		if i < len(t.reserved()) && slices.Contains(all[i+1:], name) {
			return fmt.Errorf("two NCMP_TOPIC_* variables name %s (or one and NCMP_PLUGIN_TOPICS do), which is read and so cannot be shared", name)
		}
	}
	return nil
}

// Specs describes the topics as they should be created.
func (t Topics) Specs() []TopicSpec {
	// A source must not be the reason that a result is too large for its
	// client, and a dead letter is a source's record plus headers.
	sizes := map[string]int{t.Results: 8 << 20, t.DeadLetters: 16 << 20}
	names := t.all()
	slices.Sort(names)
	var specs []TopicSpec
	for _, name := range slices.Compact(names) {
		specs = append(specs, TopicSpec{Name: name, MaxRecordBytes: sizes[name]})
	}
	return specs
}

var topicPattern = regexp.MustCompile(`^[a-zA-Z0-9._-]+$`)

func legalTopic(name string) bool {
	return len(name) <= 249 && name != "." && name != ".." && topicPattern.MatchString(name)
}

// ClientTopicError says, in upstream's words, why a client cannot name a topic.
type ClientTopicError struct {
	Topic, Reason string
}

func (e *ClientTopicError) Error() string {
	return fmt.Sprintf("Topic name %s is invalid", e.Topic)
}

// CheckClientTopic returns a *ClientTopicError unless results may be sent to name.
func (t Topics) CheckClientTopic(name string) error {
	brokersOwn := []string{"__consumer_offsets", "__transaction_state", "__share_group_state", "__cluster_metadata"}
	switch {
	case !legalTopic(name):
		return &ClientTopicError{name, "invalid topic name, allowed: alphanumeric, '.', '_', '-'"}
	case slices.Contains(t.reserved(), name), slices.Contains(brokersOwn, name), t.ReserveOutgoing && slices.Contains(t.all(), name):
		return &ClientTopicError{name, fmt.Sprintf("Topic %s is reserved for internal use", name)}
	}
	return nil
}
