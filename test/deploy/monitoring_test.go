package deploy

import (
	"encoding/json"
	"fmt"
	"net/http"
	"net/url"
	"os/exec"
	"path/filepath"
	"regexp"
	"strings"
	"testing"

	"github.com/google/uuid"
	"github.com/stretchr/testify/assert"
	"github.com/stretchr/testify/require"
	"go.yaml.in/yaml/v3"

	"example.com/ncmp/pkg/events"
	"example.com/ncmp/pkg/kafka"
	"example.com/ncmp/test/stack"
)

var (
	alertsFile = filepath.Join(chart, "files", "alerts.yaml")
	metricName = regexp.MustCompile(`\b(cps|ncmp|process)_\w+`)
)

type alert struct{ Alert, Expr string }

func alerts(t *testing.T) []alert {
	var file struct{ Groups []struct{ Rules []alert } }
	require.NoError(t, yaml.Unmarshal([]byte(readFile(t, alertsFile)), &file))
	return file.Groups[0].Rules
}

func TestEachAlertFiresAndHasARunbookEntry(t *testing.T) {
	t.Parallel()
	output(t, exec.Command("promtool", "check", "rules", alertsFile))
	output(t, exec.Command("promtool", "test", "rules", "testdata/alerts_test.yaml"))
	for _, a := range alerts(t) {
		assert.Contains(t, readFile(t, "testdata/alerts_test.yaml"), `alertname="`+a.Alert+`"`)
		assert.Contains(t, readFile(t, stack.Path("docs", "operations.md")), "| `"+a.Alert+"` |")
	}
}

// startPrometheus scrapes a stack, with the labels that a ServiceMonitor gives.
func startPrometheus(t *testing.T, jobs map[string]stack.Replicas) *stack.Process {
	config := "global: {scrape_interval: 1s}\nscrape_configs:\n"
	for job, replicas := range jobs {
		config += fmt.Sprintf("- {job_name: %s, metrics_path: /actuator/prometheus, static_configs: [", job)
		for _, p := range replicas {
			config += fmt.Sprintf("{targets: [%q], labels: {namespace: telco}},", p.HTTP)
		}
		config += "]}\n"
	}
	dir, address := t.TempDir(), stack.FreeAddress()
	serve(t, address, exec.Command("prometheus", "--config.file="+writeFile(t, dir, "config", config), "--storage.tsdb.path="+filepath.Join(dir, "data"), "--web.listen-address="+address))
	return &stack.Process{HTTP: address}
}

func TestTheDashboardAndAlertsFindTheirMetrics(t *testing.T) {
	t.Parallel()
	s := stack.Start(t, stack.Options{Coordinators: true, ConfigManagers: true, Env: []string{"NCMP_SUBSCRIPTION_TIMEOUT=1s"}})
	prometheus := startPrometheus(t, map[string]stack.Replicas{"gateway": s.Gateways, "forwarder": s.Forwarders, "coordinator": s.Coordinators, "config": s.ConfigManagers})
	awaitSeries := func(query string) {
		t.Helper()
		stack.Await(t, "a result of "+query, func() bool {
			status, body := prometheus.Get("/api/v1/query?query=" + url.QueryEscape(query))
			require.NotEqual(t, http.StatusBadRequest, status, "%s: %s", query, body)
			return strings.Contains(body, `"value":`)
		})
	}

	topic := s.Kafka.NewTopic(t)
	// Not undone at the end, when the stub has no database.
	for device, behaviour := range map[string]object{"device-2": {"failStatus": 500}, "device-3": {"silent": true}} {
		s.Stub.Do(t, http.MethodPut, "/stub/v1/devices/"+device+"/behaviour", behaviour).Expect(http.StatusNoContent)
	}
	s.Do(t, http.MethodGet, stack.DataPath("device-2", "radio:node"), nil).Expect(http.StatusBadGateway)
	s.Batch(t, topic, "", stack.Read("1", "radio:node", "device-1", "device-3", "nobody")).RequestID()
	s.NewSubscriber(t).Create(t, "watching", stack.Predicate([]string{"device-1"}, "/a"))
	s.Kafka.Publish(t, kafka.Record{Topic: s.Topics.Results, Value: []byte("nonsense")})
	s.Do(t, http.MethodPut, stack.Configurations+"/baselines/nameless", object{
		"targetQuery": stack.SearchBody(stack.CpsPath("//cm-handles[@id='device-1']")), "rules": []object{{"resource": "radio:node/name", "mustNotExist": true}},
	}).Expect(http.StatusCreated)

	for _, fact := range []string{
		`max(ncmp_open_targets) == 1`, `ncmp_oldest_open_request_age_seconds > 1 < 300`, `ncmp_overdue_requests == 0`,
		`sum(ncmp_results_total{fate="delivered"}) == 2`, `sum(ncmp_dead_letters_total{reason="unreadable"}) == 1`,
		`sum(ncmp_plugin_calls_total{plugin="http://` + s.Stub.HTTP + `",outcome="error"}) == 1`,
		`sum(ncmp_plugin_call_duration_seconds_count{plugin="grpc://` + s.Stub.GRPC + `",call="start_batch"}) == 1`,
		`ncmp_grpc_request_duration_seconds_count{method="/ncmp.v1.Requests/Submit",code="OK"}`,
		`ncmp_consumer_lag_records{topic="` + s.Topics.Results + `"} == 0`, `max(ncmp_check_failing) == 0`,
		`ncmp_baseline_devices{baseline="nameless",state="deviating"} == 1`, `ncmp_config_copies{datastore="running",state="current"} == 1`,
	} {
		awaitSeries(fact)
	}

	var dashboard struct {
		Panels []struct{ Targets []struct{ Expr string } }
	}
	require.NoError(t, json.Unmarshal([]byte(readFile(t, chart, "files", "dashboard.json")), &dashboard))
	require.NotEmpty(t, dashboard.Panels)
	for _, panel := range dashboard.Panels {
		for _, target := range panel.Targets {
			awaitSeries(strings.NewReplacer("$namespace", "telco", "$__rate_interval", "1m").Replace(target.Expr))
		}
	}
	for _, a := range alerts(t) {
		for _, name := range metricName.FindAllString(a.Expr, -1) {
			awaitSeries(name)
		}
	}
	manual := readFile(t, stack.Path("docs", "operations.md"))
	for _, p := range (stack.Replicas{s.Gateways[0], s.Forwarders[0], s.Coordinators[0], s.ConfigManagers[0]}) {
		_, text := p.Get("/actuator/prometheus")
		for _, found := range regexp.MustCompile(`(?m)^# TYPE ((cps|ncmp)_\w+)`).FindAllStringSubmatch(text, -1) {
			assert.True(t, strings.Contains(manual, "`"+found[1]+"`"), "docs/operations.md lacks %s", found[1])
		}
	}

	// Without their database, the forwarders can commit nothing.
	s.Database.Cut()
	defer s.Database.Restore()
	for range 3 {
		s.Kafka.Publish(t, events.NewSingle(events.Envelope{CorrelationID: uuid.NewString()}, http.StatusOK, []byte("{}")).Record(s.Topics.Results))
	}
	awaitSeries(`ncmp_consumer_lag_records{topic="` + s.Topics.Results + `"} >= 3`)
	awaitSeries(`ncmp_check_failing{check="database"} == 1`)
}
