package e2e

import (
	"strconv"
	"sync"
	"testing"
	"time"

	"github.com/stretchr/testify/assert"

	"example.com/ncmp/pkg/events"
	"example.com/ncmp/pkg/kafka"
	"example.com/ncmp/test/stack"
)

const (
	numberedKeys = 1000
	// One bad record follows each so many changes.
	changesPerBadRecord = 200
)

// A tally checks numbered records as they arrive, and keeps none.
type tally struct {
	mu sync.Mutex
	// latest is the highest number seen for each key, and partition where it was.
	latest, partition map[string]int
	copies            map[int]int
	repeats, disorder int
}

func watchNumbers(t *testing.T, s *stack.Stack, topic string) *tally {
	y := &tally{latest: map[string]int{}, partition: map[string]int{}, copies: map[int]int{}}
	s.Kafka.Watch(t, topic, func(r kafka.Record) {
		n, _ := strconv.Atoi(string(r.Value))
		y.mu.Lock()
		defer y.mu.Unlock()
		if y.copies[n]++; y.copies[n] > 1 {
			y.repeats++
			return
		}
		key := string(r.Key)
		if latest, known := y.latest[key]; known && (n < latest || y.partition[key] != int(r.Partition)) {
			y.disorder++
		}
		y.latest[key], y.partition[key] = n, int(r.Partition)
	})
	return y
}

func (y *tally) await(t *testing.T, distinct int) (repeats, disorder int) {
	t.Helper()
	stack.Await(t, strconv.Itoa(distinct)+" distinct records", func() bool {
		y.mu.Lock()
		defer y.mu.Unlock()
		repeats, disorder = y.repeats, y.disorder
		return len(y.copies) >= distinct
	})
	return repeats, disorder
}

func numberedChanges(topic string, from, count int, base time.Time) []kafka.Record {
	records := make([]kafka.Record, 0, count+count/changesPerBadRecord)
	for n := from; n < from+count; n++ {
		number := strconv.Itoa(n)
		record := kafka.Record{Topic: topic, Key: []byte(strconv.Itoa(n % numberedKeys)), Value: []byte(number)}
		if n%changesPerBadRecord == 0 {
			records = append(records, record) // without headers
		}
		record.Headers = events.CloudEvent{ID: number, Source: "DMI", Type: "t", Time: base.Add(time.Duration(n) * time.Millisecond)}.Headers()
		records = append(records, record)
	}
	return records
}

func TestNumberedChangesSurviveKillAndRebalance(t *testing.T) {
	t.Parallel()
	const rounds = 50
	perRound := 200
	if stack.Real() {
		perRound = 1_000_000 / rounds
	}
	for mode, setting := range map[string]string{
		"plain": "NCMP_CHANGES_HOLD=0s", "window": "NCMP_CHANGES_HOLD=100ms", "transactions": "NCMP_CHANGES_EXACTLY_ONCE=true",
	} {
		t.Run(mode, func(t *testing.T) {
			s := startStreams(t, setting, quickTakeover)
			first, second := s.Forwarders[0], s.NewService("response-forwarder")
			defer s.Kafka.Delete(t, s.Topics.ChangesIn, s.Topics.ChangesOut)
			changes, letters := watchNumbers(t, s, s.Topics.ChangesOut), watchNumbers(t, s, s.Topics.DeadLetters)
			feed, base := s.Kafka.Feed(t), time.Now().Add(-time.Hour)

			// Each fault strikes just after a round was fed, with the one before it still on its way.
			faults := map[int]func(){
				8:  func() { second.Start() },
				18: func() { s.Kafka.AwaitMembers(t, "changes", 2) },
				25: first.Kill,
				30: func() { first.Start() },
				38: func() { s.Kafka.AwaitMembers(t, "changes", 2) },
				44: second.Stop,
			}
			if s.Broker != nil {
				faults[4] = func() {
					s.Broker.Stop()
					s.Broker.Start()
				}
			}
			for round := range rounds {
				changes.await(t, (round-2)*perRound)
				feed(numberedChanges(s.Topics.ChangesIn, round*perRound, perRound, base)...)
				if fault := faults[round]; fault != nil {
					fault()
				}
			}
			total := rounds * perRound
			changes.await(t, total)
			s.Kafka.AwaitCommitted(t, "changes", s.Topics.ChangesIn)
			// A last change for each key pushes out any repeat still unread.
			feed(numberedChanges(s.Topics.ChangesIn, total, numberedKeys, base)...)
			repeats, disorder := changes.await(t, total+numberedKeys)
			repeatedLetters, _ := letters.await(t, (total+numberedKeys)/changesPerBadRecord)
			first.Stop()

			t.Logf("%d changes: %d repeated, %d out of order; %d dead letters repeated", total, repeats, disorder, repeatedLetters)
			assert.Zero(t, disorder)
			if mode == "transactions" {
				assert.Zero(t, repeats+repeatedLetters)
			}
		})
	}
}
