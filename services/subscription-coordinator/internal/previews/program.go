// Package previews runs previews of subscriptions: the production stages,
// between a simulated clock, mocks and loggers. It is handed nothing that can write.
package previews

import (
	"cmp"
	"context"
	"errors"
	"slices"
	"time"

	"example.com/ncmp/internal/problem"
	"example.com/ncmp/pkg/dmi"
	"example.com/ncmp/pkg/kafka"
	"example.com/ncmp/pkg/preview"
	"example.com/ncmp/pkg/service"
	"example.com/ncmp/pkg/sqldb"
	"example.com/ncmp/pkg/trace"
	"example.com/ncmp/services/subscription-coordinator/internal/coordinator"
	"example.com/ncmp/services/subscription-coordinator/internal/request"
	"example.com/ncmp/services/subscription-coordinator/internal/subscription"
)

// Subscriptions previews creates.
type Subscriptions struct {
	coordinator.View
}

// Run is a preview.Program: validate, resolve, merge, dispatch and outcome.
func (s Subscriptions) Run(ctx context.Context, run *preview.Run) error {
	switch err := s.run(ctx, run); {
	case errors.Is(err, sqldb.ErrUnavailable):
		return preview.Outage("The subscription store is unavailable.")
	case errors.Is(err, coordinator.ErrInventory):
		return preview.Outage("The inventory is unavailable.")
	case errors.Is(err, kafka.ErrUnreachable):
		return preview.Outage("Kafka is unavailable, so the topic cannot be checked.")
	default:
		return err
	}
}

func (s Subscriptions) run(ctx context.Context, run *preview.Run) error {
	script, err := preview.Mocks[mock](run.Config, preview.Dispatch)
	if err != nil {
		return err
	}
	r, err := s.validate(ctx, run)
	if err != nil || !run.Reaches(preview.Resolve) {
		return err
	}
	resolved, err := s.resolve(ctx, run, r)
	if err != nil || !run.Reaches(preview.Merge) {
		return err
	}
	e := &exchange{View: s.View, script: script, start: time.Now(), dispatch: trace.Of(ctx, preview.Dispatch), outcome: trace.Of(ctx, preview.Outcome)}
	if e.state, err = s.stateFor(ctx, run, resolved); err != nil {
		return err
	}
	effects, err := e.merge(trace.Of(ctx, preview.Merge), run, resolved)
	if err != nil || !run.Reaches(preview.Dispatch) {
		return err
	}
	return e.play(ctx, r.ID, effects)
}

func refusalOf(log *trace.Logger, err error) error {
	if refusal, ok := errors.AsType[*problem.Problem](err); ok {
		return preview.Refuse(log, "Invalid subscription request", request.Reason(refusal))
	}
	return preview.OfRefusal(log, err)
}

func (s Subscriptions) validate(ctx context.Context, run *preview.Run) (r request.Request, err error) {
	log, body := trace.Of(ctx, preview.Validate), run.Input
	log.Info(trace.In, func() any { return preview.Payload(run.Input) })
	if mocks := run.Output(preview.Validate); len(mocks) == 1 {
		body = mocks[0]
	} else if run.Mocks(preview.Validate) {
		return r, preview.Faultf("outputs.validate.data has %d requests, and takes one.", len(mocks))
	}
	log.Time(func() {
		if r, err = request.FromBody(body, s.Limits); err == nil {
			err = request.Validate(r, s.Limits)
		}
		if r.Client = service.ClientOf(ctx); err == nil {
			err = r.Client.CheckTopic(r.Topic)
		}
		if err == nil {
			err = s.CheckTopic(ctx, r)
		}
	})
	if err == nil {
		log.Info(trace.Out, func() any { return requestRecord(r) })
	}
	return r, refusalOf(log, err)
}

func (s Subscriptions) resolve(ctx context.Context, run *preview.Run, r request.Request) (resolved subscription.Resolved, err error) {
	log := trace.Of(ctx, preview.Resolve)
	log.Info(trace.In, func() any { return requestRecord(r) })
	log.Time(func() {
		var handles []subscription.Handle
		if r, handles, err = s.handles(ctx, run, r); err != nil {
			return
		}
		forms := s.KnownForms(handles)
		if run.Reads(preview.Devices) {
			forms = s.AskForms(ctx, handles)
		}
		resolved = subscription.Resolve(r, handles, forms)
	})
	for _, target := range resolved.Targets {
		property := trace.Out
		if target.State == subscription.Rejected {
			property = trace.Error
		}
		log.Info(property, func() any { return targetRecord(target) })
	}
	if err != nil && !errors.Is(err, coordinator.ErrInventory) {
		err = refusalOf(log, err)
	}
	return resolved, err
}

// handles lets a query choose every mock.
func (s Subscriptions) handles(ctx context.Context, run *preview.Run, r request.Request) (_ request.Request, handles []subscription.Handle, err error) {
	if !run.Mocks(preview.Resolve) {
		if run.WarnIfEmpty(preview.Inventory); !run.Reads(preview.Inventory) {
			return r, nil, nil
		}
		return s.Find(ctx, r)
	}
	mocks, err := preview.Mocks[preview.Handle](run.Config, preview.Resolve)
	for _, h := range mocks {
		handles = append(handles, subscription.Handle{ID: h.ID, AlternateID: h.AlternateID, Plugin: h.Plugin, Private: h.Private})
	}
	r.Wish = r.WithTargets(slices.Repeat([][]string{subscription.IDs(handles)}, len(r.Queries)))
	return r, handles, err
}

// A heldUnit is a mock of the stage merge.
type heldUnit struct {
	Handle    string `json:"cmHandle"`
	Datastore string `json:"datastore"`
	Path      string `json:"path"`
}

// Check implements preview.Checked.
func (u heldUnit) Check() error {
	if u.Handle == "" || u.Path == "" {
		return errors.New("it needs cmHandle and path")
	}
	return nil
}

// stateFor leaves the stored subscriptions out where handles are mocked: those are other registrations than theirs.
func (s Subscriptions) stateFor(ctx context.Context, run *preview.Run, resolved subscription.Resolved) (*overlay, error) {
	if run.Reads(preview.Subscriptions) && !run.Mocks(preview.Merge) && !run.Mocks(preview.Resolve) {
		return newOverlay(s.Stored(ctx)), nil
	}
	run.Infof("the stored subscriptions are left out")
	state, plugins := newOverlay(nil), map[string]string{}
	for _, h := range resolved.Handles {
		plugins[h.ID] = h.Plugin
	}
	held, err := preview.Mocks[heldUnit](run.Config, preview.Merge)
	for _, u := range held {
		unit := subscription.Unit{Form: resolved.Request.Form, Plugin: plugins[u.Handle], Handle: u.Handle, Path: u.Path}
		if unit.Form == request.Merging {
			unit.Datastore = cmp.Or(u.Datastore, dmi.Operational)
		}
		state.holdings[unit] = subscription.Holding{Subscribers: 1, Held: subscription.Yes}
	}
	return state, err
}
