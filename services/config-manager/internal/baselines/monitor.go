// Package baselines keeps the verdicts of stored baselines current, and tells of each that changes.
package baselines

import (
	"context"
	"hash/maphash"
	"maps"
	"slices"
	"time"

	"github.com/google/uuid"
	"github.com/prometheus/client_golang/prometheus"
	"github.com/prometheus/client_golang/prometheus/promauto"

	"example.com/ncmp/internal/budget"
	"example.com/ncmp/pkg/service"
	ncmpv1 "example.com/ncmp/proto/ncmp/v1"
	"example.com/ncmp/services/config-manager/internal/audit"
	"example.com/ncmp/services/config-manager/internal/copies"
	"example.com/ncmp/services/config-manager/internal/fleet"
	"example.com/ncmp/services/config-manager/internal/store"
)

const unchecked = "unchecked"

// Monitor is for the leader's one goroutine.
type Monitor struct {
	scanner fleet.Scanner
	queued  service.Signal
	devices *prometheus.GaugeVec

	// judged has, by baseline, a hash of each thing that its stored verdicts came from, so that only what has changed is audited again.
	judged map[string]map[uint64]bool
	seed   maphash.Seed
}

// NewMonitor returns a Monitor that wakes queued when there are events to publish.
func NewMonitor(scanner fleet.Scanner, queued service.Signal, metrics promauto.Factory) *Monitor {
	return &Monitor{scanner: scanner, queued: queued, judged: map[string]map[uint64]bool{}, seed: maphash.MakeSeed(), devices: metrics.NewGaugeVec(prometheus.GaugeOpts{
		Name: "ncmp_baseline_devices", Help: "The devices of a baseline, by state: compliant, deviating, or unchecked for want of a fresh copy. Only the leader reports it.",
	}, []string{"baseline", "state"})}
}

// Reset forgets what another leader may outdate.
func (m *Monitor) Reset() {
	clear(m.judged)
	m.devices.Reset()
}

// Pass judges all baselines.
func (m *Monitor) Pass(ctx context.Context) error {
	baselines, err := m.scanner.Store.Definitions(ctx, store.Baseline)
	if err != nil {
		return err
	}
	gone, err := m.scanner.Store.BaselinesDeviatedFrom(ctx)
	if err != nil {
		return err
	}
	gone = slices.AppendSeq(gone, maps.Keys(m.judged))
	for _, baseline := range baselines {
		if err := m.judge(ctx, baseline); err != nil {
			return err
		}
		gone = slices.DeleteFunc(gone, func(name string) bool { return name == baseline.Name })
	}
	for _, name := range gone {
		deviating, err := m.scanner.Store.DeviatingFrom(ctx, name)
		if err == nil {
			err = m.announce(ctx, name, nil, deviating)
		}
		if err != nil {
			return err
		}
		delete(m.judged, name)
		m.devices.DeletePartialMatch(prometheus.Labels{"baseline": name})
	}
	return nil
}

// judge leaves a device's verdict as it is while it cannot be checked.
func (m *Monitor) judge(ctx context.Context, baseline store.Definition) error {
	checks, err := audit.Parse(baseline.Checks)
	if err != nil {
		return err
	}
	deviating, err := m.scanner.Store.DeviatingFrom(ctx, baseline.Name)
	if err != nil {
		return err
	}
	fingerprint := func(d *fleet.Device, key string) uint64 {
		return maphash.Comparable(m.seed, [4]any{baseline.UpdatedAt, d.Copy.HandleID, d.Version.At, key})
	}
	var events []store.Event
	auditor, judged, counts := fleet.Auditor{Checks: checks}, map[uint64]bool{}, map[string]int{store.Compliant: 0, store.Deviating: 0, unchecked: 0}
	if err := m.scanner.Run(ctx, fleet.Scan{
		Owner: budget.Owner{Request: "baselines"}, Datastore: copies.Running, Choice: &ncmpv1.DeviceChoice{Query: baseline.Query}, WithProperties: checks.UsesProperties(),
		Plan: func(d *fleet.Device) (fleet.Inspection, error) {
			inspection, err := auditor.Plan(d)
			if m.judged[baseline.Name][fingerprint(d, inspection.Key)] {
				inspection.Parts = nil
			}
			return inspection, err
		},
		Visit: func(d *fleet.Device) error {
			did := deviating[d.Copy.HandleID]
			delete(deviating, d.Copy.HandleID)
			does := len(d.Found) > 0 || d.Parts == nil && did
			state := map[bool]string{true: store.Deviating, false: store.Compliant}[does]
			if d.Unchecked == "" {
				if judged[fingerprint(d, d.Key)] = true; does != did {
					events = append(events, store.Event{HandleID: d.Copy.HandleID, State: state, Deviations: len(d.Found), Version: d.Version.Number, ReadAt: int64(d.Version.ReadAt)})
				}
			}
			if d.Unchecked != "" || d.Copy.Doubt(copies.Now(), m.scanner.Store.Schedule) != "" {
				state = unchecked
			}
			counts[state]++
			return nil
		},
	}); err != nil {
		return err
	}
	delete(m.judged, baseline.Name) // a failure may store a part of the verdicts
	if err := m.announce(ctx, baseline.Name, events, deviating); err != nil {
		return err
	}
	m.judged[baseline.Name] = judged
	for state, count := range counts {
		m.devices.WithLabelValues(baseline.Name, state).Set(float64(count))
	}
	return m.scanner.Store.NoteCounts(ctx, baseline.Name, time.Now(), store.Counts{Compliant: counts[store.Compliant], Deviating: counts[store.Deviating], Unchecked: counts[unchecked]})
}

func (m *Monitor) announce(ctx context.Context, baseline string, events []store.Event, removed map[string]bool) error {
	for id := range removed {
		events = append(events, store.Event{HandleID: id, State: store.Removed})
	}
	for i := range events {
		events[i].ID, events[i].Time, events[i].Baseline = uuid.NewString(), time.Now(), baseline
	}
	defer m.queued.Wake()
	return m.scanner.Store.Announce(ctx, events)
}
