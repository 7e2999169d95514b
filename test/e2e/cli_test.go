package e2e

import (
	"bytes"
	"encoding/json"
	"errors"
	"io"
	"net/http"
	"net/http/httptest"
	"os"
	"os/exec"
	"path/filepath"
	"strings"
	"sync/atomic"
	"testing"

	"github.com/creack/pty"
	"github.com/stretchr/testify/assert"
	"github.com/stretchr/testify/require"

	"example.com/ncmp/pkg/kafka"
	"example.com/ncmp/test/stack"
)

// ncmpctl runs the command line with some standard input, and expects an exit code.
func ncmpctl(t *testing.T, env []string, code int, stdin string, args ...string) (stdout, stderr string) {
	t.Helper()
	var out, notes bytes.Buffer
	command := stack.Command("ncmpctl", env, args...)
	command.Stdin, command.Stdout, command.Stderr = strings.NewReader(stdin), &out, &notes
	_ = command.Run()
	require.Equal(t, code, command.ProcessState.ExitCode(), "%v\n%s%s", args, &out, &notes)
	return out.String(), notes.String()
}

func TestADayOnTheCommandLine(t *testing.T) {
	t.Parallel()
	s := stack.Start(t, stack.Options{Coordinators: true})
	env := []string{"NCMP_GATEWAY_URL=http://" + s.Gateways[0].HTTP}
	run := func(t *testing.T, code int, stdin, line string) string {
		t.Helper()
		stdout, stderr := ncmpctl(t, env, code, stdin, strings.Fields(line)...)
		return stdout + stderr
	}
	file := func(name, text string) string {
		path := filepath.Join(t.TempDir(), name)
		require.NoError(t, os.WriteFile(path, []byte(text), 0o600))
		return path
	}
	devices := file("devices.csv", "\uFEFFCM Handle;Module Set Tag;alternateId;public.site\r\nn1;stub;=cmd|' /C calc'!A0;Cork\r\nn2;\x1b[2J\u009b;;Cork\r\nn3;stub;;Lund\r\n;;;\r\n")
	cell := file("cell.yaml", "cell:\n  - id: 1\n    power-dbm: 18446744073709551615\n")
	const power = "radio:node/cell=1/power-dbm"

	t.Run("devices are registered from a spreadsheet", func(t *testing.T) {
		assert.Contains(t, run(t, 2, "", "handles register "+devices), "line 2: n1 has no plugin")
		assert.Equal(t, "3 of 3 registered\n", run(t, 0, "", "handles register "+devices+" --plugin grpc://"+s.Stub.GRPC))
		assert.Regexp(t, `n1 +109 +cm-handle already exists`, run(t, 3, "id\nn1\nn4\n", "handles register - --plugin grpc://"+s.Stub.GRPC))
		assert.Equal(t, "1 of 1 removed\n", run(t, 0, "", "handles remove n4"))
		assert.Contains(t, run(t, 2, "", "handles show n4"), "Cm handle not found (404)")
	})

	t.Run("they are updated, read together, and removed by alternate id", func(t *testing.T) {
		run(t, 0, "id,alternateId,moduleSetTag,public.rack\nu1,/Net=1/ME=u1,stub,4\nu2,,stub,5\n", "handles register - --plugin grpc://"+s.Stub.GRPC)
		assert.Regexp(t, `(?s)ghost +100.*2 of 3 updated`, run(t, 3, "id;public.rack;public.row\nu1;;A\nu2;6;A\nghost;1;\n", "handles update -"))
		assert.Regexp(t, `\{"rack":"4","row":"A"\}\ndataPlugin +grpc://`+s.Stub.GRPC, strings.NewReplacer(": ", ":", ",\n", ",").Replace(run(t, 0, "", "handles show u1")))
		s.AwaitState(t, "READY", "u1", "u2")
		assert.Regexp(t, `^device,name,id,problem\nu1,u1,1,\nu1,u1,2,\n(u1.*\n)*u2,u2,1,\n`, run(t, 0, "", "read --property row=A radio:node --leaf name --leaf id -o csv"))
		assert.Contains(t, run(t, 3, "", "read u2 ghost radio:node/name -o csv"), "device,path,value,problem\nghost,,,100 cm handle reference(s) not found\nu2,/radio:name,u2,\n")
		assert.Contains(t, run(t, 0, "", "read u1 radio:node --leaf absent -o json"), `"problem": "it has no such leaf"`)
		assert.Contains(t, run(t, 2, "", "read"), "name the devices")
		assert.Contains(t, run(t, 0, `{"radio:name":"{{site}}"}`, "write update radio:node/name -f - u2"), "{{site}} is written as it stands")
		run(t, 3, "", "handles remove /Net=1/ME=u1/Cell=1")
		assert.Equal(t, "2 of 2 removed\n", run(t, 0, "", "handles remove /Net=1/ME=u1 u2"))
		run(t, 2, "", "handles show u1")
	})

	t.Run("their text stays text", func(t *testing.T) {
		const search = "handles search --property site=Cork --state ready"
		s.AwaitState(t, "READY", "n2")
		assert.Equal(t, "cmHandle,state,trustLevel,moduleSetTag,alternateId\nn1,READY,COMPLETE,stub,'=cmd|' /C calc'!A0\n"+`n2,READY,COMPLETE,\u001b[2J\u009b,`+"\n", run(t, 0, "", search+" -o csv"))
		for _, line := range []string{search, search + " -o json", "handles show n2"} {
			assert.Contains(t, run(t, 0, "", line), `\u001b[2J\u009b`)
		}
		run(t, 0, "id,moduleSetTag,alternateId\nn5,stub,a;=1+1", "handles register - --plugin grpc://"+s.Stub.GRPC)
		s.AwaitState(t, "READY", "n5")
		assert.Contains(t, run(t, 0, "", "handles list -o csv"), "a;'=1+1")
		run(t, 0, "alternateId,site\na;'=1+1,", "write create / --dry-run --targets - -f "+cell)
		var handles []struct{ ModuleSetTag string }
		require.NoError(t, json.Unmarshal([]byte(run(t, 0, "", search+" -o json")), &handles))
		assert.Equal(t, "\x1b[2J\u009b", handles[1].ModuleSetTag)
	})

	t.Run("a write is previewed, and then run with a progress bar", func(t *testing.T) {
		write := "write patch radio:node/cell=1 -f " + cell + " --targets " + devices
		before := run(t, 0, "", "read n3 "+power)
		assert.Regexp(t, `n3 +patch +\{"radio:cell".*"band":"n78".* +\{"cell":\[\{"id":1,"power-dbm":18446744073709551615\}\]\}`, run(t, 0, "", write+" --dry-run"))
		for _, format := range []string{"table", "json", "csv"} {
			assert.Contains(t, run(t, 3, "", write+" ghost --dry-run -o "+format), "ghost")
		}
		assert.Equal(t, before, run(t, 0, "", "read n3 "+power))
		assert.Contains(t, run(t, 0, "", "previews list"), "COMPLETED")

		command := stack.Command("ncmpctl", env, strings.Fields(write)...)
		terminal, device, err := pty.Open()
		require.NoError(t, err)
		defer terminal.Close()
		command.Stderr = device
		require.NoError(t, errors.Join(command.Start(), device.Close()))
		shown, _ := io.ReadAll(terminal) // it ends with an error once the command has
		require.NoError(t, command.Wait(), "%s", shown)
		assert.Contains(t, string(shown), "[##############################] 3 of 3, 0 failed")
		assert.Equal(t, "{\n  \"radio:power-dbm\": 18446744073709551615\n}\n", run(t, 0, "", "read n3 "+power))
	})

	t.Run("failures have an exit code, and can be tried again", func(t *testing.T) {
		id := strings.TrimSpace(run(t, 0, `{"port":1}`, "write create / n1 ghost -f - --detach"))
		watched := run(t, 3, "", "requests watch "+id)
		assert.Regexp(t, `ghost +create +100 +cm handle reference\(s\) not found`, watched)
		assert.NotContains(t, watched, "\r", "there is no bar without a terminal")
		failed := run(t, 0, "", "requests show "+id+" --targets failed -o csv")
		assert.Contains(t, run(t, 3, failed, "write delete port --targets -"), "0 of 1 succeeded")
		assert.Regexp(t, id+` +completed`, run(t, 0, "", "requests list --state completed"))
		assert.Regexp(t, `state +completed`, run(t, 0, "", "requests cancel "+id))
		assert.Contains(t, run(t, 3, "", "read n1 absent"), "the read failed with 103")
		assert.Contains(t, run(t, 2, "", "write delete port"), "name the devices")
		assert.Contains(t, run(t, 2, "", "write delete port --all --topic absent"), "not on the broker")
		assert.Contains(t, run(t, 2, "", "write erase port"), "--help")
		assert.Contains(t, run(t, 1, "", "handles list --gateway http://"+stack.FreeAddress()), "does not answer")
	})

	t.Run("data that is not JSON is sent as it is", func(t *testing.T) {
		plugin := stack.NewPlugin(t, stack.Replying(200, ""))
		s.CreateReady(t, plugin.URL, "xml")
		var accepted struct{ RequestID string }
		require.NoError(t, json.Unmarshal([]byte(run(t, 0, "<d>note: x</d>", "write update d xml -f - --data-type application/xml --detach -o json")), &accepted))
		run(t, 0, "", "requests watch "+accepted.RequestID)
		var sent struct{ Data, DataType string }
		require.NoError(t, json.Unmarshal([]byte(plugin.Calls()[0].Body), &sent))
		assert.Equal(t, []string{"<d>note: x</d>", "application/xml"}, []string{sent.Data, sent.DataType})
	})

	t.Run("a batch takes its devices from the command line", func(t *testing.T) {
		batch := "operations:\n- {operation: read, operationId: names, datastore: '" + stack.Running + "', resourceIdentifier: 'radio:node/name'}\n"
		assert.Regexp(t, `n3 +names +0 +\{"radio:name":"n3"\}`, run(t, 0, batch, "batch - --property site=Lund"))
		assert.Equal(t, run(t, 0, batch, "batch - n1 --key k --detach"), run(t, 0, batch, "batch - n1 --key k --detach"))
	})

	t.Run("subscriptions", func(t *testing.T) {
		const create = "subscriptions create cells n1 n3 --path /radio:node/cell"
		assert.Contains(t, run(t, 0, "", create+" --dry-run"), `"/radio:node/cell"`)
		assert.Equal(t, "[]\n", run(t, 0, "", "subscriptions list -o json"))
		assert.Regexp(t, `state +ACCEPTED`, run(t, 0, "", create+" --wait 90s"))
		rejected := run(t, 3, "", "subscriptions create other ghost")
		assert.Regexp(t, `ghost +REJECTED`, rejected)
		assert.NotContains(t, rejected, "keeps asking")
		s.Create(t, "grpc://"+s.Stub.GRPC, "", "ghost")
		assert.Regexp(t, `state +ACCEPTED`, run(t, 0, "", "subscriptions retry other --wait 90s"))
		assert.Contains(t, run(t, 0, "", "subscriptions create cork --property site=Cork --dry-run"), `"n2"`)
		assert.Regexp(t, `accepted +2\n`, run(t, 0, "", "subscriptions create cork --property site=Cork --two-step --wait 90s"))
		assert.Equal(t, "ack", s.NewSubscriber(t).Outcome(t, "cork", 1).Header("ce_step"))
		assert.Regexp(t, `state +DELET`, run(t, 0, "", "subscriptions delete cells"))
	})

	t.Run("dead letters", func(t *testing.T) {
		s.Kafka.Publish(t, kafka.Record{Topic: s.Topics.Requests, Value: []byte("rubbish\a")})
		s.Kafka.AwaitCommitted(t, "requests", s.Topics.Requests)
		id, _, _ := strings.Cut(strings.Split(run(t, 0, "", "dead-letters list -o csv"), "\n")[1], ",")
		assert.Regexp(t, `value +rubbish\\u0007`, run(t, 0, "", "dead-letters show "+id))
		assert.Contains(t, run(t, 3, "", "dead-letters replay "+id+" 9-9"), id+" is replayed to "+s.Topics.Requests)
	})
}

// A script may well repeat a command that ends with 2.
func TestAWriteThatMayBeRunningIsNeverReportedAsRefused(t *testing.T) {
	t.Parallel()
	for first, hint := range map[int]string{200: "requests watch r", 504: "add --key"} {
		var calls atomic.Int64
		gateway := httptest.NewServer(http.HandlerFunc(func(w http.ResponseWriter, _ *http.Request) {
			status := http.StatusUnauthorized // the token has expired
			if calls.Add(1) == 1 {
				status = first
			}
			w.WriteHeader(status)
			_, _ = io.WriteString(w, `{"requestId":"r"}`)
		}))
		t.Cleanup(gateway.Close)
		_, message := ncmpctl(t, nil, 1, "", "write", "delete", "port", "n1", "--gateway", gateway.URL)
		assert.Contains(t, message, hint)
		ncmpctl(t, nil, 2, "", "write", "delete", "port", "n1", "--gateway", gateway.URL)
	}
}

func TestEachCommandHasAnExampleAndCompletes(t *testing.T) {
	t.Parallel()
	complete := func(words ...string) []string {
		stdout, _ := ncmpctl(t, nil, 0, "", append([]string{"complete", "--"}, words...)...)
		return strings.Fields(stdout)
	}
	assert.Equal(t, []string{"list", "search", "show", "register", "update", "remove"}, complete("handles", ""))
	assert.Equal(t, []string{"patch"}, complete("write", "-o", "json", "p"))
	assert.Equal(t, []string{"table", "json", "csv"}, complete("requests", "list", "-o", ""))
	for _, name := range complete("") {
		help, _ := ncmpctl(t, nil, 0, "", name, "--help")
		assert.Contains(t, help, "For example:\n  ncmpctl "+name)
	}

	script, _ := ncmpctl(t, nil, 0, "", "completion", "bash")
	binary := stack.Command("ncmpctl", nil).Path
	offered, err := exec.Command("bash", "-c", script+`COMP_WORDS=("$0" write --dr); COMP_CWORD=2; _ncmpctl; echo "${COMPREPLY[@]}"`, binary).Output()
	require.NoError(t, err)
	assert.Equal(t, "--dry-run\n", string(offered))
}
