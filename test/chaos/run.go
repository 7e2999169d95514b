// Package chaos runs a mixed workload on two replicas of each service, three
// Apache Kafka brokers and PostgreSQL, injects faults, and records a history.
// All servers are its own, and on loopback.
package chaos

import (
	"context"
	"fmt"
	"math/rand/v2"
	"os"
	"os/signal"
	"slices"
	"sync"
	"sync/atomic"
	"syscall"
	"testing"
	"time"

	"github.com/stretchr/testify/require"

	"example.com/ncmp/pkg/backoff"
	"example.com/ncmp/pkg/kafka"
	"example.com/ncmp/test/chaos/history"
)

// patience is how long the run waits for anything. It is far more than a busy machine needs.
const patience = 3 * time.Minute

// Plan says what to run. The seed fixes each client's and each fault's choices, not their timing.
type Plan struct {
	Seed uint64
	// Faults go on until each kind has occurred, and until there are this many, and this many Targets.
	Faults, Targets int
	// RolledOut is how many devices get a roll-out meanwhile.
	RolledOut int
	// Limit ends them all the same.
	Limit time.Duration
	// Only, if given, names the one kind of fault to inject.
	Only string
	// Binaries are absolute paths that stand in for some services.
	Binaries map[string]string
	// KafkaJars and PostgresBin are directories. Logs gets a file for each process.
	KafkaJars, PostgresBin, Logs string
}

type run struct {
	Plan
	t testing.TB
	// ctx lasts to the end of the run, as does the work in lasting.
	ctx     context.Context
	lasting sync.WaitGroup
	state   string

	brokers                               []*process
	database                              *database
	services                              map[string][]*replica
	bootstrap                             []string
	databaseUser                          *syscall.Credential
	brokerLinks, databaseLinks, grpcLinks []link

	topics      kafka.Topics
	doomedTopic string
	cluster     *kafka.Cluster
	producer    *kafka.Producer

	// steady never misbehaves, tarpit takes the ballast, and moody are the victims of faults.
	steady, tarpit *plugin
	moody, plugins []*plugin
	// stubHandles are only read. copied and rolled are on the stub too, and are written.
	stubHandles, copied, rolled []string
	watcher                     watcher
	// answering counts the plugins' answers that are still to be published.
	answering atomic.Int64

	// publishing is held by those who publish to the topics that a fault creates again.
	publishing sync.RWMutex
	// roomWanted pauses the batch reads, which could keep a flood's batch out for ever.
	roomWanted atomic.Bool

	names, ticks, streams, targets, messageWrites atomic.Int64

	mu      sync.Mutex
	history history.History
}

// Run returns the history, and the kinds of fault that it should have.
func Run(t testing.TB, plan Plan) (*history.History, []string) {
	ctx, stop := signal.NotifyContext(context.Background(), os.Interrupt, syscall.SIGTERM)
	r := &run{Plan: plan, t: t, ctx: ctx}
	defer r.lasting.Wait()
	defer stop()
	began := time.Now()
	phase := func(name string) {
		require.NoError(t, ctx.Err(), "interrupted")
		t.Logf("%4.0f s  %s", time.Since(began).Seconds(), name)
	}

	r.startServers()
	r.enrol()
	require.Empty(t, r.history.Breakdowns)
	phase("ready")

	loading, stopLoad := context.WithCancel(ctx)
	defer stopLoad()
	load := r.startLoad(loading)
	if len(r.rolled) > 0 {
		load.Go(r.newClient().rollOut)
	}
	kinds := r.injectFaults(stopLoad)
	stopLoad()
	load.Wait()
	phase("the faults have healed")

	r.awaitQuiet()
	phase("quiet")
	r.collect()
	phase("the history is read")
	return &r.history, kinds
}

func (r *run) startServers() {
	var err error
	r.state, err = os.MkdirTemp("", "ncmp-chaos") // PostgreSQL's user cannot enter a test's own
	require.NoError(r.t, err)
	r.t.Cleanup(func() { _ = os.RemoveAll(r.state) })
	r.prepareBrokers()
	r.prepareDatabase()
	r.startAll(append([]*process{r.database.process}, r.brokers...)...)
	require.Empty(r.t, r.history.Breakdowns)
	r.connectKafka()
	r.doomNextTopic()
	r.prepareServices()
	r.startAll(processesOf(r.replicas())...)
	r.awaitReady()

	r.steady, r.tarpit = r.newPlugin("steady", false), r.newPlugin("tarpit", false)
	r.moody = []*plugin{r.newPlugin("north", false), r.newPlugin("south", false), r.newPlugin("plain", true)}
	r.plugins = slices.Concat(r.moody, []*plugin{r.steady, r.tarpit})
	r.watch()
}

func (r *run) record(edit func(*history.History)) {
	r.mu.Lock()
	defer r.mu.Unlock()
	edit(&r.history)
}

func (r *run) breakdown(format string, args ...any) {
	r.record(func(h *history.History) { h.Breakdowns = append(h.Breakdowns, fmt.Sprintf(format, args...)) })
}

// background runs a plugin's work, which awaitQuiet waits for.
func (r *run) background(work func()) {
	r.answering.Add(1)
	go func() {
		defer r.answering.Add(-1)
		work()
	}()
}

// await polls a condition, and reports whether it came to hold.
func (r *run) await(holds func() bool) bool {
	for deadline := time.Now().Add(patience); !holds(); {
		if time.Now().After(deadline) || !backoff.Sleep(r.ctx, 250*time.Millisecond) {
			return false
		}
	}
	return true
}

func (r *run) newName(prefix string) string {
	return fmt.Sprint(prefix, "-", r.names.Add(1))
}

// dice are one goroutine's seeded choices.
type dice struct {
	*rand.Rand
}

// newDice must be called in the same order in each run.
func (r *run) newDice() dice {
	return dice{rand.New(rand.NewPCG(r.Seed, uint64(r.streams.Add(1))))}
}

func (d dice) oneIn(n int) bool {
	return d.IntN(n) == 0
}

// about is between half and one and a half of a duration.
func (d dice) about(duration time.Duration) time.Duration {
	return duration/2 + time.Duration(d.Int64N(int64(duration)))
}

func pick[T any](d dice, items []T) T {
	return items[d.IntN(len(items))]
}

// some returns from one to most neighbouring items.
func some[T any](d dice, items []T, most int) []T {
	count := 1 + d.IntN(min(most, len(items)))
	first := d.IntN(len(items) - count + 1)
	return items[first : first+count : first+count]
}
