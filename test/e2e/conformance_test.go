package e2e

import (
	"encoding/xml"
	"os"
	"path/filepath"
	"strings"
	"testing"

	"github.com/stretchr/testify/assert"
	"github.com/stretchr/testify/require"

	"example.com/ncmp/test/stack"
)

func TestConformance(t *testing.T) {
	t.Parallel()
	s := stack.New(t, stack.Options{})
	stub := s.AddStub()
	const cell = `{"cell":[{"id":1,"power-dbm":11}]}`
	conform := func(t *testing.T, code int, url string, flags ...string) string {
		t.Helper()
		report, _ := ncmpctl(t, s.Env, code, cell, append([]string{"conformance", url, "--resource", "radio:node/cell=1"}, flags...)...)
		return report
	}

	// These allow each check of a flawed plugin.
	everything := []string{"--write", "-", "--watch", "/", "--rpc", "radio:reset", "--down-private", "down=true"}

	t.Run("the stub passes", func(t *testing.T) {
		stub.Behave(t, "down", object{"unreachable": true})
		all := []string{
			"--write", "-", "--watch", "/radio:node", "--selector", `/ManagedElement[id="device-1"]`, "--timeout", "90s", "--down-device", "down",
			"--rpc", "ietf-netconf-monitoring:get-schema", "--rpc-input", `{"ietf-netconf-monitoring:input":{"identifier":"radio"}}`,
		}
		assert.Contains(t, conform(t, 0, "grpc://"+stub.GRPC, all...), "24 passed, 0 failed, 1 skipped")
		assert.Contains(t, conform(t, 0, "http://"+stub.HTTP, all...), "20 passed, 0 failed, 5 skipped")
		assert.Empty(t, append(stub.Watches(t, "device-1"), stub.Watches(t, "down")...))
	})

	t.Run("nothing is changed unless it is allowed", func(t *testing.T) {
		sound := startFlawed(t, s, "")
		assert.Contains(t, conform(t, 0, sound.url), "skip  write is applied: give --write")
		assert.Zero(t, sound.changes.Load())
		_, refusal := ncmpctl(t, s.Env, 2, cell, "conformance", sound.url, "--write", "-")
		assert.Contains(t, refusal, "would replace all of the device's data")
		assert.Contains(t, conform(t, 0, sound.url, append(everything, "--device", sound.device)...), "25 passed")
		assert.NotZero(t, sound.changes.Load())
	})

	t.Run("a slow first description is no failure", func(t *testing.T) {
		t.Parallel()
		starting := startFlawed(t, s, "")
		starting.cold.Store(true)
		assert.Contains(t, conform(t, 0, starting.url), " 0 failed")
	})

	t.Run("a failure says what was sent, expected and received", func(t *testing.T) {
		junit := filepath.Join(t.TempDir(), "report.xml")
		broken := stack.NewPlugin(t, stack.Replying(500, "<b>\x1b[2J"))
		report := conform(t, 3, broken.URL, "--private", "password=hunter2<,", "--junit", junit)
		const details = "sent:     POST /dmi/v1/ch/device-1/modules " + `{"cmHandleProperties":{"password":"***"},"moduleSetTag":""}` + "\n" +
			"expected: modules, each with a name and listed once\n" + `received: status 500 <b>\u001b[2J` + "\n"
		assert.Contains(t, strings.ReplaceAll(report, "\n      ", "\n"), "FAIL  modules are listed\n"+details)
		assert.NotContains(t, report, "hunter2")
		assert.Contains(t, broken.Calls()[0].Body, "hunter2")

		var suite struct {
			Failures int      `xml:"failures,attr"`
			Texts    []string `xml:"testcase>failure"`
		}
		written, err := os.ReadFile(junit)
		require.NoError(t, err)
		require.NoError(t, xml.Unmarshal(written, &suite))
		assert.Len(t, suite.Texts, suite.Failures)
		assert.Equal(t, details, suite.Texts[0])
		assert.Contains(t, conform(t, 3, deadPlugin("grpc")), "0 passed, 1 failed, 24 skipped")
	})

	for flaw, check := range flaws {
		t.Run("it catches a plugin that "+flaw, func(t *testing.T) {
			t.Parallel()
			p := startFlawed(t, s, flaw)
			timeout := "90s"
			if strings.HasPrefix(flaw, "never") {
				timeout = "8s"
			}
			report := conform(t, 3, p.url, append(everything, "--device", p.device, "--timeout", timeout)...)
			assert.Regexp(t, "FAIL  "+check[0]+"\n.*\n +expected: .*"+check[1], report)
		})
	}
}
