package e2e

import (
	"bytes"
	"encoding/json"
	"maps"
	"os"
	"reflect"
	"regexp"
	"slices"
	"strings"
	"testing"
	"time"

	"github.com/stretchr/testify/assert"
	"github.com/stretchr/testify/require"

	"example.com/ncmp/pkg/kafka"
	"example.com/ncmp/test/stack"
)

const firstCell = "radio:node/cell=1"

func setPowerOn(dbm int, devices ...string) object {
	return object{"targetIds": devices, "operations": []object{{"operation": "patch", "resourceIdentifier": firstCell, "data": powerBody(dbm)}}}
}

func withMembers(body, more object) object {
	maps.Copy(body, more)
	return body
}

func rollOut(t *testing.T, s *stack.Stack, body object) stack.Rollout {
	t.Helper()
	return s.AwaitRollout(t, s.Do(t, post, stack.Rollouts, body).Rollout())
}

// wholeDevices are decoded, since the order of members means nothing.
func wholeDevices(t *testing.T, s *stack.Stack, ids ...string) []any {
	all := make([]any, len(ids))
	for i, id := range ids {
		s.Do(t, get, stack.DataPath(id, "/"), nil).Expect(200).Into(&all[i])
	}
	return all
}

func powerOf(t *testing.T, s *stack.Stack, id string) string {
	return regexp.MustCompile(`\d+`).FindString(s.Do(t, get, stack.DataPath(id, firstCell+"/power-dbm"), nil).Expect(200).Body)
}

func TestRollouts(t *testing.T) {
	s := startWithCopies(t, "NCMP_ROLLOUT_READ_TIMEOUT=8s", "NCMP_PLUGIN_TIMEOUT=8s")
	events := s.Kafka.Follow(t, s.Topics.ConfigEvents)
	fleet := func(t *testing.T, prefix string, count int) []string {
		ids := stack.IDs(prefix, count)
		createAtSite(t, s, prefix, ids...)
		return ids
	}

	t.Run("a plan covers every device, and holds back one that has changed since", func(t *testing.T) {
		ids := fleet(t, "plan", 150)
		setPower(t, s, ids[0], 7)
		s.Do(t, del, stack.DataPath(ids[1], firstCell), nil).Expect(204)
		s.Stub.Behave(t, ids[2], object{"unreachable": true})
		plan := s.AwaitRollout(t, s.Do(t, post, stack.Rollouts+"/plan", setPowerOn(7, append(ids, "nobody")...)).Rollout())
		assert.Equal(t, "planned: 3 failed, 1 unchanged, 147 wouldChange", plan.String())
		assert.Equal(t, []string{
			"plan-2 /radio:node/cell=1: does not exist", "plan-3 it cannot be read: the device is set to be unreachable", "nobody no handle has this id",
		}, s.Reasons(t, plan, "failed"))
		var report struct{ Groups []object }
		s.Do(t, get, plan.Path("groups"), nil).Expect(200).Into(&report)
		assert.Len(t, report.Groups, 5)

		setPowerBehindNCMP(t, s, ids[3], 8)
		assert.Equal(t, "completed: 146 changed, 3 failed, 1 held, 1 unchanged", s.Command(t, plan, "start").String())
		assert.Equal(t, []string{"8", "7"}, []string{powerOf(t, s, ids[3]), powerOf(t, s, ids[149])})
	})

	t.Run("an undo restores exactly, and leaves what somebody has changed since", func(t *testing.T) {
		ids := append(fleet(t, "undo", 3), "device-2") // the last is behind REST
		first := wholeDevices(t, s, ids...)
		r := rollOut(t, s, object{"targetIds": ids, "comment": "CHG-7", "operations": []object{
			{"operation": "create", "resourceIdentifier": "radio:node", "data": object{"cell": []object{{"id": 3, "band": "n1"}}}},
			{"operation": "delete", "resourceIdentifier": firstCell + "/band"},
			{"operation": "patch", "resourceIdentifier": "stores:bookstore", "data": object{"bookstore": object{"categories": []object{{"code": "03"}}}}},
		}})
		assert.Equal(t, "completed: 4 changed", r.String())
		assert.Contains(t, s.Do(t, get, "/ncmp/v1/requests?cmHandle=device-2", nil).Body, `"comment":"rollout `+r.RolloutID+`: CHG-7"`)
		s.Do(t, patch, stack.DataPath(ids[0], "radio:node/cell=3"), `{"cell":[{"id":3,"band":"n2"}]}`).Expect(200)

		assert.Equal(t, "undone: 1 conflict, 3 restored", s.Command(t, r, "undo").String())
		assert.Equal(t, []string{"undo-1 /radio:node/cell=3/band has been changed since"}, s.Reasons(t, r, "conflict"))
		assert.Equal(t, first[1:], wholeDevices(t, s, ids[1:]...))
		assert.Equal(t, "undone: 4 restored", s.Command(t, r, "undo?force=true").String())
		assert.Equal(t, first, wholeDevices(t, s, ids...))
		s.Do(t, del, r.Path(), nil).Expect(204)
		assertRefused(t, s.Do(t, post, r.Path("undo"), nil), 404, "No such roll-out")
	})

	t.Run("a failed check rolls back, with an event for each stage", func(t *testing.T) {
		ids := fleet(t, "check", 20)
		first := wholeDevices(t, s, ids...)
		r := rollOut(t, s, withMembers(setPowerOn(70, ids...), object{"onFailure": "rollback", "checks": []object{{"mustNotMatch": "//cell[@power-dbm>60]"}}}))
		assert.Equal(t, "undone: 19 pending, 1 restored", r.String())
		assert.Equal(t, []string{"check-1 a check failed: /node/cell[@id='1'] matches //cell[@power-dbm>60]"}, s.Reasons(t, r, "restored"))
		assert.Equal(t, first, wholeDevices(t, s, ids...))

		events.Await(t, func(e kafka.Record) bool {
			return string(e.Key) == r.RolloutID && bytes.Contains(e.Value, []byte(`"state":"undone"`))
		})
		var stages []string
		for _, e := range events.Records() {
			var status stack.Rollout
			if require.NoError(t, json.Unmarshal(e.Value, &status)); status.RolloutID == r.RolloutID {
				stages = append(stages, status.State+" "+status.Phase)
			}
		}
		assert.Equal(t, []string{"running waiting", "running writing", "running checking", "undoing undoing", "undone "}, stages)
	})

	t.Run("a dead device pauses it, and a silent one delays no other for long", func(t *testing.T) {
		ids := fleet(t, "dead", 12)
		s.Stub.Behave(t, ids[1], object{"unreachable": true})
		s.Stub.Behave(t, ids[5], object{"silent": true})
		s.Stub.Behave(t, ids[6], object{"delay": "300ms"})
		r := rollOut(t, s, withMembers(setPowerOn(5, ids...), object{"waves": []int{1, 2}}))
		assert.Equal(t, "paused: 1 changed, 1 failed, 10 pending", r.String())
		assertRefused(t, s.Do(t, post, stack.Rollouts, object{"targetIds": ids[11:], "operations": []object{{"operation": "delete", "resourceIdentifier": firstCell + "/band"}}}),
			409, "Roll-out "+r.RolloutID+" has radio:node/cell=1 of dead-12")
		assert.Equal(t, "completed: 1 changed", rollOut(t, s, object{"targetIds": ids[11:], "operations": []object{{"operation": "delete", "resourceIdentifier": "radio:node/cell=2"}}}).String())

		assert.Equal(t, "paused: 2 changed, 2 failed, 8 pending", s.Command(t, r, "resume").String())
		assert.Equal(t, "completed: 10 changed, 2 failed", s.Command(t, r, "resume").String())
		s.Stub.Behave(t, ids[1], object{})
		s.Stub.Behave(t, ids[5], object{})
		stack.Await(t, "trust", func() bool { return strings.Contains(s.Do(t, get, "/ncmp/v1/ch/"+ids[1], nil).Body, "COMPLETE") })
		assert.Equal(t, "completed: 12 changed", s.Command(t, r, "retry").String())
	})

	t.Run("waves by a property wait for approval, and a gate sees lost trust", func(t *testing.T) {
		ids := append(fleet(t, "Cork", 2), fleet(t, "Lund", 3)...)
		r := rollOut(t, s, withMembers(setPowerOn(5, ids...), object{"wavesBy": "site", "waves": []string{"Lund"}, "approval": "each"}))
		assert.Equal(t, "awaitingApproval running: 3 changed, 2 pending", r.Phase+" "+r.String())
		s.Kafka.Publish(t, heartbeatOf(s, "Cork-2", "NONE"))
		awaitAnswer(t, s, "/ncmp/v1/ch/Cork-2", `"trustLevel":"NONE"`)
		require.Equal(t, "paused: 4 changed, 1 failed", s.Command(t, r, "approve").String())
		assert.Equal(t, []string{"Cork-2 its trust level is NONE"}, s.Reasons(t, r, "failed"))
		assert.Equal(t, "aborted: 4 changed, 1 failed", s.Command(t, r, "abort").String())
	})

	t.Run("nothing is written outside the window, or faster than the rate", func(t *testing.T) {
		ids := fleet(t, "time", 3)
		later := time.Now().UTC().Add(2 * time.Hour)
		waiting := s.Do(t, post, stack.Rollouts, withMembers(setPowerOn(5, ids...), object{"window": later.Format("15:04-") + later.Add(time.Hour).Format("15:04 UTC")})).Rollout()
		awaitAnswer(t, s, waiting.Path(), `"phase":"waiting","until":"`+later.Format("2006-01-02T15:04"))
		assert.Equal(t, "aborted: 3 pending", s.Command(t, waiting, "abort").String())

		slow := s.Do(t, post, stack.Rollouts, withMembers(setPowerOn(5, ids...), object{"devicesPerMinute": 1, "waves": []string{"100%"}})).Rollout()
		awaitAnswer(t, s, slow.Path(), `"changed":1`)
		assert.Equal(t, "paused: 1 changed, 2 pending", s.Command(t, slow, "pause").String())
	})

	t.Run("answers too large for a result are changed and undone", func(t *testing.T) {
		ids := fleet(t, "large", 3)
		for _, id := range ids[1:] {
			s.Do(t, put, stack.DataPath(id, firstCell+"/band"), object{"band": strings.Repeat("n", 2<<20)}).Expect(200)
		}
		first := wholeDevices(t, s, ids...)
		r := rollOut(t, s, object{"targetIds": ids, "waves": []int{3}, "operations": []object{{"operation": "update", "resourceIdentifier": firstCell, "data": powerBody(1)}}})
		assert.Equal(t, "completed: 3 changed", r.String())
		assert.Equal(t, "undone: 3 restored", s.Command(t, r, "undo").String())
		assert.True(t, reflect.DeepEqual(first, wholeDevices(t, s, ids...)))
	})

	t.Run("what is wrong from the start is refused, and a key runs once", func(t *testing.T) {
		ids := fleet(t, "wrong", 1)
		refused := func(more object, want string) {
			assertRefused(t, s.Do(t, post, stack.Rollouts, withMembers(setPowerOn(5, ids...), more)), 400, want)
		}
		refused(object{"checks": []object{{"mustNotMatch": "//cell[@power>1]"}}}, `its modules have no \"power\"`)
		refused(object{"wavesBy": "region"}, "wrong-1 lacks the public property")
		refused(object{"targetIds": nil, "targetQuery": object{"cmHandleQueryParameters": nil}}, "null")
		refused(object{"placeholders": true, "operations": []object{{"operation": "delete", "resourceIdentifier": "radio:node/cell={{cell}}"}}}, "wrong-1 was given none")

		once := s.Do(t, post, stack.Rollouts, setPowerOn(5, ids...), "Idempotency-Key", "k").Rollout()
		assert.Equal(t, once.RolloutID, s.Do(t, post, stack.Rollouts, setPowerOn(5, ids...), "Idempotency-Key", "k").Rollout().RolloutID)
		s.Do(t, post, stack.Rollouts, setPowerOn(6, ids...), "Idempotency-Key", "k").Expect(422)
		listed := stack.Pages[stack.Rollout](t, s, stack.Rollouts+"?limit=2", "rollouts")
		assert.Equal(t, once.RolloutID, listed[0].RolloutID)
		assert.Len(t, listed, 9)
	})
}

func TestRolloutCommands(t *testing.T) {
	s := startWithCopies(t)
	env := []string{"NCMP_GATEWAY_URL=" + s.Gateways[0].URL()}
	run := func(t *testing.T, code int, line string) string {
		t.Helper()
		stdout, stderr := ncmpctl(t, env, code, "", strings.Fields(line)...)
		return stdout + stderr
	}
	idIn := func(output string) string { return regexp.MustCompile(`roll-out (\S+)`).FindStringSubmatch(output)[1] }
	cell := saved(t, "cell:\n  - id: 1\n    power-dbm: 7\n")

	t.Run("a dry run plans, fails as the write would, and leaves nothing", func(t *testing.T) {
		assert.Regexp(t, `wouldChange +device-1 +/radio:node/cell=1/power-dbm: \d+ -> 7`, run(t, 0, "write patch "+firstCell+" --dry-run device-1 -f "+cell))
		assert.Regexp(t, `2 +wouldFail +device-1 device-2 +/radio:node/cell=9: does not exist`, run(t, 3, "write delete radio:node/cell=9 --dry-run device-1 device-2"))
		assert.Contains(t, run(t, 3, "write patch "+firstCell+" --dry-run -o json device-1 -f "+saved(t, "cell:\n  - powr: 7\n")), `unknown node \"powr\"`)
		batch := saved(t, `{"operations":[{"operation":"read","operationId":"r","datastore":"`+stack.Running+`","targetIds":["device-3"]},
			{"operation":"delete","operationId":"d","datastore":"`+stack.Running+`","resourceIdentifier":"radio:node/cell=2","targetIds":["device-1"]},
			{"operation":"delete","operationId":"d","datastore":"`+stack.Running+`","resourceIdentifier":"radio:node/cell=9","targetIds":["device-2"]}]}`)
		assert.Contains(t, run(t, 3, "batch --dry-run "+batch), "of 2 devices, 1 would change, 0 have it already, and 1 would fail")
		assert.Equal(t, "[]\n", run(t, 0, "rollout list -o json"))
	})

	t.Run("the README's first change", func(t *testing.T) {
		output := stack.Shell(t, t.TempDir(), env, strings.ReplaceAll(stack.Snippet(t, "README.md", "devices.csv"), "127.0.0.1:9192", s.Stub.GRPC))
		assert.Regexp(t, `(?s)and 0 would fail.*completed: 9\d\d changed.*"power-dbm": 33.*\n9\d\d +restored[^\n]*power-dbm: 33 -> `, output)
	})

	t.Run("values come from a spreadsheet and from properties", func(t *testing.T) {
		createAtSite(t, s, `Cork "north"`, "n1", "n2")
		data := saved(t, "cell:\n  - power-dbm: \"{{power}}\"\n    enabled: \"{{on}}\"\n    band: \"{{site}}\"\n")
		line := "rollout start patch radio:node/cell={{cell}} --placeholders -f " + data + " --targets "
		assert.Contains(t, run(t, 2, line+saved(t, "device,cell,power,on\nn1,1,11,false\nn2,2,,true\n")), "line 3: n2 has no value for {{power}}")
		assert.Contains(t, run(t, 2, line+saved(t, "device,cell,on\nn1,1,false\n")), `lacks the public property "power"`)
		assert.Contains(t, run(t, 2, "rollout plan patch "+firstCell+" n1 --placeholders -f "+saved(t, "cell:\n  - power-dbm: {{power}}\n")), "put quotes around a placeholder")
		run(t, 0, line+saved(t, "\uFEFFDevice;Cell;Power;On\r\nn1;1;11;false\r\nn2;2;12;true\r\n"))
		assert.JSONEq(t, `{"radio:cell":[{"id":2,"band":"Cork \"north\"","power-dbm":12,"enabled":true}]}`, s.Do(t, get, stack.DataPath("n2", "radio:node/cell=2"), nil).Body)
	})

	t.Run("a version is restored, and deviations are mended", func(t *testing.T) {
		first := wholeDevices(t, s, "device-5")
		s.Sync(t, "device-5")
		run(t, 0, "rollout start patch "+firstCell+" device-5 -f "+cell)
		s.Do(t, post, stack.DataPath("device-5", "radio:node"), `{"cell":[{"id":4}]}`).Expect(201)
		assert.Contains(t, run(t, 3, "rollout restore device-5 --version 9"), "its history has no such version")
		plan := run(t, 0, "rollout restore device-5 --version 1 --plan")
		assert.Contains(t, plan, "/radio:node/cell=4/id: 4 -> (absent)")
		run(t, 0, "rollout apply "+idIn(plan))
		assert.Equal(t, first, wholeDevices(t, s, "device-5"))

		rules := saved(t, "rules:\n  - resource: radio:node/cell\n    mustHave: {enabled: true}\n  - resource: radio:node/name\n    mustHave: \"{{host}}-radio\"\n")
		run(t, 0, "config baselines set radio "+rules+" --property host=n1")
		run(t, 3, "config baselines check --sync "+rules+" n1")
		assert.Contains(t, run(t, 0, "rollout mend --baseline radio"), `/radio:node/name: "n1" -> "n1-radio"`)
		run(t, 0, "config baselines check --sync "+rules+" n1")
	})

	t.Run("it is followed through restarts, and exits with 3 when it is rolled back", func(t *testing.T) {
		ids := []string{"device-7", "device-8", "device-9"}
		first := wholeDevices(t, s, ids...)
		var output bytes.Buffer
		command := stack.Command("ncmpctl", env, "rollout", "start", "patch", firstCell, "-f", cell, "--waves", "1,100%", "--approval", "first", "--soak", "10ms",
			"--on-failure", "rollback", "--comment", "restarts", ids[0], ids[1], ids[2])
		command.Stdout, command.Stderr = &output, &output
		require.NoError(t, command.Start())
		awaitAnswer(t, s, stack.Rollouts+"?limit=1", "awaitingApproval")
		r := stack.Pages[stack.Rollout](t, s, stack.Rollouts+"?state=running", "rollouts")[0]
		services := slices.Concat(s.Gateways, s.ConfigManagers)
		services.Stop()
		services.Start()
		s.AwaitConfigManagers()
		s.Stub.Behave(t, ids[2], object{"failStatus": 500})
		run(t, 0, "rollout approve --detach "+r.RolloutID)
		_ = command.Wait()
		assert.Equal(t, 3, command.ProcessState.ExitCode())
		assert.Contains(t, output.String(), "it was rolled back: 1 failed by wave 2")
		s.Stub.Behave(t, ids[2], object{})
		assert.Equal(t, first, wholeDevices(t, s, ids...))
		assert.Contains(t, run(t, 0, "rollout show --devices failed -o csv "+r.RolloutID), "device-9,2,failed,it cannot be read")
	})
}

func (l *locked) testRollouts(t *testing.T) {
	as := func(name string) []string { return []string{"Authorization", basic(name, clientPassword)} }
	plan := l.AwaitRollout(t, l.as(t, "read", post, stack.Rollouts+"/plan", setPowerOn(2, "device-5")).Rollout(), as("read")...)
	assert.Equal(t, "planned: 1 wouldChange", plan.String())
	l.as(t, "read", post, plan.Path("start"), nil).Expect(403)
	l.as(t, "write", post, plan.Path("start"), nil).Expect(404)
	assert.JSONEq(t, `{"rollouts":[]}`, l.as(t, "write", get, stack.Rollouts, nil).Body)

	r := l.as(t, "other", post, stack.Rollouts, withMembers(setPowerOn(2, "device-5", "device-6"), object{"approval": "first"})).Rollout()
	l.AwaitRollout(t, r, as("other")...)
	assert.Contains(t, l.as(t, "other", get, "/ncmp/v1/requests?cmHandle=device-5", nil).Body, `"client":"other","comment":"rollout `+r.RolloutID)
	l.Command(t, r, "abort", as("other")...)

	// The right to write is lost while a roll-out waits for its rate.
	r = l.as(t, "other", post, stack.Rollouts, withMembers(setPowerOn(3, stack.IDs("device", 10)...), object{"devicesPerMinute": 20})).Rollout()
	require.NoError(t, os.WriteFile(l.clientsFile, []byte(regexp.MustCompile(`(name: other.*)write`).ReplaceAllString(l.clients, "${1}read")), 0o600))
	stopped := l.AwaitRollout(t, r, as("other")...)
	assert.Equal(t, "paused The client lacks a role: other needs the role write for this.", stopped.State+" "+stopped.Reason)
	assert.Equal(t, "undone", l.Command(t, r, "undo", as("admin")...).State)
	require.NoError(t, os.WriteFile(l.clientsFile, []byte(l.clients), 0o600))
	for _, gateway := range l.Gateways {
		stack.Await(t, "the role", func() bool { return gateway.Do(t, post, plan.Path("start"), nil, as("other")...).Status == 404 })
	}
}
