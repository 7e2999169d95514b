package runner

import (
	"cmp"
	"context"
	"errors"
	"strings"
	"sync"
	"time"

	"github.com/tidwall/gjson"

	"example.com/ncmp/internal/budget"
	"example.com/ncmp/internal/problem"
	"example.com/ncmp/pkg/yang"
	ncmpv1 "example.com/ncmp/proto/ncmp/v1"
	"example.com/ncmp/services/config-manager/internal/change"
	"example.com/ncmp/services/config-manager/internal/gateway"
	"example.com/ncmp/services/config-manager/internal/rollout"
	"example.com/ncmp/services/config-manager/internal/store"
)

// answerCopies is the memory for an answer, in its own size: itself, the state that is wanted, both as stored, and a write.
const answerCopies = 6

// A step works on some devices together.
type step struct {
	pass
	memory *budget.Buffer
	// patchTakers holds what plugins have said, by URL.
	patchTakers map[string]func() (bool, error)
	// hasPolicy says that a policy executor decides on writes.
	hasPolicy bool
	// outage is set by a call from within a pure function, if it has failed for no fault of the device's.
	outage error
}

// A task is one device in a step.
type task struct {
	*rollout.Device
	found  *ncmpv1.Device
	schema *yang.Schema
	intent *change.Intent

	answers change.Answers
	// unread is why it has no answers.
	unread error

	writes  []change.Write
	outcome rollout.Outcome
}

func (p pass) runStep(ctx context.Context, devices []*rollout.Device, work func(*step, context.Context, []*task) error) error {
	s := &step{pass: p, memory: p.Memory.NewBuffer(budget.Owner{Client: p.seen.Actor.Name, Request: p.id}), patchTakers: map[string]func() (bool, error){}}
	s.memory.Cost = budget.Times(answerCopies)
	defer s.memory.Release()
	started := time.Now()
	tasks, err := s.find(ctx, devices)
	if err == nil {
		err = work(s, ctx, tasks)
	}
	p.sizing.noteTime(len(devices), time.Since(started), p.ReadTimeout)
	return err
}

// find looks the devices up as they are now.
func (s *step) find(ctx context.Context, devices []*rollout.Device) (tasks []*task, err error) {
	choice, byID := &ncmpv1.DeviceChoice{}, make(map[string]*ncmpv1.Device, len(devices))
	for _, d := range devices {
		choice.References = append(choice.References, d.HandleID)
	}
	err = s.Gateway.Find(ctx, &ncmpv1.FindDevicesRequest{Choice: choice}, func(page *ncmpv1.FindDevicesResponse) error {
		s.hasPolicy = page.GetHasPolicy()
		for _, found := range page.GetDevices() {
			byID[found.GetId()] = found
		}
		return nil
	})
	for i := 0; i < len(devices) && err == nil; i++ {
		t := &task{Device: devices[i], found: byID[devices[i].HandleID]}
		if defect := cmp.Or(t.Defect, defectOf(t.found)); defect != "" {
			t.unread = errors.New(defect)
		} else {
			t.schema, err = s.Gateway.Schema(ctx, t.found.GetModuleSet())
		}
		tasks = append(tasks, t)
	}
	return tasks, err
}

func defectOf(found *ncmpv1.Device) string {
	switch {
	case found == nil:
		return "no handle has this id"
	case found.GetModuleSet() == "":
		return "it has never been READY"
	}
	return ""
}

func (s *step) takesPatch(ctx context.Context, t *task) change.TakesPatch {
	if s.patchTakers[t.found.GetPluginUrl()] == nil {
		s.patchTakers[t.found.GetPluginUrl()] = sync.OnceValues(func() (bool, error) {
			takes, err := s.Gateway.TakesPatch(ctx, t.HandleID)
			if _, ofPlugin := errors.AsType[*gateway.Failure](err); err != nil && !ofPlugin {
				s.outage = err
			}
			return takes, err
		})
	}
	return s.patchTakers[t.found.GetPluginUrl()]
}

func (s *step) versionOf(ctx context.Context, t *task) func() (string, error) {
	return func() (string, error) {
		configuration, err := s.Store.Configuration(ctx, t.HandleID, t.Version)
		if errors.Is(err, store.ErrPurged) {
			return "", errors.New("that version has passed NCMP_CONFIG_RETENTION")
		}
		s.outage = cmp.Or(s.outage, err)
		return configuration, err
	}
}

// save stores the devices, and what edit, which may be nil, makes of the roll-out.
func (s *step) save(ctx context.Context, tasks []*task, edit func(*rollout.Rollout) error) error {
	if len(tasks) == 0 || s.outage != nil {
		return s.outage
	}
	devices, counts := make([]*rollout.Device, len(tasks)), rollout.Counts{}
	for i, t := range tasks {
		devices[i] = t.Device
		counts[t.State]++
	}
	r, err := s.Store.SaveProgress(ctx, s.seen, devices, edit)
	if err != nil {
		return err
	}
	for state, count := range counts {
		s.Metrics.devices.WithLabelValues(string(state)).Add(float64(count))
	}
	if s.seen.State == rollout.Running && s.seen.Phase == rollout.PhaseWriting && r.FailuresLeft() == 0 {
		s.interrupt()
	}
	return nil
}

func (s *step) actor() *ncmpv1.Actor {
	return &ncmpv1.Actor{Name: s.seen.Actor.Name, TokenRoles: s.seen.Actor.TokenRoles}
}

// submit marks the errors that the same request would meet again.
func (s *step) submit(ctx context.Context, batch *ncmpv1.SubmitBatchRequest) (string, error) {
	batch.Actor = s.actor()
	batch.Comment = strings.TrimSuffix("rollout "+s.id+": "+s.seen.Policy.Comment, ": ")
	id, err := s.Batches.Submit(ctx, batch)
	if p := problem.Of(err); p != nil && !problem.IsTemporary(p) {
		return "", refusal{p}
	}
	return id, err
}

func reasonOf(result *ncmpv1.KeptResult) string {
	return cmp.Or(gjson.GetBytes(result.GetResult(), "errorDetails").Str, result.GetMessage())
}

func partition(tasks []*task, picks func(*task) bool) (picked, others []*task) {
	for _, t := range tasks {
		if picks(t) {
			picked = append(picked, t)
		} else {
			others = append(others, t)
		}
	}
	return picked, others
}
