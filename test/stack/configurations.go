package stack

import (
	"encoding/json"
	"fmt"
	"net/http"
	"net/url"
	"strings"
	"testing"

	"github.com/stretchr/testify/require"
)

// Configurations is the start of config-manager's routes for many devices.
const Configurations = "/ncmp/v1/configurations"

// ConfigurationPath is the route of a device's copy.
func ConfigurationPath(reference string) string {
	return "/ncmp/v1/ch/" + url.PathEscape(reference) + "/configuration"
}

// AwaitConfigManagers waits until they and the gateways reach each other.
func (s *Stack) AwaitConfigManagers() {
	for _, gateway := range s.Gateways {
		for range s.ConfigManagers {
			AwaitValue(s.t, "config-manager to answer", func() (string, bool) {
				answer := gateway.Do(s.t, http.MethodPost, Configurations+"/export", Object{"targetIds": []string{"nobody"}})
				return answer.Body, answer.Status != http.StatusServiceUnavailable
			})
		}
	}
}

// Report is an answer in NDJSON: its lines by their type, each without that member.
type Report map[string][]Object

// Report expects a whole one, and holds each line against the OpenAPI file.
func (r Response) Report() Report {
	r.t.Helper()
	document, err := APIDocument()
	require.NoError(r.t, err)
	report, kind := Report{}, ""
	for text := range strings.Lines(r.Expect(http.StatusOK).Body) {
		var line Object
		require.NoError(r.t, json.Unmarshal([]byte(text), &line), text)
		require.NoError(r.t, document.Components.Schemas["ReportLine"].Value.VisitJSON(line), text)
		kind = line["type"].(string)
		delete(line, "type")
		report[kind] = append(report[kind], line)
	}
	require.Equal(r.t, "summary", kind)
	return report
}

// Count is a number of the summary.
func (r Report) Count(name string) int {
	return int(r["summary"][0][name].(float64))
}

// Rows gives some members of each line of a type, as JSON joined by spaces. Strings lose their quotes, and one that is absent is "-".
func (r Report) Rows(kind string, members ...string) (rows []string) {
	for _, line := range r[kind] {
		cells := make([]string, len(members))
		for i, name := range members {
			encoded, _ := json.Marshal(line[name])
			if text, isText := line[name].(string); isText {
				cells[i] = text
			} else if cells[i] = string(encoded); line[name] == nil {
				cells[i] = "-"
			}
		}
		rows = append(rows, strings.Join(cells, " "))
	}
	return rows
}

// Sync copies devices, and waits for that.
func (s *Stack) Sync(t testing.TB, references ...string) Report {
	t.Helper()
	return s.Do(t, http.MethodPost, Configurations+"/sync", Object{"targetIds": references}).Report()
}

// ChangedLeaf is one entry of a diff.
type ChangedLeaf struct {
	Path       string
	Old, New   json.RawMessage
	Unmodelled bool
	Cause      struct{ Source, RequestID, Client, Comment, User string }
}

// Diff compares the last two versions of a device, or those that a query such as "?from=1" names.
func (s *Stack) Diff(t testing.TB, reference, query string, headers ...string) []ChangedLeaf {
	t.Helper()
	var diff struct{ Changes []ChangedLeaf }
	s.Do(t, http.MethodGet, ConfigurationPath(reference)+"/diff"+query, nil, headers...).Expect(http.StatusOK).Into(&diff)
	return diff.Changes
}

// AwaitVersion waits until a device's copy has come to a version, and is not stale.
func (s *Stack) AwaitVersion(t testing.TB, reference string, version int) {
	t.Helper()
	AwaitValue(t, fmt.Sprint("version ", version, " of ", reference), func() (string, bool) {
		body := s.Do(t, http.MethodGet, ConfigurationPath(reference), nil).Body
		return body, strings.Contains(body, fmt.Sprintf(`"version":%d,`, version)) && strings.Contains(body, `"stale":false`)
	})
}
