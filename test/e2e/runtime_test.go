package e2e

import (
	"encoding/json"
	"io"
	"net/http"
	"os"
	"path/filepath"
	"regexp"
	"slices"
	"strings"
	"sync"
	"syscall"
	"testing"

	"github.com/IBM/sarama"
	"github.com/stretchr/testify/assert"
	"github.com/stretchr/testify/require"
	"google.golang.org/grpc"
	"google.golang.org/grpc/credentials/insecure"
	"google.golang.org/grpc/health/grpc_health_v1"

	"example.com/ncmp/pkg/plugin"
	"example.com/ncmp/pkg/settings"
	"example.com/ncmp/test/stack"
)

func TestHealthLogsAndDrain(t *testing.T) {
	s := start(t)
	topic := s.Kafka.NewTopic(t)
	id := string(readAsync(t, s, topic, "device-1", "radio:node", "").Record.Key)

	for _, replicas := range []stack.Replicas{s.Gateways, s.Forwarders, {s.Stub}} {
		p := replicas[0]
		for _, path := range []string{"", "/liveness", "/readiness"} {
			assert.Equal(t, `{"status":"UP"}`, p.Do(t, get, "/actuator/health"+path, nil).Expect(200).Body)
		}
		assert.Positive(t, replicas.Metric("go_goroutines"))
		conn, err := grpc.NewClient(p.GRPC, grpc.WithTransportCredentials(insecure.NewCredentials()))
		require.NoError(t, err)
		health, err := grpc_health_v1.NewHealthClient(conn).Check(t.Context(), &grpc_health_v1.HealthCheckRequest{})
		require.NoError(t, err)
		assert.Equal(t, grpc_health_v1.HealthCheckResponse_SERVING, health.GetStatus())
		require.NoError(t, conn.Close())
		for line := range strings.Lines(p.Log()) {
			assert.True(t, json.Valid([]byte(line)), line)
		}
	}
	for _, replicas := range []stack.Replicas{s.Gateways, s.Forwarders} {
		stack.Await(t, "the request id in a log", func() bool {
			return slices.ContainsFunc(replicas, func(p *stack.Process) bool { return strings.Contains(p.Log(), `"request_id":"`+id+`"`) })
		})
	}

	t.Run("a call in progress outlives SIGTERM", func(t *testing.T) {
		release := make(chan struct{})
		plugin := stack.NewPlugin(t, func(w http.ResponseWriter, _ *http.Request, _ stack.Call) {
			<-release
			_, _ = io.WriteString(w, `{"a":1}`)
		})
		s.CreateReady(t, plugin.URL, "slow")
		// Once the listener has closed, net/http itself tells callers to leave.
		gateway := s.Gateways[0]
		gateway.Stop()
		gateway.Env = append(gateway.Env, "NCMP_DRAIN_DELAY=2s")
		gateway.Start().AwaitReady()
		var call sync.WaitGroup
		call.Go(func() {
			response, err := http.Get(gateway.URL() + stack.DataPath("slow", "a"))
			if assert.NoError(t, err) {
				defer response.Body.Close()
				body, _ := io.ReadAll(response.Body)
				assert.Equal(t, `{"a":1}`, string(body))
				assert.True(t, response.Close, "the caller is told to leave")
			}
		})
		plugin.AwaitCalls(t, 1)
		gateway.Signal(syscall.SIGTERM)
		stack.Await(t, "the drain", func() bool {
			status, _ := gateway.Get("/actuator/health/readiness")
			return status != http.StatusOK
		})
		close(release)
		call.Wait()
		gateway.Stop()
	})
}

func TestAServiceNamesItsMissingTopic(t *testing.T) {
	t.Parallel()
	s := stack.New(t, stack.Options{})
	s.Kafka.Admin(t, func(_ sarama.Client, admin sarama.ClusterAdmin) {
		require.NoError(t, admin.DeleteTopic(s.Topics.DeadLetters))
	})
	forwarder := s.Forwarders[0].Start()
	awaitUnready(t, forwarder, s.Topics.DeadLetters)
	forwarder.Do(t, get, "/actuator/health/liveness", nil).Expect(200)

	output, err := stack.Command("ncmpctl", s.Env, "topics", "ensure").CombinedOutput()
	require.NoError(t, err, "%s", output)
	assert.Contains(t, string(output), "created "+s.Topics.DeadLetters+"\n")
	assert.Contains(t, string(output), "exists  "+s.Topics.Results+"\n")
	forwarder.AwaitReady()
}

func TestBadSettingsStopAServiceAtOnce(t *testing.T) {
	for _, c := range [][2]string{
		{"ncmp-gateway", "NCMP_PLUGIN_TIMEOUT=60"},
		{"ncmp-gateway", "NCMP_MAX_BODY_BYTES=lots"},
		{"ncmp-gateway", "NCMP_FORWARDER_ADDR=http://forwarder"},
		{"ncmp-gateway", "NCMP_DATABASE_URL=postgres://user:hunter2@:::"},
		{"response-forwarder", "NCMP_CLIENT_TOPICS=sometimes"},
		{"response-forwarder", "NCMP_MAX_OPEN_TARGETS=0"},
		{"response-forwarder", "NCMP_KAFKA_SECURITY_PROTOCOL=TLS"},
		{"dmi-plugin-stub", "NCMP_STUB_FAIL_STATUS=200"},
	} {
		env := []string{"NCMP_DATA_DIR=" + t.TempDir(), "NCMP_HTTP_ADDR=none", "NCMP_GRPC_ADDR=none", c[1]}
		output, err := stack.Command(c[0], env).CombinedOutput()
		require.Error(t, err)
		assert.Contains(t, string(output), strings.Split(c[1], "=")[0])
		assert.NotContains(t, string(output), "hunter2")
	}
}

func TestEverySettingIsDocumentedWithItsDefault(t *testing.T) {
	pages, err := filepath.Glob(stack.Path("docs", "*.md"))
	require.NoError(t, err)
	rows := map[string]string{}
	// The rows of migrating.md start with ONAP's variables.
	for _, page := range slices.DeleteFunc(pages, func(page string) bool { return filepath.Base(page) == "migrating.md" }) {
		text, err := os.ReadFile(page)
		require.NoError(t, err)
		for _, row := range regexp.MustCompile("(?m)^\\| `(NCMP_\\w+)` \\|(.*)$").FindAllStringSubmatch(string(text), -1) {
			rows[row[1]] += row[2]
		}
	}
	services, err := os.ReadDir(stack.Path("services"))
	require.NoError(t, err)
	var helps strings.Builder
	require.NoError(t, settings.Usage(&helps, &struct{ Kit plugin.Settings }{}))
	for _, service := range services {
		help, err := stack.Command(service.Name(), nil, "--help").Output()
		require.NoError(t, err)
		helps.Write(help)
	}
	read := map[string]bool{}
	for _, setting := range regexp.MustCompile(`(?m)^(NCMP_\w+) *(.*)$`).FindAllStringSubmatch(helps.String(), -1) {
		read[setting[1]] = true
		if assert.Contains(t, rows, setting[1]) && setting[2] != "" {
			assert.Contains(t, rows[setting[1]], "`"+setting[2]+"`", "the default of %s", setting[1])
		}
	}
	for name := range rows {
		assert.True(t, read[name], "%s is documented, but no service reads it", name)
	}
}
