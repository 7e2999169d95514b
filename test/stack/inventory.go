package stack

import (
	"fmt"
	"net/http"
	"os"
	"regexp"
	"strconv"
	"testing"

	"github.com/stretchr/testify/require"
)

// Condition is one condition of a search. parameters are pairs of name and value.
func Condition(name string, parameters ...string) Object {
	list := []Object{}
	for i := 0; i < len(parameters); i += 2 {
		list = append(list, Object{parameters[i]: parameters[i+1]})
	}
	return Object{"conditionName": name, "conditionParameters": list}
}

// CpsPath is the condition that a cps-path selects something in a handle.
func CpsPath(path string) Object {
	return Condition("cmHandleWithCpsPath", "cpsPath", path)
}

// SearchBody asks for the handles that meet all conditions.
func SearchBody(conditions ...Object) Object {
	return Object{"cmHandleQueryParameters": append([]Object{}, conditions...)}
}

// Find returns the ids of the handles that meet all conditions.
func (s *Stack) Find(t testing.TB, conditions ...Object) (ids []string) {
	t.Helper()
	s.Do(t, http.MethodPost, "/ncmpInventory/v1/ch/searches", SearchBody(conditions...)).Expect(http.StatusOK).Into(&ids)
	return ids
}

// PeakResidentMB is the most memory that the process has held since it started, in megabytes. It needs Linux.
func (p *Process) PeakResidentMB() float64 {
	status, err := os.ReadFile(fmt.Sprintf("/proc/%d/status", p.command.Process.Pid))
	require.NoError(p.t, err)
	kibibytes, err := strconv.ParseFloat(string(regexp.MustCompile(`VmHWM:\s*(\d+)`).FindSubmatch(status)[1]), 64)
	require.NoError(p.t, err)
	return kibibytes * 1024 / 1e6
}
