package runner

import (
	"context"
	"errors"

	ncmpv1 "example.com/ncmp/proto/ncmp/v1"
	"example.com/ncmp/services/config-manager/internal/change"
	"example.com/ncmp/services/config-manager/internal/rollout"
)

// failure says why a device has no answers.
func (t *task) failure() string {
	if t.unanswered() {
		return "it cannot be read: " + t.unread.Error()
	}
	return t.unread.Error()
}

// planEach reads the devices, and works out their writes. visit gets each that has a plan, and then gets them all.
func (s *step) planEach(ctx context.Context, tasks []*task, visit func(*task, *change.Plan) error, then func([]*task) error) error {
	for _, t := range tasks {
		if t.unread == nil {
			t.intent, t.unread = s.intents.Of(t.Device, t.schema, s.versionOf(ctx, t))
		}
	}
	planOne := func(t *task) error {
		plan, err := t.intent.Plan(t.answers)
		if err == nil && len(plan.Leaves) > 0 {
			t.writes, err = plan.Writes(s.takesPatch(ctx, t))
		}
		if err != nil {
			return err
		}
		return visit(t, plan)
	}
	return s.read(ctx, tasks, reading{beforeWrite: true, needs: func(t *task) []change.Read { return t.intent.Reads(t.answers) }, then: func(tasks []*task) error {
		for _, t := range tasks {
			if t.unread != nil {
				t.Fail(t.failure())
			} else if t.Touched() && t.Record.Holds(t.schema, t.answers) {
				t.State, t.Reason = rollout.Changed, ""
			} else if err := planOne(t); err != nil {
				t.Fail(err.Error())
			}
		}
		return then(tasks)
	}})
}

func (s *step) plan(ctx context.Context, tasks []*task) error {
	return s.planEach(ctx, tasks, func(t *task, plan *change.Plan) error {
		if t.NotePlan(plan) {
			t.State = rollout.WouldChange
		}
		t.Planned = plan.Fingerprint()
		return nil
	}, func(tasks []*task) error {
		if err := s.failVetoed(ctx, tasks); err != nil {
			return err
		}
		return s.save(ctx, tasks, nil)
	})
}

// failVetoed shows in a plan what the policy executor says now. It is asked again when a write is sent.
func (s *step) failVetoed(ctx context.Context, tasks []*task) error {
	for round := 0; s.hasPolicy; round++ {
		tasks, _ = partition(tasks, func(t *task) bool { return t.State == rollout.WouldChange && len(t.writes) > round })
		if len(tasks) == 0 {
			break
		}
		checked, err := s.Batches.Devices.CheckWrites(ctx, &ncmpv1.CheckWritesRequest{Actor: s.actor(), Operations: s.operations(tasks, round)})
		if err != nil {
			return err
		}
		for _, t := range tasks {
			if refusal, refused := checked.GetRefusals()[t.HandleID]; refused {
				t.Fail(refusal)
			}
		}
	}
	return nil
}

func (s *step) write(ctx context.Context, tasks []*task) error {
	return s.planEach(ctx, tasks, func(t *task, plan *change.Plan) error {
		if !t.NotePlan(plan) {
			return nil
		}
		record, err := t.Record.Retried(t.schema, plan.Record)
		if err == nil {
			t.BeginWrite(record)
		}
		return err
	}, func(tasks []*task) error { return s.saveAndSend(ctx, tasks, rollout.Writing) })
}

// saveAndSend stores the failures first, since they may stop the roll-out.
func (s *step) saveAndSend(ctx context.Context, tasks []*task, sending rollout.DeviceState) error {
	writers, settled := partition(tasks, func(t *task) bool { return t.State == sending })
	if err := s.save(ctx, settled, nil); err != nil {
		return err
	}
	return s.send(ctx, writers)
}

func (s *step) undo(ctx context.Context, tasks []*task) error {
	return s.read(ctx, tasks, reading{beforeWrite: true, needs: func(t *task) []change.Read { return t.Record.Reads() }, then: func(tasks []*task) error {
		for _, t := range tasks {
			if t.unread != nil {
				t.EndUndo(rollout.UndoFailed, t.failure())
				continue
			}
			var err error
			t.writes, err = t.Record.Undo(t.schema, t.answers, s.seen.Force && !t.Reverting, s.takesPatch(ctx, t))
			switch _, isConflict := errors.AsType[*change.Conflict](err); {
			case isConflict:
				t.EndUndo(rollout.Conflict, err.Error())
			case err != nil:
				t.EndUndo(rollout.UndoFailed, err.Error())
			case len(t.writes) == 0:
				t.EndUndo(rollout.Restored, "")
			default:
				t.State = rollout.Restoring
			}
		}
		return s.saveAndSend(ctx, tasks, rollout.Restoring)
	}})
}

// check is a wave's gate.
func (s *step) check(ctx context.Context, tasks []*task) error {
	checks := map[*task][]change.Check{}
	for _, t := range tasks {
		if t.found.GetUntrusted() {
			t.unread = errors.New("its trust level is NONE")
		} else if t.unread == nil {
			checks[t], t.unread = s.intents.Checks(t.schema)
		}
	}
	needs := func(t *task) (reads []change.Read) {
		for _, c := range checks[t] {
			reads = append(reads, c.Read)
		}
		return reads
	}
	return s.read(ctx, tasks, reading{needs: needs, then: func(tasks []*task) error {
		failed, _ := partition(tasks, func(t *task) bool {
			for i := 0; i < len(checks[t]) && t.unread == nil; i++ {
				t.unread = checks[t][i].Run(t.answers)
			}
			return t.unread != nil
		})
		for _, t := range failed {
			t.Fail(t.failure())
		}
		return s.save(ctx, failed, nil)
	}})
}
