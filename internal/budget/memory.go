package budget

import (
	"math"
	"runtime"
	"runtime/debug"

	"github.com/KimMachineGun/automemlimit/memlimit"
	"github.com/prometheus/client_golang/prometheus"
	"github.com/prometheus/client_golang/prometheus/promauto"

	"example.com/ncmp/pkg/settings"
)

const (
	// limitDivisor leaves most of a process's limit to garbage, which can equal
	// the live heap, and to what the budget does not count, such as the inventory.
	limitDivisor = 5
	// defaultBytes is the budget of a process that has no limit.
	defaultBytes = 192 << 20
)

// Settings size a process's Memory.
type Settings struct {
	// Bytes is 0 for a share of the process's limit.
	Bytes      settings.Bytes `envconfig:"NCMP_MEMORY_BUDGET" zero:"allowed"`
	SpillBytes settings.Bytes `envconfig:"NCMP_SPILL_BUDGET" default:"4GiB"`
}

// Memory is a process's budget of bytes. Whatever can be large takes its size
// from here before it is read or built, and releases it once it is written out.
type Memory struct {
	*Pool
	// disk bounds the temporary files of Buffers.
	disk *Pool
	// spilling keeps many large bodies that arrive at once from taking every processor from small calls.
	spilling chan struct{}
}

// NewMemory returns the budget that the settings describe.
func NewMemory(s Settings) *Memory {
	capacity := int64(s.Bytes)
	if capacity == 0 {
		cgroup, _ := memlimit.FromCgroup() // 0 where there is none
		capacity = shareOf(debug.SetMemoryLimit(-1), cgroup)
	}
	return &Memory{Pool: NewPool(capacity), disk: NewPool(int64(s.SpillBytes)), spilling: make(chan struct{}, max(1, runtime.GOMAXPROCS(0)/2))}
}

// shareOf takes limits as their sources give them: an absent one is MaxInt64 and 0.
func shareOf(goLimit int64, cgroupLimit uint64) int64 {
	limit := goLimit
	if cgroupLimit > 0 && cgroupLimit < uint64(limit) {
		limit = int64(cgroupLimit)
	}
	if limit == math.MaxInt64 {
		return defaultBytes
	}
	return max(1, limit/limitDivisor)
}

// Measure exports the pools "memory" and "spill".
func (m *Memory) Measure(metrics promauto.Factory) {
	m.Pool.Measure(metrics, "memory")
	m.disk.Measure(metrics, "spill")
}

// Measure exports the Pool's Stats under a name.
func (p *Pool) Measure(metrics promauto.Factory, name string) {
	gauge := func(metric, help string, value func(Stats) int64) {
		metrics.NewGaugeFunc(prometheus.GaugeOpts{Name: metric, Help: help, ConstLabels: prometheus.Labels{"pool": name}},
			func() float64 { return float64(value(p.Stats())) })
	}
	gauge("ncmp_budget_capacity", "The size of a shared pool; in bytes for memory, spill and unsettled.", func(s Stats) int64 { return s.Capacity })
	gauge("ncmp_budget_used", "How much of a shared pool is held.", func(s Stats) int64 { return s.Used })
	gauge("ncmp_budget_waiting", "Claims that wait for a shared pool.", func(s Stats) int64 { return int64(s.Waiting) })
}
