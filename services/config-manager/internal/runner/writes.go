package runner

import (
	"context"
	"errors"
	"fmt"
	"net/http"
	"time"

	"google.golang.org/protobuf/types/known/durationpb"

	"example.com/ncmp/internal/problem"
	"example.com/ncmp/pkg/dmi"
	"example.com/ncmp/pkg/events"
	dmiv1 "example.com/ncmp/proto/dmi/v1"
	ncmpv1 "example.com/ncmp/proto/ncmp/v1"
	"example.com/ncmp/services/config-manager/internal/change"
	"example.com/ncmp/services/config-manager/internal/rollout"
)

// writeTimeout bounds how long a write can wait in the ledger, and so the age of the read that it rests on.
const writeTimeout = time.Minute

// key names one round of a step. Round n has the nth write of each device.
func (s *step) key(number, round int) string {
	return fmt.Sprintf("rollout/%s/%d/%d", s.id, number, round)
}

// send stores the devices, which are Writing or Restoring, and only then sends their writes. It settles them by reading.
func (s *step) send(ctx context.Context, tasks []*task) error {
	if len(tasks) == 0 {
		return s.outage
	}
	first := &ncmpv1.SubmitBatchRequest{}
	if err := s.save(ctx, tasks, func(r *rollout.Rollout) error { return s.begin(r, tasks, first) }); err != nil {
		return err
	}
	var requests []string
	var refused error
	// Only the first round is cut short, so that no device is left half changed.
	batch, stop := first, s.wanted.Done()
	for round, open := 0, tasks; len(open) > 0; round++ {
		batch.Key, batch.Operations = s.key(tasks[0].Step, round), s.operations(open, round)
		id, err := s.submit(ctx, batch)
		if _, isRefusal := errors.AsType[refusal](err); isRefusal {
			refused = err
			noteRefusal(open, err)
			break
		} else if err != nil {
			return err
		}
		if _, err := s.collect(ctx, id, stop, open); err != nil {
			return err
		}
		open, _ = partition(open, func(t *task) bool { return t.outcome.End == rollout.Succeeded && len(t.writes) > round+1 })
		batch, stop, requests = &ncmpv1.SubmitBatchRequest{Timeout: durationpb.New(writeTimeout)}, nil, append(requests, id)
	}
	if err := s.settle(ctx, tasks, true); err != nil {
		return err
	}
	for _, id := range requests {
		s.Batches.Delete(ctx, id)
	}
	return refused
}

// begin numbers the step, and sets the terms of its first round.
func (s *step) begin(r *rollout.Rollout, tasks []*task, first *ncmpv1.SubmitBatchRequest) error {
	now, timeout := time.Now(), writeTimeout
	if !tasks[0].Reverting && r.Revision != s.seen.Revision {
		return errUnwanted
	}
	if tasks[0].State == rollout.Writing {
		from, until := r.NextOpening(now)
		if first.MaxFailures = uint32(r.FailuresLeft()); from.After(now) || first.MaxFailures == 0 {
			return errUnwanted
		}
		if !until.IsZero() {
			timeout = min(timeout, until.Sub(now))
		}
	}
	first.Timeout = durationpb.New(timeout)
	r.Steps++
	for _, t := range tasks {
		t.Step = r.Steps
	}
	return nil
}

func (s *step) operations(tasks []*task, round int) (operations []*ncmpv1.BatchOperation) {
	options, byWrite := "", map[change.Write]*ncmpv1.BatchOperation{}
	if s.spec.Confirmed > 0 {
		options = fmt.Sprintf("(%s=%d)", dmi.Confirmed, s.spec.Confirmed)
	}
	for _, t := range tasks {
		w := t.writes[round]
		if byWrite[w] == nil {
			byWrite[w] = &ncmpv1.BatchOperation{
				Resource: &dmiv1.Resource{Datastore: dmi.Running, Identifier: w.Resource, Options: options},
				Write:    &ncmpv1.Write{Operation: dmi.WriteOperation(w.Operation), DataType: w.DataType, Data: []byte(w.Data)},
			}
			operations = append(operations, byWrite[w])
		}
		byWrite[w].HandleIds, t.outcome.End = append(byWrite[w].HandleIds, t.HandleID), rollout.Lost
	}
	return operations
}

// noteRefusal leaves a device that has had nothing yet to be written once the roll-out is resumed.
func noteRefusal(tasks []*task, err error) {
	for _, t := range tasks {
		if t.outcome.End, t.outcome.Reason = rollout.Refused, err.Error(); t.outcome.Applied == 0 && !t.Reverting {
			t.outcome.End = rollout.NotSent
		}
	}
}

// collect waits for the results of one round. It tells whether the request had any writes.
func (s *step) collect(ctx context.Context, id string, stop <-chan struct{}, tasks []*task) (wrote bool, err error) {
	byID := make(map[string]*task, len(tasks))
	for _, t := range tasks {
		byID[t.HandleID] = t
	}
	err = s.Batches.Follow(ctx, id, stop, func(result *ncmpv1.KeptResult) {
		t := byID[result.GetTarget().GetReference()]
		if wrote = true; t == nil {
			return
		}
		switch code := events.Code(result.GetTarget().GetCode()); code {
		case events.Success:
			t.outcome = rollout.Outcome{Applied: t.outcome.Applied + 1, End: rollout.Succeeded}
			return
		case events.Expired, events.Cancelled:
			t.outcome.End = rollout.NotSent
		case events.NotFound, events.NotReady, events.NotResponding, events.WriteRefused, events.NotAllowed:
			t.outcome.End = rollout.Refused
		default:
			t.outcome.End = rollout.Unknown
		}
		t.outcome.Reason = reasonOf(result)
	})
	if p := problem.Of(err); p != nil && p.Status == http.StatusNotFound {
		return true, nil // somebody has deleted it, so only the devices can tell
	}
	return wrote, err
}

// recover finds out what has become of devices whose step was cut off. It sends no write, and makes sure that their step no longer can.
func (s *step) recover(ctx context.Context, tasks []*task) error {
	byStep := map[int][]*task{}
	for _, t := range tasks {
		byStep[t.Step] = append(byStep[t.Step], t)
	}
	for number, some := range byStep {
		stop := make(chan struct{})
		close(stop)
		for round, wrote := 0, true; wrote; round, stop = round+1, nil {
			id, err := s.submit(ctx, &ncmpv1.SubmitBatchRequest{Key: s.key(number, round)})
			if err == nil {
				wrote, err = s.collect(ctx, id, stop, some)
			}
			if err != nil {
				return err
			}
		}
	}
	for _, t := range tasks {
		if t.outcome.End == rollout.Succeeded {
			t.outcome.End = rollout.Lost // it may have had more writes to come
		}
	}
	return s.settle(ctx, tasks, false)
}

// settle reads back the devices that may have changed. prompt says that they were written just now.
func (s *step) settle(ctx context.Context, tasks []*task, prompt bool) error {
	needs := func(t *task) []change.Read {
		if t.outcome.Untouched() {
			return nil
		}
		return t.Record.Reads()
	}
	return s.read(ctx, tasks, reading{needs: needs, then: func(tasks []*task) error {
		for _, t := range tasks {
			var effect change.Effect
			if t.unread == nil && !t.outcome.Untouched() {
				effect, t.unread = t.Record.Verify(t.schema, t.answers, prompt && t.State == rollout.Writing)
			}
			if t.State == rollout.Writing {
				t.SettleWrite(t.outcome, effect, t.unread, s.spec.Confirmed > 0)
			} else {
				t.SettleUndo(t.outcome, effect, t.unread)
			}
		}
		return s.save(ctx, tasks, nil)
	}})
}
