package driver

import (
	"context"
	"crypto/rand"
	"net/http"
	"time"

	"example.com/ncmp/pkg/backoff"
	"example.com/ncmp/pkg/plugin"
	"example.com/ncmp/pkg/plugin/sessions"
	"example.com/ncmp/services/dmi-plugin-netconf/internal/netconf"
)

// commitConfirmed keeps a change only if a new session can be opened after it. The old one proves nothing,
// since a new filter or password usually spares the sessions that are open.
func (t *transaction) commitConfirmed(ctx context.Context) error {
	old, timeout := t.session, t.options.confirmed
	var token string
	if old.Can(netconf.ConfirmedCommit11) && old.Can(netconf.Base11) {
		token = rand.Text()
	}
	// Without a token, a commit that came after the device's own undo would succeed, and confirm nothing.
	inTime, cancel := context.WithTimeout(ctx, timeout*3/4)
	defer cancel()
	err := old.CommitConfirmed(inTime, timeout, token)
	if refusal := old.refusalOf(err, true); refusal != nil {
		return refusal
	}
	t.uncommitted = false
	if err != nil && token == "" {
		return t.unconfirmed(describe(ctx, err))
	}

	fresh, err := t.reconnect(inTime)
	if err != nil {
		return t.undo(ctx, token, "no new session could be opened after the commit: "+notOpened(err).Error())
	}
	defer fresh.Release()
	confirming := old // as NETCONF 1.0 demands
	if token != "" {
		confirming = fresh.Session
		if !t.release(ctx) {
			_ = confirming.Kill(inTime, old.ID) // it may be gone already, and its lock with it
		}
	}
	if err := confirming.Commit(inTime, token); err != nil {
		_ = old.Close()
		return t.unconfirmed(describe(ctx, err))
	}
	return saveToStartup(ctx, confirming)
}

// reconnect gives the change time to take effect, and then tries for as long as two attempts can take.
func (t *transaction) reconnect(ctx context.Context) (*sessions.Lease[*session], error) {
	settings := t.driver.settings
	backoff.Sleep(ctx, min(settings.ConfirmDelay, t.options.confirmed/4))
	ctx, cancel := context.WithTimeout(ctx, 2*settings.ConnectTimeout)
	defer cancel()
	var cause error
	for failures := 1; ; failures++ {
		lease, err := t.driver.pool.GetNew(ctx, t.device)
		if err == nil {
			return lease, nil
		}
		if cause == nil || ctx.Err() == nil {
			cause = err
		}
		if !(backoff.Policy{Min: 500 * time.Millisecond, Max: 4 * time.Second}).Wait(ctx, failures) {
			return nil, cause
		}
	}
}

// undo spares the device the wait for its timeout, if the old session still works.
func (t *transaction) undo(ctx context.Context, token, reason string) error {
	ctx, cancel := context.WithTimeout(context.WithoutCancel(ctx), t.driver.settings.ConnectTimeout)
	defer cancel()
	if token != "" && t.session.CancelCommit(ctx, token) == nil {
		return refuse("operation-failed", "the change was undone, since %s", reason)
	}
	_ = t.session.Close()
	return t.unconfirmed(reason)
}

// unconfirmed is no 4xx, since nobody has seen the device undo the change.
func (t *transaction) unconfirmed(reason string) error {
	return &plugin.Error{Status: http.StatusInternalServerError, Tag: "operation-failed", AppTag: "not-confirmed",
		Message: reason + "; the device undoes a commit that is not confirmed within " + t.options.confirmed.String()}
}
