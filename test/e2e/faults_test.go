package e2e

import (
	"fmt"
	"net/http"
	"slices"
	"strings"
	"sync/atomic"
	"testing"

	"github.com/stretchr/testify/assert"
	"github.com/stretchr/testify/require"

	"example.com/ncmp/pkg/kafka"
	"example.com/ncmp/test/stack"
)

// throughAFault injects a fault twice while a batch is under way, and expects one good result per target.
// Half of the devices never give the same answer twice, so a second result for one could not hide.
func throughAFault(t *testing.T, options stack.Options, fault func(*stack.Stack)) *stack.Results {
	t.Parallel()
	options.Env = append(options.Env, "NCMP_PLUGIN_MAX_UNANSWERED=800", "NCMP_PLUGIN_MAX_CALLS=32")
	s := stack.Start(t, options)
	topic := s.Kafka.NewTopic(t)

	// The plugin answers only as many reads as it is allowed, which keeps the batch open for each fault.
	const each = 1500
	var reads atomic.Int64
	allowance := make(chan struct{}, 100*each)
	allow := func(count int) {
		for range count {
			allowance <- struct{}{}
		}
	}
	fickle := stack.NewPlugin(t, func(w http.ResponseWriter, r *http.Request, _ stack.Call) {
		if r.URL.Path == "/dmi/v1/data" {
			w.WriteHeader(http.StatusNotImplemented)
			return
		}
		select {
		case <-allowance:
			_, _ = fmt.Fprintf(w, `{"read":%d}`, reads.Add(1))
		case <-r.Context().Done():
		}
	})
	s.Stub.Behave(t, "", object{"delay": "100ms"})
	targets := slices.Concat(s.CreateReady(t, fickle.URL, stack.IDs("fickle", each)...), s.CreateReady(t, "grpc://"+s.Stub.GRPC, stack.IDs("steady", each)...))

	results := topic.Batch(t, s.Batch(t, topic, "", stack.Read("op", "radio:node/name", targets...)).RequestID())
	for round := range 2 {
		allow(each / 3)
		stack.Await(t, "reads to be under way", func() bool { return reads.Load() >= int64(round*each/3+each/6) })
		require.Less(t, len(results.AtLeast(1)), len(targets))
		fault(s)
	}
	allow(50 * each)

	codes := stack.Codes(t, results.Final(s))
	require.Len(t, codes, len(targets))
	for _, target := range targets {
		require.Equal(t, "0", codes[target], target)
	}
	return results
}

func TestForwardersKilledInMidBatch(t *testing.T) {
	throughAFault(t, stack.Options{Env: []string{quickTakeover, shortLeases}}, func(s *stack.Stack) {
		s.Forwarders.Kill()
		s.StartForwarders()
	})
}

func TestGatewaysKilledInMidBatch(t *testing.T) {
	throughAFault(t, stack.Options{}, func(s *stack.Stack) {
		s.Gateways.Kill()
		s.Gateways.Start()
	})
}

func TestARollingRestartRepeatsNoResult(t *testing.T) {
	results := throughAFault(t, stack.Options{}, func(s *stack.Stack) {
		for _, forwarder := range s.Forwarders {
			forwarder.Stop()
			forwarder.Start().AwaitReady()
		}
	})
	assert.Zero(t, results.Repeated)
}

func awaitUnready(t *testing.T, p *stack.Process, cause string) {
	t.Helper()
	stack.Await(t, "readiness to name "+cause, func() bool {
		status, body := p.Get("/actuator/health/readiness")
		return status == http.StatusServiceUnavailable && strings.Contains(body, cause)
	})
}

func TestBrokerKilledInMidBatch(t *testing.T) {
	throughAFault(t, stack.Options{OwnBroker: true}, func(s *stack.Stack) {
		s.Broker.Kill()
		awaitUnready(t, s.Forwarders[0], "no Kafka broker can be reached")
		s.Broker.Start()
	})
}

func TestDatabaseLostInMidBatch(t *testing.T) {
	if !stack.Real() {
		t.Skip("SQLite cannot be cut off")
	}
	throughAFault(t, stack.Options{}, func(s *stack.Stack) {
		s.Database.Cut()
		awaitUnready(t, s.Forwarders[0], "the database is unavailable")
		assertRefused(t, s.Register(t, "{}"), 503, "store is unavailable")
		s.Database.Restore()
	})
}

func TestTheSurvivingReplicaTakesOver(t *testing.T) {
	if !stack.Real() {
		t.Skip("SQLite allows one replica")
	}
	victim := 0
	throughAFault(t, stack.Options{Env: []string{quickTakeover, shortLeases}}, func(s *stack.Stack) {
		if survivor := s.Forwarders[1-victim]; !survivor.Running() {
			survivor.Start().AwaitReady()
		}
		s.Forwarders[victim].Kill()
		victim = 1 - victim
	})
}

func TestABacklogDoesNotTurnAnAnswerIntoATimeout(t *testing.T) {
	s := start(t, "NCMP_PLUGIN_TIMEOUT=12s")
	topic := s.Kafka.NewTopic(t)
	id := awaitingAnswers(t, s, topic, "", "timely", "silent")
	s.Forwarders.Stop()
	s.Kafka.Publish(t, pluginAnswer(s, id, success("timely", "{}")))

	// A synchronous call that times out shows that the batch's own time has passed too.
	s.Stub.Behave(t, "device-1", object{"silent": true})
	assertRefused(t, s.Do(t, get, stack.DataPath("device-1", "/"), nil), 502, "did not answer in time")
	s.Forwarders.Start()
	assert.Equal(t, map[string]string{"timely": "0", "silent": "102"}, stack.Codes(t, topic.Batch(t, id).Final(s)))
}

func TestAResultIsNotSentAgainWhileADeadLetterBesideItFails(t *testing.T) {
	s := start(t)
	topic := s.Kafka.NewTopic(t)
	id := awaitingAnswers(t, s, topic, "", "a")
	s.Kafka.Delete(t, s.Topics.DeadLetters)
	awaitUnready(t, s.Forwarders[0], s.Topics.DeadLetters)
	awaitUnready(t, s.Forwarders[len(s.Forwarders)-1], s.Topics.DeadLetters)
	s.Kafka.Publish(t, pluginAnswer(s, id, success("a", "{}"), success("unasked", "{}")))
	stack.Await(t, "several attempts at the dead letter", func() bool {
		return slices.ContainsFunc(s.Forwarders, func(p *stack.Process) bool { return strings.Count(p.Log(), "will handle the records again") >= 3 })
	})
	s.Kafka.Create(t, kafka.TopicSpec{Name: s.Topics.DeadLetters})
	results := topic.Batch(t, id)
	assert.Equal(t, map[string]string{"a": "0"}, stack.Codes(t, results.Final(s)))
	assert.Zero(t, results.Repeated)
}
