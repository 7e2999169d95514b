package driver

import (
	"cmp"
	"context"
	"errors"
	"slices"
	"time"

	"example.com/ncmp/pkg/plugin"
	"example.com/ncmp/pkg/yang"
	"example.com/ncmp/services/dmi-plugin-netconf/internal/netconf"
)

const (
	// maxSingleReads is the number of edits above which one read of everything is cheaper.
	maxSingleReads = 16
	// maxUndoable bounds the edits that are remembered for a rollback.
	maxUndoable  = 10_000
	valueTimeout = time.Minute
)

var errUnspecifiedChange = errors.New("the device's configuration has changed, and it did not say where")

// notifiedEdit is one of a netconf-config-change (RFC 6470), which has no values.
type notifiedEdit struct {
	target *netconf.Element
	// operation is empty where only the value can tell what has happened.
	operation plugin.Operation
}

// relay turns notifications into changes until the session ends.
func (w *watch) relay(ctx context.Context, s *session) error {
	var undoable undoableEdits
	for {
		notification, err := s.NextNotification(ctx)
		if err != nil {
			return err
		}
		at, _ := time.Parse(time.RFC3339, notification.Child("eventTime").Text()) // the kit then takes the present
		change, commit := notification.Child("netconf-config-change"), notification.Child("netconf-confirmed-commit")
		switch {
		case change != nil && cmp.Or(change.Child("datastore").Text(), "running") == "running":
			edits := notifiedEdits(change)
			undoable.changed(edits)
			w.report(ctx, edits, plugin.Change{Time: at, User: change.Child("changed-by").Child("username").Text()})
		case commit != nil:
			if edits, undone := undoable.confirmEvent(commit.Child("confirm-event").Text()); undone {
				w.report(ctx, edits, plugin.Change{Time: at, User: commit.Child("username").Text()})
			}
		case notification.Child("netconf-capability-change") != nil || notification.Child("yang-library-change") != nil || notification.Child("yang-library-update") != nil:
			w.driver.pool.Forget(w.device.ID) // their schema is outdated
		}
	}
}

func notifiedEdits(change *netconf.Element) (edits []notifiedEdit) {
	for edit := range change.All("edit") {
		operation := plugin.Update
		switch edit.Child("operation").Text() {
		case "create":
			operation = plugin.Create
		case "delete", "remove":
			operation = plugin.Delete
		}
		edits = append(edits, notifiedEdit{edit.Child("target"), operation})
	}
	return edits
}

// undoableEdits remembers what a confirmed commit has changed, since a device need not say what its rollback changes.
// The commit's own notification may come before or after that of its start.
type undoableEdits struct {
	edits               []notifiedEdit
	pending, collecting bool
}

func (u *undoableEdits) changed(edits []notifiedEdit) {
	if !u.collecting {
		u.edits = nil
	}
	for _, edit := range edits[:min(len(edits), maxUndoable+1-len(u.edits))] {
		u.edits = append(u.edits, notifiedEdit{target: edit.target})
	}
	u.collecting = u.pending
}

// confirmEvent gives no edits for a rollback whose extent is unknown.
func (u *undoableEdits) confirmEvent(event string) (edits []notifiedEdit, undone bool) {
	if event == "start" || event == "extend" {
		u.pending = true
		return nil, false
	}
	if len(u.edits) <= maxUndoable {
		edits = u.edits
	}
	*u = undoableEdits{}
	return edits, event != "complete"
}

// report tells subscribers of each edit, or else that changes may have been missed.
func (w *watch) report(ctx context.Context, edits []notifiedEdit, common plugin.Change) {
	err := errUnspecifiedChange
	if len(edits) > 0 {
		scope := w.scope.Load()
		err = w.readAndReport(ctx, slices.DeleteFunc(slices.Clone(edits), func(e notifiedEdit) bool { return !scope.covers(e.target.Text()) }), common)
	}
	if err != nil && ctx.Err() == nil {
		w.lost(ctx, describe(ctx, err))
		w.restored(ctx)
	}
}

func (w *watch) readAndReport(ctx context.Context, edits []notifiedEdit, common plugin.Change) error {
	if len(edits) == 0 {
		return nil
	}
	d := w.driver
	reading, cancel := context.WithTimeout(ctx, valueTimeout)
	defer cancel()
	buffer := d.newBuffer(w.device)
	defer buffer.Release()
	var changes []plugin.Change
	err := d.withSession(reading, w.device, func(s *session) (err error) {
		var tree *yang.Tree
		changes = nil
		for _, edit := range edits {
			// A target that is only partly understood is reported as a change of the part that is.
			path, unclear := s.schema.ParseXPath(edit.target.Text(), edit.target.Namespace)
			change := common
			change.DeviceID, change.Path, change.Operation = w.device.ID, path.String(), edit.operation
			if unclear != nil {
				change.Operation = ""
			}
			if change.Operation != plugin.Delete {
				query, _ := yang.NewQuery(path, "", 0) // only options and operations fail, and no edit names one
				if len(edits) <= maxSingleReads {
					tree, err = d.fetch(reading, s, netconf.GetConfig(string(query.Filter())), buffer)
				} else if tree == nil {
					tree, err = d.fetch(reading, s, netconf.GetConfig(""), buffer)
				}
				if err != nil {
					return err
				}
				var exists bool
				if change.Data, exists = tree.JSON(query); !exists {
					change.Operation = cmp.Or(change.Operation, plugin.Delete)
				}
				change.Operation = cmp.Or(change.Operation, plugin.Update)
			}
			changes = append(changes, change)
		}
		return nil
	})
	for _, change := range changes {
		err = errors.Join(err, d.reporter.Report(ctx, change))
	}
	return err
}
