package stack

import (
	"bytes"
	"errors"
	"fmt"
	"os"
	"strconv"
	"strings"
	"testing"
	"time"

	"github.com/jackc/pgx/v5"
	"github.com/stretchr/testify/require"
)

// processStat is what /proc says of a process. reaped is the CPU time of its children that have ended.
type processStat struct {
	parent      int
	cpu, reaped time.Duration
}

func statOf(pid int) (stat processStat, err error) {
	const tick, userField = 10 * time.Millisecond, 11
	text, err := os.ReadFile(fmt.Sprintf("/proc/%d/stat", pid))
	if err != nil {
		return stat, err
	}
	fields := strings.Fields(string(text[bytes.LastIndexByte(text, ')')+1:]))
	var user, system, reapedUser, reapedSystem time.Duration
	_, err = fmt.Sscan(fields[1]+" "+strings.Join(fields[userField:], " "), &stat.parent, &user, &system, &reapedUser, &reapedSystem)
	stat.cpu, stat.reaped = (user+system)*tick, (reapedUser+reapedSystem)*tick
	return stat, err
}

// CPU is the processor time that the processes have used since they started. It needs Linux.
func (r Replicas) CPU() (used time.Duration) {
	for _, p := range r {
		stat, err := statOf(p.command.Process.Pid)
		require.NoError(p.t, err)
		used += stat.cpu
	}
	return used
}

// PostgresCPU returns a meter of the processor time of the whole server, which must run on this machine.
func PostgresCPU(t testing.TB) func() time.Duration {
	conn, err := pgx.Connect(t.Context(), os.Getenv("NCMP_TEST_POSTGRES"))
	require.NoError(t, err)
	backend, err := statOf(int(conn.PgConn().PID()))
	require.NoError(t, errors.Join(err, conn.Close(t.Context())))
	postmaster := backend.parent
	return func() (used time.Duration) {
		entries, err := os.ReadDir("/proc")
		require.NoError(t, err)
		for _, entry := range entries {
			pid, _ := strconv.Atoi(entry.Name())
			// Not every entry is a process, and a process may have just ended.
			if stat, err := statOf(pid); err == nil && (pid == postmaster || stat.parent == postmaster) {
				used += stat.cpu + stat.reaped
			}
		}
		return used
	}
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
