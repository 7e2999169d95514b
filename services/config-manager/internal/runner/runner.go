// Package runner carries roll-outs out. It keeps nothing that matters in memory: after any error, a roll-out goes on from what is stored.
package runner

import (
	"context"
	"maps"
	"slices"
	"sync"
	"time"

	"github.com/prometheus/client_golang/prometheus"
	"github.com/prometheus/client_golang/prometheus/promauto"

	"example.com/ncmp/internal/budget"
	"example.com/ncmp/pkg/service"
	"example.com/ncmp/services/config-manager/internal/gateway"
	"example.com/ncmp/services/config-manager/internal/rollout"
	"example.com/ncmp/services/config-manager/internal/store"
)

// commandPoll is how soon a command is noticed that another replica has stored.
const commandPoll = 500 * time.Millisecond

// Settings apply to every roll-out.
type Settings struct {
	ReadTimeout time.Duration `envconfig:"NCMP_ROLLOUT_READ_TIMEOUT" default:"30s"`
}

// Runner makes roll-outs on any replica, and runs them on the leader.
type Runner struct {
	Settings
	Store   *store.Store
	Gateway *gateway.Client
	Batches gateway.Batches
	Memory  *budget.Memory
	Metrics Metrics
	// Wake is for a roll-out that was made or commanded here. Queued is woken when there may be events to publish.
	Wake, Queued service.Signal
}

// Metrics are the leader's.
type Metrics struct {
	open    *prometheus.GaugeVec
	devices *prometheus.CounterVec
}

// NewMetrics registers them.
func NewMetrics(metrics promauto.Factory) Metrics {
	return Metrics{
		open: metrics.NewGaugeVec(prometheus.GaugeOpts{
			Name: "ncmp_rollouts", Help: "The roll-outs that are under way or paused, by state. Only the leader reports it.",
		}, []string{"state"}),
		devices: metrics.NewCounterVec(prometheus.CounterOpts{
			Name: "ncmp_rollout_devices_total", Help: "The times that a roll-out's device has entered a state.",
		}, []string{"state"}),
	}
}

// Run is a duty of the leader.
func (r *Runner) Run(ctx context.Context) {
	var running sync.WaitGroup
	defer running.Wait()
	defer r.Metrics.open.Reset()
	jobs, states := map[string]*job{}, append([]rollout.State{rollout.Planning}, rollout.Claiming...)
	service.Loop(ctx, commandPoll, r.Wake, func(ctx context.Context) error {
		maps.DeleteFunc(jobs, func(_ string, j *job) bool { return j.ended.Load() })
		open, err := r.Store.RolloutsIn(ctx, states)
		if err != nil {
			return err
		}
		counts := map[rollout.State]int{}
		for _, stored := range open {
			counts[stored.State]++
			if j := jobs[stored.ID]; j != nil {
				j.noteRevision(stored.Revision)
			} else if slices.Contains(rollout.Working, stored.State) {
				j = &job{Runner: r, id: stored.ID}
				jobs[stored.ID] = j
				running.Go(func() { j.runUntilRest(ctx) })
			}
		}
		for _, state := range states {
			r.Metrics.open.WithLabelValues(string(state)).Set(float64(counts[state]))
		}
		return nil
	})
}
