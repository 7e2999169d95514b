package runner

import (
	"context"
	"crypto/sha256"
	"encoding/json"
	"errors"
	"fmt"
	"slices"
	"time"

	"github.com/google/uuid"
	"github.com/tidwall/gjson"

	"example.com/ncmp/internal/budget"
	"example.com/ncmp/internal/jsonbody"
	"example.com/ncmp/internal/placeholder"
	"example.com/ncmp/internal/problem"
	"example.com/ncmp/pkg/service"
	ncmpv1 "example.com/ncmp/proto/ncmp/v1"
	"example.com/ncmp/services/config-manager/internal/change"
	"example.com/ncmp/services/config-manager/internal/copies"
	"example.com/ncmp/services/config-manager/internal/rollout"
	"example.com/ncmp/services/config-manager/internal/store"
)

const (
	// requestCopies is the memory for a request, in its own size, and deviceBytes that for each of its devices.
	requestCopies = 8
	deviceBytes   = 400
)

// A draft is a roll-out whose devices are being found.
type draft struct {
	*Runner
	*rollout.Request
	intents *rollout.Intents
	devices []*rollout.Device
	byID    map[string]*rollout.Device
	// found has what the inventory says of each, by position.
	found []*ncmpv1.Device
}

// Create checks all that needs no device, and stores the roll-out. It fails with a *problem.Problem for a request that is wrong.
func (r *Runner) Create(ctx context.Context, call *ncmpv1.CreateRolloutRequest) (*rollout.Rollout, error) {
	owner, id := service.ClientOf(ctx).Name(), uuid.NewString()
	fingerprint := fmt.Sprintf("%t %x", call.GetPlanOnly(), sha256.Sum256(call.GetBody()))
	if call.GetKey() != "" {
		id = uuid.NewSHA1(uuid.NameSpaceURL, fmt.Appendf(nil, "rollout %q %q", owner, call.GetKey())).String()
		if earlier, err := r.Store.RepeatedRollout(ctx, id, fingerprint); earlier != nil || err != nil {
			return earlier, err
		}
	}
	memory, err := r.Memory.Acquire(ctx, budget.Owner{Client: owner, Request: id}, requestCopies*int64(len(call.GetBody()))+deviceBytes*rollout.MaxDevices)
	if err != nil {
		return nil, err
	}
	defer memory.Release()
	d := &draft{Runner: r, byID: map[string]*rollout.Device{}}
	if d.Request, err = rollout.ParseRequest(call.GetBody()); err != nil {
		return nil, err
	}
	waves, err := d.prepare(ctx)
	if err != nil {
		return nil, err
	}
	now := time.Now()
	made := &rollout.Rollout{
		ID: id, Owner: owner, Actor: ActorOf(call.GetActor()), Summary: d.Summary(), Created: now, Updated: now, Policy: d.Policy,
		State: rollout.Running, Phase: rollout.PhaseWaiting, Wave: 1, Waves: waves, Counts: rollout.Counts{rollout.Pending: len(d.devices)},
	}
	if call.GetPlanOnly() {
		made.State, made.Phase = rollout.Planning, ""
	}
	defer r.Queued.Wake()
	defer r.Wake.Wake()
	return r.Store.CreateRollout(ctx, made, d.Spec, fingerprint, d.devices)
}

// ActorOf converts the gateway's.
func ActorOf(actor *ncmpv1.Actor) rollout.Actor {
	return rollout.Actor{Name: actor.GetName(), TokenRoles: actor.GetTokenRoles()}
}

func (d *draft) prepare(ctx context.Context) (waves int, err error) {
	if d.Mend != nil && d.Mend.Baseline != "" {
		baseline, err := d.Store.Definition(ctx, store.Baseline, d.Mend.Baseline)
		if err != nil {
			return 0, err
		}
		if _ = json.Unmarshal(baseline.Checks, d.Mend); !d.Given() { // it was checked when it was stored
			d.Query = baseline.Query
		}
	}
	if d.intents, err = rollout.NewIntents(d.Spec); err != nil {
		return 0, err
	}
	if err := d.findAll(ctx); err != nil {
		return 0, err
	}
	values := make([]string, len(d.devices))
	for i, device := range d.devices {
		if err := d.prepareDevice(ctx, device); err != nil {
			return 0, err
		}
		if d.WavesBy == "" {
			continue
		}
		property := gjson.Get(d.found[i].GetProperties(), gjson.Escape(d.WavesBy))
		if values[i] = property.Str; !property.Exists() && d.found[i] != nil {
			return 0, problem.Invalid("A device has no wave", "%s lacks the public property %.100q. Nothing was sent.", device.HandleID, d.WavesBy)
		}
	}
	return d.AssignWaves(d.devices, values)
}

func (d *draft) findAll(ctx context.Context) error {
	if !slices.ContainsFunc(d.TargetsOf, rollout.Targets.Given) {
		d.TargetsOf = nil
		if err := d.find(ctx, d.Targets, -1); err != nil {
			return err
		}
	}
	for i, targets := range d.TargetsOf {
		if !targets.Given() {
			targets = d.Targets
		}
		if err := d.find(ctx, targets, i); err != nil {
			return err
		}
	}
	if len(d.devices) == 0 {
		return problem.Invalid("No device is chosen", "The targetIds are empty, or the targetQuery matches nothing.")
	}
	return nil
}

var errTooManyDevices = problem.TooLarge("The roll-out has too many devices", "It takes at most %d.", rollout.MaxDevices)

// find adds the devices of one operation, or with -1 those of all, in the order given.
func (d *draft) find(ctx context.Context, targets rollout.Targets, operation int) error {
	choice := &ncmpv1.DeviceChoice{}
	if !jsonbody.IsAbsent(targets.Query) {
		choice.Query = targets.Query
	}
	if err := targets.IDs.Each("targetIds", func(id jsonbody.Text) error {
		if choice.References = append(choice.References, string(id)); len(choice.References) > rollout.MaxDevices {
			return errTooManyDevices
		}
		return nil
	}); err != nil || choice.Query == nil && choice.References == nil {
		return err
	}
	var unknown []string
	request := &ncmpv1.FindDevicesRequest{Choice: choice, ForWrite: true, WithProperties: d.Placeholders || d.Mend != nil || d.WavesBy != ""}
	err := d.Gateway.Find(ctx, request, func(page *ncmpv1.FindDevicesResponse) error {
		for _, found := range page.GetDevices() {
			d.add(found.GetId(), found, operation)
		}
		if unknown = append(unknown, page.GetUnknown()...); len(d.devices)+len(unknown) > rollout.MaxDevices {
			return errTooManyDevices
		}
		return nil
	})
	for _, reference := range unknown {
		d.add(reference, nil, operation)
	}
	return err
}

func (d *draft) add(id string, found *ncmpv1.Device, operation int) {
	if d.byID[id] == nil {
		d.byID[id] = &rollout.Device{Position: len(d.devices) + 1, HandleID: id, State: rollout.Pending, Defect: defectOf(found)}
		d.devices, d.found = append(d.devices, d.byID[id]), append(d.found, found)
	}
	if operation >= 0 {
		d.byID[id].Operations = append(d.byID[id].Operations, operation)
	}
}

// prepareDevice gives it its values and claims, or a defect. What would be wrong with every device fails the request.
func (d *draft) prepareDevice(ctx context.Context, device *rollout.Device) (err error) {
	if device.Defect != "" {
		return nil
	}
	found, given := d.found[device.Position-1], placeholder.Values{}
	for _, reference := range []string{found.GetAlternateId(), found.GetId()} {
		for name, value := range d.Values[reference] {
			if value != nil && reference != "" {
				given[name] = string(*value)
			}
		}
	}
	if device.Values, err = d.intents.ValuesOf(device, given, found.GetProperties()); err != nil {
		return problem.Invalid("A placeholder has no value", "%s was given none, and %v. Nothing was sent.", device.HandleID, err)
	}
	schema, err := d.Gateway.Schema(ctx, found.GetModuleSet())
	if err != nil {
		return err
	}
	if _, err := d.intents.Checks(schema); err != nil {
		return problem.Invalid("A check cannot be run", "On %s, %v.", device.HandleID, err)
	}
	if d.Restore != nil {
		if err := d.findVersion(ctx, device); err != nil || device.Defect != "" {
			return err
		}
	}
	switch intent, err := d.intents.Of(device, schema, nil); {
	case errors.Is(err, change.ErrNotData):
		return problem.Invalid("The roll-out would run something", "On %s, %v.", device.HandleID, err)
	case err != nil:
		device.Defect = err.Error()
	default:
		device.Claims = intent.Scopes()
	}
	return nil
}

func (d *draft) findVersion(ctx context.Context, device *rollout.Device) error {
	found, err := d.Store.Copies(ctx, copies.Running, device.HandleID)
	if err != nil {
		return err
	}
	var v copies.Version
	if d.Restore.Version > 0 {
		v, err = d.Store.Version(ctx, &found[0], d.Restore.Version)
	} else {
		v, err = d.Store.VersionAt(ctx, &found[0], copies.At(d.Restore.At))
	}
	if device.Version = v.Number; v.Number == 0 {
		device.Defect = "its history has no such version"
	}
	return err
}
