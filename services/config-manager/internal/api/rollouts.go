package api

import (
	"cmp"
	"context"
	"fmt"
	"slices"
	"time"

	"example.com/ncmp/internal/plainjson"
	"example.com/ncmp/internal/problem"
	ncmpv1 "example.com/ncmp/proto/ncmp/v1"
	"example.com/ncmp/services/config-manager/internal/change"
	"example.com/ncmp/services/config-manager/internal/rollout"
	"example.com/ncmp/services/config-manager/internal/runner"
	"example.com/ncmp/services/config-manager/internal/store"
)

// Rollouts serves ncmp.v1.Rollouts.
type Rollouts struct {
	ncmpv1.UnimplementedRolloutsServer
	*runner.Runner
}

// CreateRollout implements ncmpv1.RolloutsServer.
func (s Rollouts) CreateRollout(ctx context.Context, call *ncmpv1.CreateRolloutRequest) (*ncmpv1.CreateRolloutResponse, error) {
	r, err := s.Create(ctx, call)
	if err != nil {
		return nil, failed(ctx, err)
	}
	return &ncmpv1.CreateRolloutResponse{RolloutId: r.ID, Status: plainjson.Bytes(r.Status())}, nil
}

// ControlRollout implements ncmpv1.RolloutsServer.
func (s Rollouts) ControlRollout(ctx context.Context, call *ncmpv1.ControlRolloutRequest) (*ncmpv1.ControlRolloutResponse, error) {
	defer s.Queued.Wake()
	defer s.Wake.Wake()
	r, err := s.Store.ControlRollout(ctx, call.GetRolloutId(), rollout.Command{Name: call.GetCommand(), Actor: runner.ActorOf(call.GetActor()), Force: call.GetForce(), Revision: call.Revision})
	if err != nil {
		return nil, failed(ctx, err)
	}
	return &ncmpv1.ControlRolloutResponse{Status: plainjson.Bytes(r.Status())}, nil
}

// DeleteRollout implements ncmpv1.RolloutsServer.
func (s Rollouts) DeleteRollout(ctx context.Context, call *ncmpv1.DeleteRolloutRequest) (*ncmpv1.DeleteRolloutResponse, error) {
	return &ncmpv1.DeleteRolloutResponse{}, failed(ctx, s.Store.DeleteRollout(ctx, call.GetRolloutId(), call.GetPlansOnly()))
}

// about answers with something of a roll-out that the client may see.
func (s Rollouts) about(id string, stream pieces, write func(context.Context, *answer, *rollout.Rollout) error) error {
	return respond(stream, func(ctx context.Context, a *answer) error {
		r, err := s.Store.Rollout(ctx, id)
		if err != nil {
			return err
		}
		return write(ctx, a, r)
	})
}

// GetRollout implements ncmpv1.RolloutsServer.
func (s Rollouts) GetRollout(call *ncmpv1.GetRolloutRequest, stream pieces) error {
	return s.about(call.GetRolloutId(), stream, func(ctx context.Context, a *answer, r *rollout.Rollout) error {
		spec, err := s.Store.RolloutSpec(ctx, r.ID)
		return cmp.Or(err, a.text("{", members(r.Status()), `,"request":`, string(spec.Encode()), "}"))
	})
}

func checkState[State ~string](state string, all []State) error {
	if state != "" && !slices.Contains(all, State(state)) {
		return problem.Invalid("The state is unknown", "It is one of %v.", all)
	}
	return nil
}

// ListRollouts implements ncmpv1.RolloutsServer.
func (s Rollouts) ListRollouts(call *ncmpv1.ListRolloutsRequest, stream pieces) error {
	return respond(stream, func(ctx context.Context, a *answer) error {
		if err := checkState(call.GetState(), rollout.States); err != nil {
			return err
		}
		after, created := rollout.Rollout{}, int64(1)<<50
		if _, err := fmt.Sscanf(call.GetAfter(), "%d_%s", &created, &after.ID); err != nil && call.GetAfter() != "" {
			return problem.Invalid("The cursor is invalid", "Give that of an earlier page.")
		}
		after.Created = time.UnixMilli(created)
		limit := int(call.GetLimit())
		found, err := s.Store.Rollouts(ctx, call.GetState(), after, limit+1)
		if err != nil {
			return err
		}
		page := struct {
			Rollouts []rollout.Status `json:"rollouts"`
			Next     string           `json:"next,omitempty"`
		}{Rollouts: []rollout.Status{}}
		for i, r := range found[:min(len(found), limit)] {
			if page.Rollouts = append(page.Rollouts, r.Status()); i == limit-1 && len(found) > limit {
				page.Next = fmt.Sprintf("%d_%s", r.Created.UnixMilli(), r.ID)
			}
		}
		a.next.Next = page.Next
		return a.text(plainjson.String(page))
	})
}

// GroupRolloutDevices implements ncmpv1.RolloutsServer.
func (s Rollouts) GroupRolloutDevices(call *ncmpv1.GroupRolloutDevicesRequest, stream pieces) error {
	return s.about(call.GetRolloutId(), stream, func(ctx context.Context, a *answer, r *rollout.Rollout) error {
		var grouping rollout.Grouping
		byWave := []rollout.Counts{}
		if err := s.Store.EachDevice(ctx, store.DeviceCursor{RolloutID: r.ID}, func(d *rollout.Device) error {
			grouping.Add(d)
			for len(byWave) < max(d.Wave, 1) {
				byWave = append(byWave, rollout.Counts{})
			}
			byWave[max(d.Wave, 1)-1][d.State]++
			return nil
		}); err != nil {
			return err
		}
		return a.text("{", members(r.Status()), `,"byWave":`, plainjson.String(byWave), `,"groups":`, plainjson.String(grouping.Groups()), "}")
	})
}

type deviceBody struct {
	HandleID    string              `json:"cmHandleId"`
	Wave        int                 `json:"wave"`
	State       rollout.DeviceState `json:"state"`
	Reason      string              `json:"reason,omitempty"`
	Changes     []change.Leaf       `json:"changes,omitempty"`
	MoreChanges int                 `json:"moreChanges,omitzero"`
}

// ListRolloutDevices implements ncmpv1.RolloutsServer.
func (s Rollouts) ListRolloutDevices(call *ncmpv1.ListRolloutDevicesRequest, stream pieces) error {
	return s.about(call.GetRolloutId(), stream, func(ctx context.Context, a *answer, r *rollout.Rollout) error {
		if err := checkState(call.GetState(), rollout.DeviceStates); err != nil {
			return err
		}
		var listed struct {
			Devices int `json:"devices"`
		}
		if err := s.Store.EachDevice(ctx, store.DeviceCursor{RolloutID: r.ID, State: rollout.DeviceState(call.GetState())}, func(d *rollout.Device) error {
			listed.Devices++
			return a.line("device", deviceBody{d.HandleID, d.Wave, d.State, d.Remark(), d.Leaves, d.MoreLeaves})
		}); err != nil {
			return err
		}
		return a.line("summary", listed)
	})
}
