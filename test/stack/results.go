package stack

import (
	"cmp"
	"encoding/json"
	"strconv"
	"testing"

	"github.com/stretchr/testify/require"

	"example.com/ncmp/pkg/kafka"
)

// Results are decoded here, and not by NCMP's own types, so that a change to those cannot hide.

// Single is the result of a single request.
type Single struct {
	Record kafka.Record    `json:"-"`
	Source string          `json:"eventSource"`
	Status string          `json:"response-status"`
	Code   string          `json:"response-code"`
	Data   json.RawMessage `json:"response-data"`
}

// AwaitSingle returns the first record of a request.
func (topic *Topic) AwaitSingle(t testing.TB, requestID string) Single {
	t.Helper()
	var event struct{ ForwardedEvent Single }
	event.ForwardedEvent.Record = topic.Await(t, func(r kafka.Record) bool { return string(r.Key) == requestID })
	require.NoError(t, json.Unmarshal(event.ForwardedEvent.Record.Value, &event))
	return event.ForwardedEvent
}

// Result is what a batch's event says of one target.
type Result struct {
	Operation, Target, Code, Message string
	Data                             string
	Record                           kafka.Record
}

// Results reads a batch's results as a careful client does: it skips an event
// whose id it has seen, and fails the test if that is not an exact copy.
type Results struct {
	// Expected is ce_expectedresults, or -1 before the first event.
	Expected int
	// Repeated counts the events that came again.
	Repeated int

	t         testing.TB
	topic     *Topic
	requestID string
	next      int
	seen      map[string]kafka.Record
	results   []Result
}

// Batch follows one request's results.
func (topic *Topic) Batch(t testing.TB, requestID string) *Results {
	return &Results{Expected: -1, t: t, topic: topic, requestID: requestID, seen: map[string]kafka.Record{}}
}

// SoFar returns the results that have arrived.
func (r *Results) SoFar() []Result {
	r.t.Helper()
	records := r.topic.Records()
	for ; r.next < len(records); r.next++ {
		if record := records[r.next]; cmp.Or(record.Header("ce_requestid"), record.Header("ce_correlationid")) == r.requestID && record.Header("ce_type") == batchType {
			r.add(record)
		}
	}
	return r.results
}

const batchType = "org.onap.cps.ncmp.events.async1_0_0.DataOperationEvent"

func (r *Results) add(record kafka.Record) {
	if first, repeated := r.seen[record.Header("ce_id")]; repeated {
		require.Equal(r.t, string(first.Value), string(record.Value))
		require.Equal(r.t, first.Headers, record.Headers)
		r.Repeated++
		return
	}
	r.seen[record.Header("ce_id")] = record
	var event struct {
		Data struct {
			Responses []struct {
				OperationID, StatusCode, StatusMessage string
				IDs                                    []string
				Result                                 json.RawMessage
			}
		}
	}
	require.NoError(r.t, json.Unmarshal(record.Value, &event))
	require.Equal(r.t, r.requestID, string(record.Key))
	var err error
	r.Expected, err = strconv.Atoi(record.Header("ce_expectedresults"))
	require.NoError(r.t, err)
	for _, response := range event.Data.Responses {
		for _, id := range response.IDs {
			r.results = append(r.results, Result{response.OperationID, id, response.StatusCode, response.StatusMessage, string(response.Result), record})
		}
	}
}

// AtLeast waits for a number of results.
func (r *Results) AtLeast(count int) []Result {
	r.t.Helper()
	awaitCount(r.t, count, "results", func() int { return len(r.SoFar()) })
	return r.results
}

// Complete waits for as many results as the events announce.
func (r *Results) Complete() []Result {
	r.t.Helper()
	AwaitValue(r.t, "all results", func() (string, bool) {
		arrived := len(r.SoFar())
		return strconv.Itoa(arrived) + " of " + strconv.Itoa(r.Expected), arrived >= r.Expected && r.Expected >= 0
	})
	require.Len(r.t, r.results, r.Expected)
	return r.results
}

// Final is Complete, once NCMP has also handled every answer that could still bring one too many.
func (r *Results) Final(s *Stack) []Result {
	r.t.Helper()
	r.Complete()
	s.Kafka.AwaitCommitted(r.t, "results", s.Topics.Results)
	r.topic.All(r.t)
	return r.Complete()
}

// Codes gives each target's code, and fails the test if a target has two results.
func Codes(t testing.TB, results []Result) map[string]string {
	t.Helper()
	codes := make(map[string]string, len(results))
	for _, result := range results {
		require.Empty(t, codes[result.Target], "%s has two results", result.Target)
		codes[result.Target] = result.Code
	}
	return codes
}
