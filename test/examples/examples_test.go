// Package examples tests the Python and Java plugins. `make test-examples` builds them, and runs it.
package examples

import (
	"fmt"
	"net/http"
	"os"
	"os/exec"
	"path/filepath"
	"strings"
	"testing"

	"github.com/stretchr/testify/assert"
	"github.com/stretchr/testify/require"

	"example.com/ncmp/test/stack"
)

func TestMain(m *testing.M) {
	if os.Getenv("NCMP_TEST_EXAMPLES") == "" {
		fmt.Println("skipped: make test-examples runs these tests")
		return
	}
	stack.Main(m)
}

func TestTheGeneratedClient(t *testing.T) {
	s := stack.Start(t, stack.Options{Coordinators: true, ConfigManagers: true})
	output, err := exec.Command(stack.Path("examples/python/.venv/bin/python"), stack.Path("examples/python/client.py"), s.Gateways[0].URL()).CombinedOutput()
	require.NoError(t, err, "%s", output)
	assert.Equal(t, `device-1 holds {"radio:power-dbm": 31}
device-1 0 {"radio:name": "device-1"}
device-2 0 {"radio:name": "device-2"}
Subscription ACCEPTED
Rollout completed
`, string(output))
}

func TestTheExamples(t *testing.T) {
	examples, err := filepath.Abs(stack.Path("examples"))
	require.NoError(t, err)
	java, err := exec.LookPath("java")
	require.NoError(t, err)
	for language, command := range map[string][]string{
		"python": {examples + "/python/.venv/bin/python", examples + "/python/plugin.py"},
		"java":   {java, "-cp", examples + "/java/target/classes:" + examples + "/java/target/lib/*", "org.example.lamps.Plugin"},
	} {
		t.Run(language, func(t *testing.T) {
			s := stack.Start(t, stack.Options{Coordinators: true})
			address := stack.FreeAddress()
			env := append([]string{"NCMP_GRPC_ADDR=" + address, "NCMP_DMI_GATEWAY_URL=" + s.Gateways[0].URL()}, s.Env...)
			published := map[string]*stack.Topic{
				"results": s.Kafka.Follow(t, s.Topics.Results), "pluginReplies": s.Kafka.Follow(t, s.Topics.PluginReplies), "changesIn": s.Kafka.Follow(t, s.Topics.ChangesIn),
			}
			plugin := stack.NewProcess(t, command[0], env, command[1:]...).Start()
			defer plugin.Kill() // a JVM's exit code at SIGTERM is not 0
			s.AwaitState(t, "READY", "lamp-1", "lamp-2")

			check := strings.Replace(stack.Snippet(t, "docs/writing-a-plugin.md", "ncmpctl conformance"), "127.0.0.1:9193", address, 1)
			assert.Contains(t, stack.Shell(t, t.TempDir(), s.Env, check), "16 passed, 0 failed, 9 skipped")

			overDefault := `{"lamp:light":{"percent":40},"padding":"` + strings.Repeat("x", 5<<20) + `"}`
			refused := s.Do(t, http.MethodPut, stack.DataPath("lamp-1", "absent"), overDefault).Expect(http.StatusBadGateway)
			assert.Contains(t, refused.Body, `"http-code":404`, "a write over gRPC's default limit reaches the lamp")

			topic := s.Kafka.NewTopic(t)
			s.Do(t, http.MethodPost, "/ncmp/v1/subscriptions", stack.Object{
				"subscriptionId": "light", "topic": topic.Name, "predicates": []stack.Object{stack.Predicate([]string{"lamp-2"}, "/lamp:light")},
			}).Expect(http.StatusCreated)
			s.AwaitSubscription(t, "light", "ACCEPTED")
			s.Do(t, http.MethodPut, stack.DataPath("lamp-2", "lamp:light"), `{"lamp:light":{"percent":7}}`).Expect(http.StatusOK)
			assert.Contains(t, string(topic.First(t, 1)[0].Value), `percent\":7`)
			single := topic.AwaitSingle(t, s.Do(t, http.MethodGet, stack.DataPath("lamp-2", "/")+"&topic="+topic.Name, nil).RequestID())
			assert.JSONEq(t, `{"lamp:light":{"percent":7}}`, string(single.Data))

			client := strings.Replace(stack.Snippet(t, "examples/README.md", "ReadClient"), "cps-broadcast", topic.Name, 1)
			printed := stack.Shell(t, t.TempDir(), env, "cd '"+examples+"'; "+strings.TrimSpace(client)+" lamp-3")
			assert.ElementsMatch(t, []string{`lamp-1 0 {"lamp:light":{"percent":40}}`, `lamp-2 0 {"lamp:light":{"percent":7}}`, "lamp-3 100 ", ""}, strings.Split(printed, "\n"))

			published["clientTopic"] = topic
			api := stack.LoadAsyncAPI(t)
			for channel, topic := range published {
				for _, record := range topic.All(t) {
					_, err := api.Match(channel, record)
					assert.NoError(t, err)
				}
			}
		})
	}
}
