package stack

import (
	"cmp"
	"crypto/rand"
	"encoding/json"
	"io"
	"net/http"
	"net/url"
	"slices"
	"strings"
	"testing"

	"github.com/stretchr/testify/require"

	"example.com/ncmp/pkg/kafka"
)

// SubscriptionsPath is the route of all subscriptions.
const SubscriptionsPath = "/ncmp/v1/subscriptions"

// SubscriptionPath is the route of one.
func SubscriptionPath(id string) string {
	return SubscriptionsPath + "/" + url.PathEscape(id)
}

// Predicate names paths in the running datastore of some targets.
func Predicate(targets []string, paths ...string) Object {
	return Object{"targetFilter": targets, "scopeFilter": Object{"datastore": Running, "xpathFilter": paths}}
}

// AwaitSubscription waits until REST shows a subscription in a state, such as ACCEPTED.
func (s *Stack) AwaitSubscription(t testing.TB, id, state string) (shown Response) {
	t.Helper()
	AwaitValue(t, "subscription "+id+" to be "+state, func() (string, bool) {
		var subscription struct{ State string }
		shown = s.Do(t, http.MethodGet, SubscriptionPath(id), nil)
		shown.Into(&subscription)
		return shown.Body, subscription.State == state
	})
	return shown
}

// Subscriber is a client that subscribes over Kafka.
type Subscriber struct {
	// Outcomes go to clients, and Requests to the plugins that have no topic of their own.
	Outcomes, Requests *Topic

	stack *Stack
}

// Outcome is a record on the outcome topic.
type Outcome struct {
	kafka.Record
	Accepted []string `json:"acceptedTargets"`
	Rejected []string `json:"rejectedTargets"`
	Pending  []string `json:"pendingTargets"`
}

// NewSubscriber follows the topics until the test ends.
func (s *Stack) NewSubscriber(t testing.TB) *Subscriber {
	return &Subscriber{Outcomes: s.Kafka.Follow(t, s.Topics.SubscriptionOutcomes), Requests: s.Kafka.Follow(t, s.Topics.PluginSubscriptions), stack: s}
}

// Send publishes a request. A body is text or a value to encode. headers are pairs of name and value.
func (c *Subscriber) Send(t testing.TB, id string, body any, headers ...string) {
	t.Helper()
	record := kafka.Record{Topic: c.stack.Topics.Subscriptions, Key: []byte(id)}
	var err error
	record.Value, err = io.ReadAll(readerOf(t, body))
	require.NoError(t, err)
	for pair := range slices.Chunk(headers, 2) {
		record.Headers = append(record.Headers, kafka.Header{Key: pair[0], Value: pair[1]})
	}
	c.stack.Kafka.Publish(t, record)
}

// Event returns the headers of a client's CloudEvent, and more.
func Event(kind string, more ...string) []string {
	return append([]string{"ce_specversion", "1.0", "ce_id", rand.Text(), "ce_source", "test", "ce_type", kind}, more...)
}

// Create asks for a merging subscription with one predicate.
func (c *Subscriber) Create(t testing.TB, id string, predicate Object, headers ...string) {
	t.Helper()
	c.Send(t, id, Object{"data": Object{"subscriptionId": id, "predicates": []Object{predicate}}}, Event("subscriptionCreateRequest", headers...)...)
}

// Delete ends a merging subscription.
func (c *Subscriber) Delete(t testing.TB, id string) {
	t.Helper()
	c.Send(t, id, Object{"data": Object{"subscriptionId": id}}, Event("subscriptionDeleteRequest")...)
}

// Job sends a data job's event.
func (c *Subscriber) Job(t testing.TB, eventType, id string, selectors ...string) {
	t.Helper()
	c.Send(t, id, Object{"eventType": eventType, "event": Object{"dataJob": Object{"id": id, "productionJobDefinition": Object{
		"targetSelector": Object{"dataNodeSelector": strings.Join(selectors, "\n")},
		"dataSelector":   Object{"notificationTypes": []string{"notifyMOIChanges"}, "notificationFilter": ""},
	}}}})
}

// Keyed returns the records with a key, but not the repeats of one ce_id that a fault may cause.
func Keyed(records []kafka.Record, key string) (keyed []kafka.Record) {
	seen := map[string]bool{}
	for _, record := range records {
		if id := record.Header("ce_id"); string(record.Key) == key && !seen[id] {
			seen[id], keyed = true, append(keyed, record)
		}
	}
	return keyed
}

// Nth waits for the record with a key that is number n, counted from 1.
func (topic *Topic) Nth(t testing.TB, key string, n int) kafka.Record {
	t.Helper()
	awaitCount(t, n, "records for "+key+" on "+topic.Name, func() int { return len(Keyed(topic.Records(), key)) })
	return Keyed(topic.Records(), key)[n-1]
}

// Outcome waits for a subscription's outcome number n, counted from 1.
func (c *Subscriber) Outcome(t testing.TB, id string, n int) Outcome {
	t.Helper()
	outcome := Outcome{Record: c.Outcomes.Nth(t, id, n)}
	require.NoError(t, json.Unmarshal(outcome.Value, &struct{ Data *Outcome }{&outcome}))
	return outcome
}

// Watches returns what a stub watches on a device, as paths and selectors.
func (p *Process) Watches(t testing.TB, device string) (watched []string) {
	t.Helper()
	var watches []struct{ XPath, DataNodeSelector string }
	p.Do(t, http.MethodGet, "/stub/v1/devices/"+device+"/subscriptions", nil).Expect(http.StatusOK).Into(&watches)
	for _, w := range watches {
		watched = append(watched, cmp.Or(w.DataNodeSelector, w.XPath))
	}
	slices.Sort(watched)
	return watched
}
