package driver

import (
	"context"
	"errors"
	"fmt"
	"net/http"
	"time"

	"example.com/ncmp/pkg/backoff"
	"example.com/ncmp/pkg/plugin"
	"example.com/ncmp/pkg/yang"
	"example.com/ncmp/services/dmi-plugin-netconf/internal/netconf"
)

// cleanupTimeout is for the calls that must follow a write, even if its caller has gone.
const cleanupTimeout = 10 * time.Second

// transaction is the edits of one write, under the device's lock.
// Its steps return a *plugin.Error, or any other error only while the running configuration is untouched.
type transaction struct {
	driver    *Driver
	device    plugin.Device
	session   *session
	options   writeOptions
	edits     []yang.Edit
	mustExist yang.Path

	target netconf.Datastore
	// uncommitted is set while the candidate may hold our edits.
	locked, uncommitted bool
}

func (t *transaction) run(ctx context.Context) error {
	if err := t.chooseTarget(); err != nil {
		return err
	}
	if err := t.lock(ctx); err != nil {
		return err
	}
	defer t.release(ctx)
	if err := t.checkExistence(ctx); err != nil {
		return err
	}
	if t.target == netconf.RunningDatastore {
		return t.editRunning(ctx)
	}
	return t.editCandidate(ctx)
}

// chooseTarget refuses what the device cannot do.
func (t *transaction) chooseTarget() error {
	s := t.session
	switch {
	case s.Can(netconf.Candidate):
		t.target = netconf.CandidateDatastore
	case !s.Can(netconf.WritableRunning):
		return refuse("operation-not-supported", "the device has neither a candidate nor a writable running datastore")
	case t.options.validateOnly && !s.Can(netconf.Validate11):
		return refuse("operation-not-supported", "the device cannot check an edit without applying it")
	default:
		t.target = netconf.RunningDatastore
	}
	switch {
	case t.options.confirmed == 0:
	case t.target != netconf.CandidateDatastore || !s.Can(netconf.ConfirmedCommit10) && !s.Can(netconf.ConfirmedCommit11):
		return refuse("operation-not-supported", "the device has no confirmed commit")
	case t.driver.settings.SessionsPerDevice < 2:
		return refuse("operation-not-supported", "a confirmed commit needs two sessions, and NCMP_NETCONF_MAX_SESSIONS_PER_DEVICE allows one")
	}
	return nil
}

// lock waits for other sessions. A candidate with somebody's uncommitted edits cannot be locked either, and those are never discarded.
func (t *transaction) lock(ctx context.Context) error {
	giveUp := time.Now().Add(t.driver.settings.LockTimeout)
	for failures := 1; ; failures++ {
		err := t.session.beforeChange(t.session.Lock(ctx, t.target))
		t.locked = err == nil
		refusal, refused := errors.AsType[*plugin.Error](err)
		if !refused || refusal.Status != http.StatusConflict || !time.Now().Before(giveUp) ||
			!(backoff.Policy{Min: 50 * time.Millisecond, Max: time.Second}).Wait(ctx, failures) {
			return err
		}
	}
}

// release closes a session that it cannot clean up, which makes the device do so.
func (t *transaction) release(ctx context.Context) (clean bool) {
	if !t.locked {
		return true
	}
	t.locked = false
	ctx, cancel := context.WithTimeout(context.WithoutCancel(ctx), cleanupTimeout)
	defer cancel()
	if t.uncommitted && t.session.DiscardChanges(ctx) != nil || t.session.Unlock(ctx, t.target) != nil {
		_ = t.session.Close()
		return false
	}
	return true
}

func (t *transaction) checkExistence(ctx context.Context) error {
	probe, matters := t.mustExist.Existence()
	if !matters {
		return nil
	}
	buffer := t.driver.newBuffer(t.device)
	defer buffer.Release()
	tree, err := t.driver.fetch(ctx, t.session, netconf.GetConfig(string(probe.Filter())), buffer)
	if err != nil {
		return t.session.beforeChange(err)
	}
	if _, found := tree.JSON(probe); !found {
		return notFound(t.mustExist)
	}
	return nil
}

func (t *transaction) editCandidate(ctx context.Context) error {
	s := t.session
	t.uncommitted = true
	for _, edit := range t.edits {
		err := s.Edit(ctx, netconf.EditConfig{Target: t.target, DefaultOperation: edit.DefaultOperation(), Config: string(edit.XML())})
		refusal := s.refusalOf(err, true)
		switch {
		case refusal == nil && err != nil:
			return err
		case refusal == nil, edit.Operation == yang.Remove && refusal.Tag == "data-missing": // its parent is gone too
		case edit.ID != "":
			refusal.Message = fmt.Sprintf("edit %q: %s", edit.ID, refusal.Message)
			fallthrough
		default:
			return refusal
		}
	}
	// No validate comes before a commit, which checks as much. netconfd would lose the edits.
	switch {
	case t.options.validateOnly && (s.Can(netconf.Validate10) || s.Can(netconf.Validate11)):
		return s.beforeChange(s.ValidateCandidate(ctx))
	case t.options.validateOnly:
		return nil
	case t.options.confirmed > 0:
		return t.commitConfirmed(ctx)
	}
	if err := s.ofChange(ctx, s.Commit(ctx, ""), true); err != nil {
		return err
	}
	t.uncommitted = false
	return saveToStartup(ctx, s)
}

// editRunning sends all edits as one, since nothing could take an earlier one back.
func (t *transaction) editRunning(ctx context.Context) error {
	s := t.session
	config, defaultOperation, err := yang.EncodeEdits(t.edits...)
	if err != nil {
		return refuse("operation-not-supported", "the device has no candidate, so it takes a YANG Patch as one edit: %v", err)
	}
	err = s.Edit(ctx, netconf.EditConfig{Target: t.target, DefaultOperation: defaultOperation, TestOnly: t.options.validateOnly, Config: string(config)})
	if t.options.validateOnly {
		return s.beforeChange(err)
	}
	if refusal := s.refusalOf(err, false); refusal != nil && !s.Can(netconf.RollbackOnError) {
		refusal.Status = http.StatusInternalServerError
		refusal.Message += "; the device cannot roll back, so a part of the write may have been applied"
		return refusal
	}
	if err != nil {
		return s.ofChange(ctx, err, true)
	}
	return saveToStartup(ctx, s)
}

func saveToStartup(ctx context.Context, s *session) error {
	if !s.Can(netconf.Startup) {
		return nil
	}
	// A router can take long over it, and a change that is applied should be saved even if its caller has gone.
	ctx, cancel := context.WithTimeout(context.WithoutCancel(ctx), time.Minute)
	defer cancel()
	if err := s.SaveToStartup(ctx); err != nil {
		return plugin.Errorf(http.StatusInternalServerError, "the change is running, but may not be saved to startup: %s", describe(ctx, err))
	}
	return nil
}
