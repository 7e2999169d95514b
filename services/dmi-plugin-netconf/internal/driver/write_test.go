package driver

import (
	"context"
	"strings"
	"sync"
	"sync/atomic"
	"testing"
	"time"

	"github.com/stretchr/testify/assert"
	"github.com/stretchr/testify/require"

	"example.com/ncmp/pkg/plugin"
	"example.com/ncmp/services/dmi-plugin-netconf/internal/netconf"
	"example.com/ncmp/services/dmi-plugin-netconf/internal/netconf/netconftest"
)

func TestAWriteMakesTheCallsThatTheDeviceNeeds(t *testing.T) {
	refusal := netconftest.Refusal("operation-failed", "no")
	running := []string{netconf.Base10, netconf.WritableRunning}
	for name, c := range map[string]struct {
		capabilities []string
		answers      map[string]string
		options      string
		calls        string
		status       int
	}{
		"candidate":        {capabilities: candidate, calls: "lock edit-config commit unlock"},
		"startup":          {capabilities: append(running, netconf.Startup), calls: "lock edit-config copy-config unlock"},
		"refused edit":     {candidate, map[string]string{"edit-config": netconftest.Refusal("access-denied", "no")}, "", "lock edit-config discard-changes unlock", 403},
		"refused commit":   {candidate, map[string]string{"commit": refusal}, "", "lock edit-config commit discard-changes unlock", 412},
		"lost commit":      {candidate, map[string]string{"commit": netconftest.HangUp}, "", "lock edit-config commit", 502},
		"missing parent":   {candidate, map[string]string{"get-config": "<data/>"}, "", "lock unlock", 404},
		"not saved":        {append(running, netconf.Startup), map[string]string{"copy-config": refusal}, "", "lock edit-config copy-config unlock", 500},
		"no rollback":      {running, map[string]string{"edit-config": netconftest.Refusal("invalid-value", "no")}, "", "lock edit-config unlock", 500},
		"rollback":         {append(running, netconf.RollbackOnError), map[string]string{"edit-config": refusal}, "", "lock edit-config unlock", 412},
		"read-only":        {capabilities: []string{netconf.Base10}, status: 405},
		"validated":        {append(candidate, netconf.Validate11), nil, "(validate-only=true)", "lock edit-config validate discard-changes unlock", 0},
		"cannot validate":  {running, nil, "(validate-only=true)", "", 405},
		"cannot confirm":   {candidate, nil, "(confirmed=60)", "", 405},
		"confirmed at 1.0": {append(candidate, netconf.ConfirmedCommit10), nil, "(confirmed=60)", "lock edit-config commit commit unlock", 0},
		"confirmed at 1.1": {append(candidate, netconf.ConfirmedCommit11), nil, "(confirmed=60)", "lock edit-config commit unlock commit", 0},
		"bad timeout":      {candidate, nil, "(confirmed=1)", "", 400},
		"bad boolean":      {candidate, nil, "(validate-only=yes)", "", 400},
	} {
		t.Run(name, func(t *testing.T) {
			r := startRig(t, c.capabilities, answering(c.answers))
			if err := r.setSpeed(t.Context(), c.options); c.status == 0 {
				require.NoError(t, err)
			} else {
				assert.Equal(t, c.status, shown(t, err).Status, err)
			}
			assert.Equal(t, c.calls, strings.Join(r.calls(), " "))
		})
	}
}

func TestAConfirmationComesOverANewSessionOrNotAtAll(t *testing.T) {
	r := startRig(t, append(candidate, netconf.ConfirmedCommit11), answering(nil))
	require.NoError(t, r.setSpeed(t.Context(), "(confirmed=60)"))
	calls := r.server.TakeCalls()
	commit, confirmation := calls[len(calls)-3], calls[len(calls)-1]
	assert.Equal(t, "60", commit.Operation.Child("confirm-timeout").Text())
	assert.Equal(t, commit.Operation.Child("persist").Text(), confirmation.Operation.Child("persist-id").Text())
	assert.Greater(t, confirmation.Session, commit.Session)

	_, err := r.read(t.Context(), "/")
	require.NoError(t, err)
	r.server.RefuseLogins.Store(true)
	assert.Equal(t, 412, shown(t, r.setSpeed(t.Context(), "(confirmed=5)")).Status)
	assert.Equal(t, []string{"lock", "edit-config", "commit", "cancel-commit", "unlock"}, r.calls())
}

func TestALockThatIsDeniedIsTriedAgain(t *testing.T) {
	var denials atomic.Int64
	script := func(c netconftest.Call) string {
		if c.Name() == "lock" && denials.Add(-1) >= 0 {
			return netconftest.Refusal("lock-denied", "held by session 7")
		}
		return ""
	}
	denials.Store(2)
	r := startRig(t, candidate, script)
	require.NoError(t, r.setSpeed(t.Context(), ""))
	assert.Equal(t, []string{"lock", "lock", "lock", "edit-config", "commit", "unlock"}, r.calls())

	denials.Store(1 << 30)
	r = startRig(t, candidate, script, func(s *Settings) { s.LockTimeout = time.Millisecond })
	refusal := shown(t, r.setSpeed(t.Context(), ""))
	assert.Equal(t, []any{409, "lock-denied", "held by session 7"}, []any{refusal.Status, refusal.Tag, refusal.Message})
	assert.NotContains(t, r.calls(), "discard-changes", "the edits of others stay")
}

func TestOnlyWhatCannotHaveChangedTheDeviceIsRepeated(t *testing.T) {
	var breaking atomic.Value
	breaking.Store("")
	r := startRig(t, candidate, func(c netconftest.Call) string {
		if breaking.CompareAndSwap(c.Name(), "") {
			return netconftest.HangUp
		}
		return ""
	})
	require.NoError(t, r.setSpeed(t.Context(), ""))
	r.calls()

	breaking.Store("edit-config")
	require.NoError(t, r.setSpeed(t.Context(), ""))
	assert.Equal(t, []string{"lock", "edit-config", "lock", "edit-config", "commit", "unlock"}, r.calls())

	breaking.Store("commit")
	require.ErrorContains(t, r.setSpeed(t.Context(), ""), "the change was sent, and then the session to the device broke")
	assert.Equal(t, []string{"lock", "edit-config", "commit"}, r.calls())
}

func TestWritesToOneDeviceTakeTurns(t *testing.T) {
	r := startRig(t, candidate, answering(nil))
	var writers sync.WaitGroup
	for range 20 {
		writers.Go(func() { assert.NoError(t, r.setSpeed(t.Context(), "")) })
	}
	writers.Wait()
	assert.Equal(t, strings.Repeat("lockedit-configcommitunlock", 20), strings.Join(r.calls(), ""))
}

func TestAnAction(t *testing.T) {
	r := startRig(t, candidate, answering(map[string]string{"action": `<at xmlns="urn:example:switch">18446744073709551615</at>`}))
	ctx, cancel := context.WithCancel(t.Context())
	defer cancel()
	action := plugin.Write{Operation: plugin.Create, Resource: "ports/port=a/reset"}
	answer, err := r.Write(ctx, r.device, action)
	require.NoError(t, err)
	assert.JSONEq(t, `{"switch:output":{"at":"18446744073709551615"}}`, string(answer.Body))

	action.Options = "(validate-only=true)"
	_, err = r.Write(ctx, r.device, action)
	assert.Equal(t, 400, shown(t, err).Status)
	assert.Equal(t, []string{"action"}, r.calls())
}
