package stack

import (
	"fmt"
	"os"
	"strings"
	"time"

	"github.com/stretchr/testify/require"
)

// CPU is the processor time that the processes have used since they started. It needs Linux.
func (r Replicas) CPU() (used time.Duration) {
	const tick, userField = 10 * time.Millisecond, 11
	for _, p := range r {
		stat, err := os.ReadFile(fmt.Sprintf("/proc/%d/stat", p.command.Process.Pid))
		require.NoError(p.t, err)
		_, afterName, _ := strings.Cut(string(stat), ") ")
		var user, system time.Duration
		_, err = fmt.Sscan(strings.Join(strings.Fields(afterName)[userField:], " "), &user, &system)
		require.NoError(p.t, err)
		used += (user + system) * tick
	}
	return used
}

// PeakMB is the sum of the processes' peak resident memory. It needs Linux.
func (r Replicas) PeakMB() (sum float64) {
	for _, p := range r {
		sum += p.PeakResidentMB()
	}
	return sum
}

// ResetPeaks makes PeakMB start again from what the processes hold now.
func (r Replicas) ResetPeaks() {
	for _, p := range r {
		require.NoError(p.t, os.WriteFile(fmt.Sprintf("/proc/%d/clear_refs", p.command.Process.Pid), []byte("5"), 0))
	}
}
