package chaos_test

import (
	"flag"
	"fmt"
	"maps"
	"os"
	"slices"
	"strings"
	"testing"
	"time"

	"github.com/stretchr/testify/require"

	"example.com/ncmp/test/chaos"
	"example.com/ncmp/test/chaos/history"
	"example.com/ncmp/test/stack"
)

var (
	kafkaJars   = flag.String("kafka", "", "the directory of Apache Kafka's jars; without it nothing runs")
	postgresBin = flag.String("postgres", "", "the directory of PostgreSQL's programs")
	seed        = flag.Uint64("seed", 1, "the seed of the load and the faults")
	faults      = flag.Int("faults", 30, "the least number of faults")
	targets     = flag.Int("targets", 50_000, "the least number of targets")
	limit       = flag.Duration("limit", 30*time.Minute, "when the faults end, even if there are too few")
)

func TestMain(m *testing.M) {
	if flag.Parse(); *kafkaJars != "" {
		stack.Main(m)
	}
	os.Exit(m.Run())
}

// run fills in the plan's servers and logs.
func run(t *testing.T, plan chaos.Plan) (*history.History, []string) {
	logs, err := os.MkdirTemp("", "ncmp-chaos-logs")
	require.NoError(t, err)
	t.Logf("seed %d; the logs are in %s, and stay there if the run fails", *seed, logs)
	t.Cleanup(func() {
		if !t.Failed() {
			require.NoError(t, os.RemoveAll(logs))
		}
	})
	plan.Seed, plan.Limit, plan.KafkaJars, plan.PostgresBin, plan.Logs = *seed, *limit, *kafkaJars, *postgresBin, logs
	return chaos.Run(t, plan)
}

func skipWithoutServers(t *testing.T) {
	if *kafkaJars == "" {
		t.Skip("`make chaos` runs this")
	}
}

func TestPromisesHoldUnderFaults(t *testing.T) {
	skipWithoutServers(t)
	h, kinds := run(t, chaos.Plan{Faults: *faults, Targets: *targets, RolledOut: 10_000})

	figures := history.Count(h)
	t.Log("\n" + report(h, figures))
	for _, checker := range history.Checkers() {
		judge(t, checker.Promise, checker.Check(h))
	}
	judge(t, "enough load and faults", history.Demand{Faults: *faults, Targets: *targets, Kinds: kinds}.Shortfalls(figures))
}

// judge shows the first few violations of each kind.
func judge(t *testing.T, promise string, violations []history.Violation) {
	t.Logf("%s: %d violations", promise, len(violations))
	byKind := map[string][]string{}
	for _, v := range violations {
		byKind[v.Kind] = append(byKind[v.Kind], fmt.Sprintf("%.400s", v.Details))
	}
	for kind, details := range byKind {
		t.Errorf("%d %s:\n%s", len(details), kind, strings.Join(details[:min(8, len(details))], "\n"))
	}
}

func report(h *history.History, f history.Figures) string {
	var text strings.Builder
	row := func(kind string, times []time.Duration) {
		fmt.Fprintf(&text, "%-34s %5d %7.1f %7.1f\n", kind, len(times), times[len(times)/2].Seconds(), times[len(times)-1].Seconds())
	}
	fmt.Fprintf(&text, "%-34s %5s %7s %7s\n", "fault; seconds to recover", "count", "median", "longest")
	var all []time.Duration
	for _, kind := range slices.Sorted(maps.Keys(f.Recoveries)) {
		row(kind, f.Recoveries[kind])
		all = append(all, f.Recoveries[kind]...)
	}
	if slices.Sort(all); len(all) > 0 {
		row("all", all)
	}
	statuses := map[int]int{}
	for _, reply := range h.Replies {
		if reply.Route == history.AsyncRoute {
			statuses[reply.Status]++
		}
	}
	fmt.Fprintf(&text, "load: %v\ntargets by code: %v\nasync calls by status: %v\nwrites that reached a plugin: %d\n", f.Load, f.Codes, statuses, len(h.Arrivals))
	fmt.Fprintf(&text, "exact copies: %d results, %d of ballast, %d changes\n", f.DuplicateResults, f.DuplicateBallast, f.DuplicateChanges)
	list := func(kind string, bursts []history.Burst) {
		for _, b := range bursts {
			fmt.Fprintf(&text, "%s to %s  %d copies of %s\n", b.From.Format(time.TimeOnly), b.To.Format(time.TimeOnly), b.Copies, kind)
		}
	}
	ofResults, mostTimes := history.ResultBursts(h)
	list("results", ofResults)
	list("changes", history.ChangeBursts(h))
	fmt.Fprintf(&text, "no result arrived more than %d times\npeaks: %v", mostTimes, h.Gauges)
	return text.String()
}
