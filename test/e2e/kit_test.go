package e2e

import (
	"os"
	"os/exec"
	"path/filepath"
	"slices"
	"strings"
	"testing"

	"github.com/stretchr/testify/assert"
	"github.com/stretchr/testify/require"
	"google.golang.org/grpc"
	"google.golang.org/grpc/credentials/insecure"

	"example.com/ncmp/pkg/kafka"
	dmiv1 "example.com/ncmp/proto/dmi/v1"
	"example.com/ncmp/test/stack"
)

const pluginGuide = "docs/writing-a-plugin.md"

// buildTheGuidesPlugin follows the guide's first steps, outside the checkout.
func buildTheGuidesPlugin(t *testing.T) (binary string) {
	checkout, err := filepath.Abs(stack.Path())
	require.NoError(t, err)
	dir := t.TempDir()
	follow := func(in, holding string) {
		command := exec.Command("sh", "-ec", stack.Snippet(t, pluginGuide, holding))
		command.Dir, command.Env = in, append(stack.BuildEnv(), "NCMP="+checkout)
		output, err := command.CombinedOutput()
		require.NoError(t, err, "%s", output)
	}
	follow(dir, "go mod init")
	require.NoError(t, os.WriteFile(filepath.Join(dir, "lamps", "main.go"), []byte(stack.Snippet(t, pluginGuide, "package main")), 0o600))
	follow(filepath.Join(dir, "lamps"), "go build")
	return filepath.Join(dir, "lamps", "lamps")
}

func TestThePluginOfTheGuide(t *testing.T) {
	t.Parallel()
	binary := buildTheGuidesPlugin(t)
	s := stack.Start(t, stack.Options{Coordinators: true})
	lamps := s.NewService(binary, "NCMP_DMI_JOURNAL=true", "NCMP_DMI_INVENTORY_INTERVAL=200ms", "NCMP_DMI_GATEWAY_URL=http://"+s.Gateways[0].HTTP)
	overGRPC, overREST := "grpc://"+lamps.GRPC, "http://"+lamps.HTTP
	lamps.Env = append(lamps.Env, "NCMP_DMI_URLS="+overGRPC+","+overREST)
	s.Coordinators.Stop() // they would end the conformance checks' watches, which no subscription wants
	lamps.Start().AwaitReady()
	s.AwaitState(t, "READY", "lamp-1", "/Lamp=lamp-2")
	light := stack.DataPath("lamp-2", "lamp:light")

	t.Run("passes conformance", func(t *testing.T) {
		command := stack.Snippet(t, pluginGuide, "ncmpctl conformance")
		for url, summary := range map[string]string{overGRPC: "19 passed, 0 failed, 6 skipped", overREST: "16 passed, 0 failed, 9 skipped"} {
			assert.Contains(t, stack.Shell(t, t.TempDir(), s.Env, strings.Replace(command, "grpc://127.0.0.1:9193", url, 1)), summary)
		}
	})
	s.Coordinators.Start()

	t.Run("keeps its watches and its keys through kill -9", func(t *testing.T) {
		topic := s.Kafka.NewTopic(t)
		s.Do(t, post, "/ncmp/v1/subscriptions", object{"subscriptionId": "job", "topic": topic.Name, "dataNodeSelector": `/Lamp[id="lamp-2"]`}).Expect(201)
		s.AwaitSubscription(t, "job", "ACCEPTED")
		connection, err := grpc.NewClient(lamps.GRPC, grpc.WithTransportCredentials(insecure.NewCredentials()))
		require.NoError(t, err)
		defer connection.Close()
		writeWithKey := func() {
			_, err := dmiv1.NewDmiClient(connection).Write(t.Context(), &dmiv1.WriteRequest{
				Handle: &dmiv1.Handle{Id: "lamp-2"}, Operation: dmiv1.WriteOperation_WRITE_OPERATION_UPDATE, ResourceIdentifier: "lamp:light",
				Data: []byte(`{"lamp:light":{"percent":7}}`), IdempotencyKey: "once",
			}, grpc.WaitForReady(true))
			require.NoError(t, err)
		}
		writeWithKey()
		assert.Contains(t, string(topic.First(t, 1)[0].Value), `percent\":7`)

		lamps.Kill()
		lamps.Start().AwaitReady()
		writeWithKey()
		s.Gateways.AwaitOK(light)
		assert.JSONEq(t, `{"lamp:light":{"percent":0}}`, s.Do(t, get, light, nil).Body, "the lamp forgot its state, and was not written again")
		awaitGap(t, topic, "the plugin has restarted")
		s.Do(t, put, light, `{"lamp:light":{"percent":8}}`).Expect(200)
		topic.Await(t, func(r kafka.Record) bool { return strings.Contains(string(r.Value), `percent\":8`) })

		s.Register(t, object{"updatedCmHandles": []object{{"cmHandle": "lamp-2", "cmHandleProperties": object{"address": "moved"}}}}).Expect(200)
		awaitGap(t, topic, "the device's properties have changed")
	})

	t.Run("is sent no write that it would not restrain", func(t *testing.T) {
		refused := s.Do(t, put, light+"&options=(validate-only=true)", `{"lamp:light":{"percent":9}}`).Expect(502)
		assert.Contains(t, refused.Body, "does not honour the write option validate-only")
		assert.NotContains(t, s.Do(t, get, light, nil).Body, "9")
	})

	t.Run("names the devices that were refused, and registers the others", func(t *testing.T) {
		s.Register(t, object{"dmiPlugin": "grpc://" + s.Stub.GRPC, "createdCmHandles": []object{{"cmHandle": "other", "alternateId": "/Lamp=taken"}}}).Expect(200)
		lamps.Stop()
		lamps.Env = append(lamps.Env, "LAMPS=lamp-1,taken,lamp-3,")
		lamps.Start().AwaitReady()
		s.AwaitState(t, "READY", "lamp-3")
		stack.Await(t, "the refusals", func() bool { return strings.Contains(lamps.Log(), "not all devices are registered") })
		assert.Contains(t, lamps.Log(), `"device 4 of 4 has no ID\nthe gateway refused taken: another device has its alternate id`)
		assert.NotContains(t, lamps.Log(), "refused lamp-1")
	})

	t.Run("asks for its login, if it has one", func(t *testing.T) {
		lamps.Stop()
		lamps.Env = append(lamps.Env, "NCMP_DMI_USERNAME=ncmp", "NCMP_DMI_PASSWORD=right")
		lamps.Start().AwaitReady()
		for _, url := range []string{overGRPC, overREST} {
			for password, code := range map[string]int{"wrong": 3, "right": 0} {
				env := slices.Concat(s.Env, []string{"NCMP_PLUGIN_USERNAME=ncmp", "NCMP_PLUGIN_PASSWORD=" + password})
				report, _ := ncmpctl(t, env, code, "", "conformance", url)
				assert.Equal(t, code != 0, strings.Contains(report, "status 401"), report)
			}
		}
	})
}
