package refresh

import (
	"context"
	"slices"

	"google.golang.org/protobuf/types/known/timestamppb"

	"example.com/ncmp/pkg/service"
	ncmpv1 "example.com/ncmp/proto/ncmp/v1"
	"example.com/ncmp/services/config-manager/internal/copies"
	"example.com/ncmp/services/config-manager/internal/gateway"
	"example.com/ncmp/services/config-manager/internal/store"
)

const reportsAtOnce = 5000

// Members decides which devices have active copies.
type Members struct {
	Store   *store.Store
	Gateway *gateway.Client
	// Due is woken when a copy has become so.
	Due service.Signal
}

// Reconcile brings the copies in line with the inventory, the definitions and the flags for data sync.
func (m Members) Reconcile(ctx context.Context) error {
	defer m.Due.Wake()
	if err := m.reconcileCache(ctx); err != nil {
		return err
	}
	return m.reconcileRunning(ctx)
}

func (m Members) reconcileRunning(ctx context.Context) error {
	definitions, err := m.Store.Definitions(ctx, "")
	if err != nil {
		return err
	}
	plan, err := m.newPlan(ctx, copies.Running)
	if err != nil {
		return err
	}
	var demanded []string
	for id, member := range plan.members {
		if member.OnDemand {
			demanded = append(demanded, id)
		}
	}
	if len(demanded) > 0 {
		err = m.find(ctx, &ncmpv1.FindDevicesRequest{Choice: &ncmpv1.DeviceChoice{References: demanded}}, func(d *ncmpv1.Device) {
			if plan.members[d.GetId()].OnDemand { // and not one that has taken a removed handle's id as its alternate id
				plan.want(d)
			}
		})
	}
	for _, definition := range definitions {
		if err == nil {
			err = m.find(ctx, &ncmpv1.FindDevicesRequest{Choice: &ncmpv1.DeviceChoice{Query: definition.Query}}, plan.want)
		}
	}
	if err != nil {
		return err
	}
	return plan.apply(ctx, m.Store)
}

func (m Members) reconcileCache(ctx context.Context) error {
	plan, err := m.newPlan(ctx, copies.Operational)
	if err != nil {
		return err
	}
	var held []*ncmpv1.DataSync
	var outdated []string
	if err := m.find(ctx, &ncmpv1.FindDevicesRequest{DataSync: true}, func(d *ncmpv1.Device) {
		plan.want(d)
		switch member, active := plan.members[d.GetId()]; {
		case d.GetUnsynchronizedSince() == nil || !active:
		case member.ReadAt >= copies.At(d.GetUnsynchronizedSince().AsTime()):
			held = append(held, &ncmpv1.DataSync{HandleId: d.GetId(), Registration: member.Registration, Read: timestamppb.New(member.ReadAt.Time())})
		case !member.Waiting: // the flag was switched off and on again
			outdated = append(outdated, d.GetId())
		}
	}); err != nil {
		return err
	}
	if err := plan.apply(ctx, m.Store); err != nil {
		return err
	}
	for some := range slices.Chunk(held, reportsAtOnce) {
		if err := m.Gateway.ReportDataSync(ctx, some); err != nil {
			return err
		}
	}
	return m.Store.Edit(ctx, copies.Operational, outdated, func(c *copies.Copy) { c.Ask(copies.Now(), copies.Bulk) })
}

// find passes over the devices whose modules are not known yet.
func (m Members) find(ctx context.Context, request *ncmpv1.FindDevicesRequest, visit func(*ncmpv1.Device)) error {
	return m.Gateway.Find(ctx, request, func(page *ncmpv1.FindDevicesResponse) error {
		for _, d := range page.GetDevices() {
			if d.GetModuleSet() != "" {
				visit(d)
			}
		}
		return nil
	})
}

// A plan compares the active copies of a datastore with the devices that should have one.
type plan struct {
	datastore copies.Datastore
	members   map[string]store.Member
	wanted    map[string]bool
	// differing are the wanted devices whose copies are not active, or know them otherwise.
	differing map[string]copies.Device
}

func (m Members) newPlan(ctx context.Context, datastore copies.Datastore) (*plan, error) {
	members, err := m.Store.Members(ctx, datastore)
	return &plan{datastore, members, make(map[string]bool, len(members)), map[string]copies.Device{}}, err
}

func (p *plan) want(d *ncmpv1.Device) {
	if p.wanted[d.GetId()] = true; p.members[d.GetId()].Device != gateway.DeviceOf(d) {
		p.differing[d.GetId()] = gateway.DeviceOf(d)
	}
}

func (p *plan) apply(ctx context.Context, s *store.Store) error {
	var ids []string
	for id := range p.differing {
		ids = append(ids, id)
	}
	for id := range p.members {
		if !p.wanted[id] {
			ids = append(ids, id)
		}
	}
	slices.Sort(ids)
	return s.Edit(ctx, p.datastore, ids, func(c *copies.Copy) {
		if device, wanted := p.differing[c.HandleID]; wanted {
			c.Keep(device, copies.Now())
		} else if seen := p.members[c.HandleID]; c.OnDemand == seen.OnDemand && c.Device == seen.Device { // or else a client has just asked for it
			c.Retire(copies.Now())
		}
	})
}
