package e2e

import (
	"fmt"
	"net/http"
	"net/url"
	"os"
	"path/filepath"
	"strings"
	"sync/atomic"
	"testing"
	"time"

	"github.com/stretchr/testify/assert"
	"github.com/stretchr/testify/require"

	"example.com/ncmp/test/stack"
)

func powerBody(dbm int) string {
	return fmt.Sprintf(`{"cell":[{"id":1,"power-dbm":%d}]}`, dbm)
}

func setPower(t *testing.T, s *stack.Stack, device string, dbm int) {
	s.Do(t, patch, stack.DataPath(device, "radio:node/cell=1"), powerBody(dbm)).Expect(200)
}

// setPowerBehindNCMP goes to the stub's own port.
func setPowerBehindNCMP(t *testing.T, s *stack.Stack, device string, dbm int) {
	s.Stub.Do(t, post, "/dmi/v1/ch/"+device+"/data/ds/"+stack.Running+"?resourceIdentifier=radio:node/cell=1",
		object{"operation": "patch", "dataType": "application/json", "data": powerBody(dbm)}).Expect(200)
}

func createAtSite(t *testing.T, s *stack.Stack, site string, ids ...string) {
	var handles []object
	for _, id := range ids {
		handles = append(handles, object{"cmHandle": id, "moduleSetTag": "stub", "publicCmHandleProperties": object{"site": site, "host": id}})
	}
	s.Register(t, object{"dmiPlugin": "grpc://" + s.Stub.GRPC, "createdCmHandles": handles}).Expect(200)
	s.AwaitState(t, "READY", ids...)
}

func atSite(site string) object {
	return stack.SearchBody(stack.Condition("hasAllProperties", "site", site))
}

func TestHistory(t *testing.T) {
	s := startWithCopies(t)
	const power = "/radio:node/cell=1/power-dbm"
	assertRefused(t, s.Do(t, get, stack.ConfigurationPath("device-1"), nil), 404, "it has no copy")
	setPower(t, s, "device-1", 1)
	synced := s.Sync(t, "/SubNetwork=Lab/ManagedElement=device-1", "device-1", "device-2", "nobody")
	assert.Equal(t, []string{"3 2 0 1"}, synced.Rows("summary", "devices", "copied", "changed", "failed"))
	assert.Equal(t, []string{"nobody no handle has this id"}, synced.Rows("failure", "cmHandleId", "reason"))

	topic := s.Kafka.NewTopic(t)
	request := s.Batch(t, topic, "&comment=ticket+7", stack.Write("patch", "radio:node/cell=1", powerBody(2), "device-1")).RequestID()
	s.AwaitEnd(t, request)
	s.AwaitVersion(t, "device-1", 2)
	between := url.QueryEscape(time.Now().Format(time.RFC3339Nano))

	t.Run("a write names its request, and any other change is from outside", func(t *testing.T) {
		changes := s.Diff(t, "device-1", "")
		require.Len(t, changes, 1)
		assert.Equal(t, []string{power, "1", "2", "NCMP", request, "ticket 7"},
			[]string{changes[0].Path, string(changes[0].Old), string(changes[0].New), changes[0].Cause.Source, changes[0].Cause.RequestID, changes[0].Cause.Comment})

		s.Sync(t, "device-1")
		setPowerBehindNCMP(t, s, "device-1", 3)
		assert.Equal(t, 1, s.Sync(t, "device-1").Count("changed"))
		assert.Equal(t, "outside NCMP", s.Diff(t, "device-1", "")[0].Cause.Source)

		written := s.Do(t, patch, stack.DataPath("device-1", "radio:node/cell=1"), powerBody(4)).Expect(200)
		s.AwaitVersion(t, "device-1", 4)
		assert.Equal(t, written.Header.Get("X-Request-Id"), s.Diff(t, "device-1", "")[0].Cause.RequestID)
	})

	t.Run("a write that changes nothing makes no version", func(t *testing.T) {
		setPower(t, s, "device-1", 4)
		s.Sync(t, "device-1")
		var numbers []int
		for _, v := range stack.Pages[struct{ Version int }](t, s, stack.ConfigurationPath("device-1")+"/versions?limit=3", "versions") {
			numbers = append(numbers, v.Version)
		}
		assert.Equal(t, []int{4, 3, 2, 1}, numbers)
	})

	t.Run("the past is found by number or time", func(t *testing.T) {
		for at, expected := range map[string]string{"1": `"power-dbm":1}`, between: `"power-dbm":2}`} {
			body := s.Do(t, get, stack.ConfigurationPath("device-1")+"?at="+at, nil).Expect(200).Body
			assert.Contains(t, body, expected)
			assert.Contains(t, body, `"stale":true`)
		}
		assertRefused(t, s.Do(t, get, stack.ConfigurationPath("device-1")+"?at=2001-01-01T00:00:00Z", nil), 404, "No such version")
		assertRefused(t, s.Do(t, get, stack.ConfigurationPath("device-1")+"?at=yesterday", nil), 400, "must be a time")
		assert.Equal(t, "1", string(s.Diff(t, "device-1", "?from=1&to=3")[0].Old))
		assert.Contains(t, s.Diff(t, "device-1", "?with=device-2"), stack.ChangedLeaf{Path: "/radio:node/name", Old: []byte(`"device-1"`), New: []byte(`"device-2"`)})
		changes := s.Do(t, get, stack.Configurations+"/changes?since="+between, nil).Report()
		assert.Equal(t, []string{"device-1 3 " + power + " 2 3", "device-1 4 " + power + " 3 4"}, changes.Rows("change", "cmHandleId", "version", "path", "old", "new"))
	})

	t.Run("a failed read keeps the copy, and says so", func(t *testing.T) {
		s.Stub.Behave(t, "device-1", object{"unreachable": true})
		assert.Equal(t, []string{"device-1 4"}, s.Sync(t, "device-1").Rows("failure", "cmHandleId", "version"))
		body := s.Do(t, get, stack.ConfigurationPath("device-1"), nil).Expect(200).Body
		assert.Contains(t, body, `"failure":"the dmi plugin`)
		assert.Contains(t, body, `"power-dbm":4}`)
	})

	t.Run("it outlives its handle, and the service", func(t *testing.T) {
		s.Register(t, object{"removedCmHandles": []string{"device-1"}}).Expect(200)
		s.Do(t, del, stack.ConfigurationPath("device-2"), nil).Expect(204)
		awaitAnswer(t, s, stack.ConfigurationPath("device-1"), `"retiredAt"`)
		awaitAnswer(t, s, stack.ConfigurationPath("device-2"), `"retiredAt"`)
		s.ConfigManagers.Stop()
		assertRefused(t, s.Do(t, get, stack.ConfigurationPath("device-1"), nil), 503, "config-manager is unavailable")
		s.ConfigManagers.Start()
		s.AwaitConfigManagers()
		assert.Equal(t, request, s.Diff(t, "device-1", "?to=2")[0].Cause.RequestID)

		s.ConfigManagers.Stop()
		for _, p := range s.ConfigManagers {
			p.Env = append(p.Env, "NCMP_CONFIG_RETENTION=100ms")
		}
		s.ConfigManagers.Start()
		awaitAnswer(t, s, stack.ConfigurationPath("device-1"), "it has no copy")
	})
}

func TestQueriesAndAudits(t *testing.T) {
	s := startWithCopies(t)
	verdicts := s.Kafka.Follow(t, s.Topics.ConfigEvents)
	createAtSite(t, s, "Cork", "-a", "b", "down")
	createAtSite(t, s, "Lund", "uncopied")
	for device, dbm := range map[string]int{"-a": -3, "b": 50, "down": 50} {
		setPower(t, s, device, dbm)
	}
	s.Do(t, put, stack.Configurations+"/selections/cork", object{"targetQuery": atSite("Cork")}).Expect(201)
	for _, device := range []string{"-a", "b", "down"} {
		s.AwaitVersion(t, device, 1)
	}
	s.Stub.Behave(t, "down", object{"unreachable": true})
	s.Sync(t, "down")
	call := func(t *testing.T, route string, body object, headers ...string) stack.Response {
		return s.Do(t, post, stack.Configurations+"/"+route, body, headers...)
	}
	named := []string{"-a", "b", "down", "uncopied"}

	t.Run("a query gives each match with its age", func(t *testing.T) {
		found := call(t, "query", object{"cpsPath": "//cell[@power-dbm>45]", "leaves": []string{"band"}}).Report()
		assert.Equal(t, []string{`b /node/cell[@id='1'] {"band":"n78"} false`, `down /node/cell[@id='1'] {"band":"n78"} false`}, found.Rows("match", "cmHandleId", "xpath", "leaves", "stale"))
		assert.NotEmpty(t, found["match"][1]["failure"])
		assert.Equal(t, []string{"3 2 0 1"}, found.Rows("summary", "devices", "matches", "unchecked", "stale"))

		table := call(t, "query", object{"cpsPath": "/radio:node/cell[@id=1]", "leaves": []string{"power-dbm"}, "targetIds": named}, "Accept", "text/csv").Expect(200).Body
		assert.Regexp(t, `^cmHandleId,readAt,stale,problem,xpath,power-dbm\n'-a,\S+,false,,/node/cell\[@id='1'\],-3\nb,.*,50\ndown,.*the last read failed.*,50\nuncopied,,false,it has no copy,,\n$`, table)
	})

	rules := []object{{"resource": "radio:node/cell=1", "mustHave": object{"power-dbm": 50}}, {"resource": "radio:node/name", "mustHave": "{{host}}"}}
	t.Run("a device without a fresh copy never complies", func(t *testing.T) {
		report := call(t, "audit", object{"rules": rules, "targetIds": named}).Report()
		assert.Equal(t, []string{"-a /radio:node/cell=1/power-dbm 50 -3"}, report.Rows("deviation", "cmHandleId", "path", "expected", "actual"))
		assert.Equal(t, []string{"down", "uncopied"}, report.Rows("unchecked", "cmHandleId"))
		assert.Equal(t, []string{"4 1 1 2"}, report.Rows("summary", "devices", "compliant", "deviating", "unchecked"))
	})

	t.Run("a baseline is kept current", func(t *testing.T) {
		const baseline = stack.Configurations + "/baselines/radio"
		verdict := func(device string, n int) string { return string(verdicts.Nth(t, device, n).Value) }
		s.Do(t, put, baseline, object{"targetQuery": atSite("Cork"), "rules": rules}).Expect(201)
		assert.Contains(t, verdict("-a", 1), `{"baseline":"radio","cmHandleId":"-a","state":"deviating","deviations":1,"version":1,`)
		s.Do(t, put, baseline, s.Do(t, get, baseline, nil).Expect(200).Body).Expect(200)

		setPower(t, s, "-a", 50)
		assert.Contains(t, verdict("-a", 2), `"state":"compliant"`)
		createAtSite(t, s, "Cork", "new")
		assert.Contains(t, verdict("new", 1), `"state":"deviating"`)
		assert.Equal(t, []string{"4 2 1 1"}, s.Do(t, get, baseline+"/report", nil).Report().Rows("summary", "devices", "compliant", "deviating", "unchecked"))
		for state, count := range map[string]float64{"compliant": 2, "deviating": 1, "unchecked": 1} {
			stack.Await(t, "the metric of "+state, func() bool {
				return s.ConfigManagers.Metric(`ncmp_baseline_devices{baseline="radio",state="`+state+`"}`) == count
			})
		}

		s.Do(t, del, baseline, nil).Expect(204)
		assert.Contains(t, verdict("new", 2), `"state":"removed"`)
		assert.Len(t, verdicts.Records(), 4)
		assertRefused(t, s.Do(t, get, baseline+"/report", nil), 404, "No such baseline")
	})

	t.Run("bad requests are refused by name", func(t *testing.T) {
		assertRefused(t, call(t, "query", object{"cpsPath": "//cell[@id"}), 400, "at position 11")
		assertRefused(t, call(t, "query", object{"cpsPath": "//" + strings.Repeat("a", 20_000)}), 400, "at most 16384 bytes")
		assertRefused(t, call(t, "query", object{"cpsPath": "//a", "targetId": named}), 400, "targetId")
		assertRefused(t, call(t, "query", object{"cpsPath": "//a", "targetIds": []string{}}), 400, "targetIds is empty")
		assertRefused(t, call(t, "sync", object{}), 400, "Give targetIds")
		assertRefused(t, call(t, "audit", object{"rules": []object{{"resource": "a", "mustHav": 1}}}), 400, "mustHav")
		assertRefused(t, s.Do(t, put, stack.Configurations+"/baselines/a", object{"rules": rules}), 400, "needs a targetQuery")
		assertRefused(t, s.Do(t, put, stack.Configurations+"/selections/a%20b", object{"targetQuery": object{}}), 400, "The name is invalid")
	})
}

func TestCopiesOfLargeSlowAndDeadDevices(t *testing.T) {
	s := startWithCopies(t, "NCMP_CONFIG_MAX_COPY_BYTES=4MiB", "NCMP_CONFIG_PLUGIN_CALLS=8", "NCMP_PLUGIN_TIMEOUT=5m")
	var open, peak atomic.Int64
	held := make(gate)
	plugin := stack.NewPlugin(t, func(w http.ResponseWriter, r *http.Request, call stack.Call) {
		now := open.Add(1)
		defer open.Add(-1)
		for seen := peak.Load(); now > seen && !peak.CompareAndSwap(seen, now); {
			seen = peak.Load()
		}
		body := `{"radio:node":{"name":"small"}}`
		switch device := strings.Split(r.URL.Path, "/")[4]; {
		case strings.HasPrefix(device, "silent"):
			held.wait(r)
		case device == "large":
			body = `{"other:top":{"entry":[` + strings.Repeat(`{"n":1},`, 400_000) + `{"n":2}]}}`
		case device == "huge":
			body = `{"a":"` + strings.Repeat("x", 5<<20) + `"}`
		case device == "list":
			body = "[]"
		}
		stack.Replying(200, body)(w, r, call)
	})
	s.CreateReady(t, plugin.URL, append(stack.IDs("silent", 150), "small", "large", "huge", "list")...)
	s.Do(t, put, stack.Configurations+"/selections/silent", object{"targetQuery": stack.SearchBody(stack.Condition("cmHandleWithText", "text", "silent"))}).Expect(201)
	plugin.AwaitCalls(t, 4)

	synced := s.Sync(t, "small", "large", "huge", "list", "device-1")
	assert.Equal(t, 3, synced.Count("copied"), "while a whole fleet waits at the same plugin")
	assert.ElementsMatch(t, []string{
		"huge its data is larger than NCMP_CONFIG_MAX_COPY_BYTES, which is 4194304", "list its answer cannot be used: it is not a JSON object",
	}, synced.Rows("failure", "cmHandleId", "reason"))
	query := func(path string) stack.Report {
		return s.Do(t, post, stack.Configurations+"/query", object{"cpsPath": path, "targetIds": []string{"large"}}).Report()
	}
	assert.Equal(t, []string{"/top/entry[400001]"}, query("//entry[@n=2]").Rows("match", "xpath"))
	assert.Contains(t, query("//entry").Rows("unchecked", "reason")[0], "larger than NCMP_CONFIG_MAX_COPY_BYTES")

	close(held)
	stack.Await(t, "all to be copied", func() bool {
		return s.ConfigManagers.Metric(`ncmp_config_reads_total{outcome="changed"}`) == 153
	})
	assert.LessOrEqual(t, peak.Load(), int64(8))
}

func TestCopiesCatchUpAfterAKill(t *testing.T) {
	s := startWithCopies(t, shortLeases)
	s.Sync(t, "device-1", "device-2")
	s.ConfigManagers.Kill()
	setPower(t, s, "device-1", 7)
	s.ConfigManagers[len(s.ConfigManagers)-1].Start().AwaitReady()
	s.AwaitVersion(t, "device-1", 2)
	assert.Equal(t, "NCMP", s.Diff(t, "device-1", "")[0].Cause.Source)
}

func TestTheScheduleFindsChangesThatNobodyReports(t *testing.T) {
	s := startWithCopies(t, "NCMP_CONFIG_REFRESH_INTERVAL=1s")
	s.Sync(t, "device-1")
	setPowerBehindNCMP(t, s, "device-1", 7)
	s.AwaitVersion(t, "device-1", 2)
}

func TestConfigCommands(t *testing.T) {
	s := startWithCopies(t)
	env, dir := []string{"NCMP_GATEWAY_URL=http://" + s.Gateways[0].HTTP}, t.TempDir()
	run := func(code int, stdin, line string) string {
		t.Helper()
		stdout, stderr := ncmpctl(t, env, code, stdin, strings.Fields("config "+line)...)
		return stdout + stderr
	}
	const audit, cell = "audit radio:node/cell=1 -f - ", "cell:\n  - id: 1\n    power-dbm: 33\n"
	setPower(t, s, "device-1", 33)
	assert.Contains(t, run(3, cell, audit), "none has a copy")
	assert.Contains(t, run(3, cell, audit+"device-1"), "not checked: device-1: it has no copy")
	assert.Contains(t, run(0, cell, audit+"device-1 --sync"), "1 of 1 devices comply")
	run(2, "", "sync")
	assert.Regexp(t, `nobody +no handle has this id(?s:.*)1 of 2 copied`, run(3, "", "sync device-2 nobody"))

	assert.Contains(t, run(0, "", "follow lab --module radio"), "config-lab")
	s.AwaitSubscription(t, "config-lab", "ACCEPTED")
	s.AwaitVersion(t, "device-10", 1)
	setPowerBehindNCMP(t, s, "device-1", 40)
	s.AwaitVersion(t, "device-1", 2)
	assert.Regexp(t, `2 +\S+ +1 +outside NCMP\n1 +\S+ +the first copy`, run(0, "", "history device-1"))
	assert.Regexp(t, `/radio:node/cell=1/power-dbm +33 +40 +outside NCMP`, run(0, "", "diff device-1"))
	assert.Contains(t, run(0, "", "diff device-1 2 1 -o csv"), "/radio:node/cell=1/power-dbm,40,33,\n")
	assert.Regexp(t, `device-1 +2 +/radio:node/cell=1/power-dbm`, run(0, "", "changes --since 1h"))
	assert.Contains(t, run(0, "", "show device-1 --at 1"), `"power-dbm": 33`)
	assert.Regexp(t, `device-1,/radio:node/cell=1/power-dbm,33,40,mustHave,`, run(3, cell, audit+"device-1 -o csv"))
	assert.Regexp(t, `cmHandleId +xpath +name +readAt +stale\ndevice-3 +/node +device-3 `, run(0, "", "query /node/name device-3"))
	run(2, "", "query node")

	rules := stack.Snippet(t, "docs/configurations.md", "mustNotExist")
	assert.Contains(t, run(3, rules, "baselines check - device-1"), `lacks the public property "site"`)
	run(0, rules, "baselines set radio - --all")
	assert.Regexp(t, `radio +\S+ +4 `, run(0, "", "baselines list"))
	createAtSite(t, s, "Cork", "é")
	s.AwaitVersion(t, "é", 1)
	assert.Regexp(t, `é +/radio:node/name +Cork-radio +é`, run(3, "", "baselines report radio"))
	run(0, "", "baselines delete radio")

	exported := func() string {
		run(0, "", "export "+dir+" é")
		text, err := os.ReadFile(filepath.Join(dir, "%C3%A9.json"))
		require.NoError(t, err)
		return string(text)
	}
	first := exported()
	assert.Contains(t, first, "{\n  \"radio:node\": {\n")
	s.Sync(t, "é")
	assert.Equal(t, first, exported())

	run(0, "", "unfollow lab")
	awaitAnswer(t, s, stack.ConfigurationPath("device-10"), `"retiredAt"`)
}
