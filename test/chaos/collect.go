package chaos

import (
	"cmp"
	"encoding/json"
	"hash/fnv"
	"slices"
	"strconv"
	"strings"
	"time"

	"github.com/IBM/sarama"

	"example.com/ncmp/test/chaos/history"
	"example.com/ncmp/test/stack"
)

// memoryLimitMB is far above what the load needs, and far below what keeping it all would.
const memoryLimitMB = 512

// awaitQuiet waits until NCMP has nothing left to do. If it never comes to that, the checkers say what is missing.
func (r *run) awaitQuiet() {
	r.awaitReady()
	c := r.newClient()
	r.await(func() bool {
		lags, err := r.lags()
		if err != nil {
			lags = []history.Lag{{Group: err.Error()}}
		}
		running := list[status](c, history.StatusRoute, "/ncmp/v1/requests?limit=1000&state=running")
		listed, watched := c.subscriptions(), r.watcher.units()
		converged := false
		r.record(func(h *history.History) {
			h.Stuck, h.Listed, h.Watched = lags, listed, watched
			converged = len(history.Divergence(h)) == 0
		})
		return len(lags) == 0 && len(running) == 0 && converged && r.answering.Load() == 0
	})
}

// collect reads what the clients' topics and the gateways hold.
func (r *run) collect() {
	c := r.newClient()
	statuses := map[string]history.Status{}
	for _, s := range list[status](c, history.StatusRoute, "/ncmp/v1/requests?limit=1000") {
		if !strings.HasPrefix(s.Comment, rolloutComment) {
			statuses[cmp.Or(s.CorrelationID, s.RequestID)] = s.Counts
		}
	}
	var inventories [][]string
	for i := range replicaCount {
		c.gateway = i
		inventories = append(inventories, c.search(stack.Object{}))
	}
	copies, rolled := c.awaitCopies(), c.readRolled()
	r.mu.Lock()
	defer r.mu.Unlock()
	h := &r.history
	h.Copies, h.Rollout.Last = copies, rolled
	h.Statuses, h.Inventories = statuses, inventories
	h.ChangesIn, h.ChangesOut, h.Routed = append(h.ChangesIn, r.readChanges(r.topics.ChangesIn)...), r.readChanges(r.topics.ChangesOut), r.readChanges(routedTopic)
	c.readResults(h)
	// Events from an outbox follow the changes that they tell of.
	r.await(func() bool {
		h.Lifecycle, h.Outcomes = r.readLifecycle(), nil
		for _, m := range r.readTopic(r.topics.SubscriptionOutcomes) {
			h.Outcomes = append(h.Outcomes, history.Event{ID: header(m, "ce_id"), Subject: string(m.Key), Kind: header(m, "ce_type"), Digest: digest(m)})
		}
		return !slices.ContainsFunc(append(history.DropIn(h), history.Convergence(h)...), func(v history.Violation) bool {
			return v.Kind == "unannounced" || v.Kind == "no outcome"
		})
	})
	for _, one := range r.replicas() {
		one.notePeak()
		h.Gauges = append(h.Gauges, history.Gauge{Name: "MB of " + one.name, Peak: one.peakMB, Limit: memoryLimitMB})
	}
}

func header(m *sarama.ConsumerMessage, name string) string {
	for _, h := range m.Headers {
		if string(h.Key) == name {
			return string(h.Value)
		}
	}
	return ""
}

// digest leaves out the headers that NCMP adds to a dead letter or to a routed change.
func digest(m *sarama.ConsumerMessage) uint64 {
	hash := fnv.New64a()
	hash.Write(m.Key)
	hash.Write(m.Value)
	for _, h := range m.Headers {
		if name := string(h.Key); !strings.HasPrefix(name, "ncmp-") && name != "ce_subscriptionid" {
			hash.Write(h.Key)
			hash.Write(h.Value)
		}
	}
	return hash.Sum64()
}

func (r *run) readChanges(topic string) (changes []history.Change) {
	for _, m := range r.readTopic(topic) {
		if header(m, poisonHeader) == "" {
			changes = append(changes, history.Change{ID: header(m, "ce_id"), Handle: string(m.Key), Partition: m.Partition, Digest: digest(m), Stored: m.Timestamp})
		}
	}
	return changes
}

func (r *run) readLifecycle() (lifecycle []history.Event) {
	for _, m := range r.readTopic(r.topics.Lifecycle) {
		var event struct{ EventID, EventType string }
		_ = json.Unmarshal(m.Value, &event) // an unreadable event announces nothing
		kind := strings.TrimPrefix(event.EventType, "org.onap.ncmp.cmhandle-lcm-event.")
		lifecycle = append(lifecycle, history.Event{ID: event.EventID, Subject: string(m.Key), Kind: kind, Digest: digest(m)})
	}
	return lifecycle
}

func (c *client) readResults(h *history.History) {
	requests := map[string]history.Request{}
	for _, request := range h.Requests {
		requests[request.ID] = request
	}
	for _, m := range append(c.readTopic(clientTopic), c.readTopic(c.topics.DeadLetters)...) {
		reason := header(m, "ncmp-reason")
		if to := header(m, "ncmp-destination"); to == clientTopic || to == routedTopic {
			c.t.Logf("%s  a record for %s is a dead letter: %s", m.Timestamp.Format(time.TimeOnly), to, header(m, "ncmp-details"))
		}
		switch {
		case header(m, poisonHeader) != "":
			h.Buried = append(h.Buried, header(m, poisonHeader))
		case reason != "" && (reason != "undeliverable" || header(m, "ncmp-destination") == routedTopic):
			// A plugin's late answer, or a change that is missed where it belongs.
		case header(m, "ce_type") == "org.onap.ncmp.request.completed":
			h.Completions = append(h.Completions, history.Event{ID: header(m, "ce_id"), Subject: string(m.Key), Digest: digest(m)})
		default:
			common := history.Result{RequestID: cmp.Or(header(m, "ce_correlationid"), string(m.Key)), Digest: digest(m), Buried: reason != "", Stored: m.Timestamp}
			if header(m, "ce_type") == "" {
				h.Results = append(h.Results, c.singleResult(m, common, requests[common.RequestID]))
			} else {
				h.Results = appendBatchResults(h.Results, m, common, requests[common.RequestID])
			}
		}
	}
}

// deviceData is the answer of any plugin, or NCMP's account of a failure.
type deviceData struct {
	Name                    string `json:"radio:name"`
	StatusCode, URL, SHA256 string
}

func (c *client) singleResult(m *sarama.ConsumerMessage, result history.Result, request history.Request) history.Result {
	var event struct {
		EventID, EventCorrelationID string
		ForwardedEvent              struct {
			Code string     `json:"response-code"`
			Data deviceData `json:"response-data"`
		}
	}
	err := json.Unmarshal(m.Value, &event)
	if err != nil || event.EventID == "" || event.EventCorrelationID != result.RequestID || header(m, "__TypeId__") == "" || !request.Single {
		result.Flaw = "it is not a forwardedEvent: " + string(m.Value)
		return result
	}
	forwarded := event.ForwardedEvent
	result.Target, result.Device, result.Code = request.Targets[0], forwarded.Data.Name, cmp.Or(forwarded.Data.StatusCode, history.ReadFailed)
	if strings.HasPrefix(forwarded.Code, "2") {
		result.Code = history.Success
	} else if result.Code == history.TooLarge {
		result.Device = c.storedDevice(forwarded.Data)
	}
	return result
}

func appendBatchResults(results []history.Result, m *sarama.ConsumerMessage, result history.Result, request history.Request) []history.Result {
	var event struct {
		Data struct {
			Responses []struct {
				OperationID, StatusCode, StatusMessage string
				IDs                                    []string
				Result                                 deviceData
			}
		}
	}
	if json.Unmarshal(m.Value, &event) != nil || len(event.Data.Responses) == 0 || header(m, "ce_id") == "" ||
		header(m, "ce_type") != "org.onap.cps.ncmp.events.async1_0_0.DataOperationEvent" || header(m, "ce_specversion") != "1.0" {
		result.Flaw = "it is not a DataOperationEvent: " + string(m.Value)
		return append(results, result)
	}
	if expected := header(m, "ce_expectedresults"); expected != strconv.Itoa(len(request.Targets)) {
		result.Flaw = "ce_expectedresults is " + expected
	}
	for _, response := range event.Data.Responses {
		for _, id := range response.IDs {
			result.Target, result.Code, result.Device = history.Target{Operation: response.OperationID, Handle: id}, response.StatusCode, response.Result.Name
			results = append(results, result)
		}
	}
	return results
}
