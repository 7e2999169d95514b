package inventory

import (
	"cmp"
	"context"
	"errors"
	"fmt"
	"slices"
	"strings"
	"time"

	"example.com/ncmp/internal/jsonbody"
	"example.com/ncmp/internal/transfer"
	"example.com/ncmp/pkg/sqldb"
)

// Import is handles of another NCMP.
type Import struct {
	transfer.Handles
	// CheckPlugins says why handles with some URLs cannot be taken.
	CheckPlugins func(Plugins) error
	// DryRun stores nothing.
	DryRun bool
}

// Import stores handles as they are given, in one transaction and without events. It changes only those that an import
// has made, and only if what is given has changed since, so it can be repeated. The modules' texts must have been imported.
func (s *Store) Import(ctx context.Context, in Import) (report []transfer.Entry, err error) {
	sets, err := s.importedSets(ctx, in)
	if err != nil {
		return nil, err
	}
	err = s.write(ctx, func(ctx context.Context, tx *sqldb.Tx, c *change) error {
		report = c.importAll(in, sets)
		if clear(c.events); in.DryRun {
			c.revisions, c.jobGrowth = nil, nil
			return nil
		}
		for _, set := range sets {
			if err := s.storeModules(ctx, tx, SyncResult{Set: set}); err != nil {
				return err
			}
		}
		return nil
	})
	return report, err
}

func (s *Store) importedSets(ctx context.Context, in Import) (sets []ModuleSet, err error) {
	for i, given := range in.ModuleSets {
		set, err := NewModuleSet(modulesOf(given))
		if err != nil {
			return nil, jsonbody.Invalid("moduleSets[%d] has a module without a usable name.", i)
		}
		if sets = append(sets, set); in.DryRun {
			continue
		}
		if missing, err := s.MissingSources(ctx, set); err != nil {
			return nil, err
		} else if len(missing) > 0 {
			return nil, jsonbody.Invalid("The text of %s has not been imported.", missing[0].Key())
		}
	}
	return sets, nil
}

func modulesOf(given []transfer.Module) []Module {
	modules := make([]Module, len(given))
	for i, m := range given {
		modules[i] = Module{Name: m.Name, Revision: m.Revision}
	}
	return modules
}

func (c *change) importAll(in Import, sets []ModuleSet) (report []transfer.Entry) {
	for _, id := range in.Removed {
		entry := transfer.Entry{ID: id, Outcome: transfer.Unchanged}
		if h := c.byID(id); h != nil && h.imported == "" {
			entry.Outcome, entry.Reason = transfer.Kept, "it was registered here"
		} else if h != nil {
			entry.Outcome = transfer.Removed
			c.replace(h, nil)
		}
		report = append(report, entry)
	}
	for _, given := range in.Handles.Handles {
		entry := transfer.Entry{ID: given.ID, Outcome: transfer.Refused}
		h, err := c.importedHandle(given, sets)
		if err == nil {
			err = in.CheckPlugins(h.Plugins)
		}
		if err != nil {
			entry.Reason = err.Error()
		} else {
			entry.Outcome, entry.Reason = c.importOne(h)
		}
		report = append(report, entry)
	}
	return report
}

// importedHandle has no Serial yet, and no trust level unless one is given.
func (c *change) importedHandle(given transfer.Handle, sets []ModuleSet) (*Handle, error) {
	h := &Handle{
		ID: given.ID, AlternateID: given.AlternateID, ModuleSetTag: given.ModuleSetTag, wantedTag: given.ModuleSetTag, DataProducer: given.DataProducer,
		Plugins: Plugins(given.Plugins), Public: propertiesOf(given.Public), Private: propertiesOf(given.Private),
		State: State(given.State), StateChanged: cmp.Or(given.Updated, c.now).Truncate(time.Millisecond), DataSync: given.DataSync, ownTrust: given.Trust,
	}
	if index := given.ModuleSet; index != nil && *index >= 0 && *index < len(sets) {
		h.ModuleSet = sets[*index].id
	}
	if h.State != Ready {
		h.LockReason, h.LockDetails, h.wantedTag = given.LockReason, given.LockDetails, *cmp.Or(given.UpgradeTag, &h.wantedTag)
	}
	switch failure := cmp.Or(c.limits.check(h), checkNew(h.ID, h.ID, h.AlternateID)); {
	case failure != nil:
		return nil, errors.New(failure.Text)
	case !slices.Contains([]State{Advised, Ready, Locked}, h.State):
		return nil, fmt.Errorf("its state is %.40q", h.State)
	case h.State == Ready && h.ModuleSet == "":
		return nil, errors.New("it is READY, but has no modules")
	case !slices.Contains([]string{"", TrustComplete, TrustNone}, h.ownTrust):
		return nil, fmt.Errorf("its trust level is %.40q", h.ownTrust)
	case !storable(h.ModuleSetTag) || !storable(h.LockReason):
		return nil, fmt.Errorf("its tag or lock reason has a NUL, or over %d bytes", maxKeyBytes)
	}
	h.LockDetails = strings.ReplaceAll(fmt.Sprintf("%.2000s", h.LockDetails), "\x00", "")
	// A handle that fails to sync goes back and forth between two states, which is no news.
	h.imported = digest(fmt.Sprintf("%q", []string{
		h.AlternateID, h.ModuleSetTag, h.wantedTag, h.DataProducer, fmt.Sprintf("%q", h.Plugins), string(h.Public), string(h.Private),
		h.ModuleSet, fmt.Sprint(h.State == Ready, h.DataSync),
	}))
	return h, nil
}

func (c *change) importOne(h *Handle) (_ transfer.Outcome, reason string) {
	old := c.byID(h.ID)
	for _, reference := range []string{h.ID, h.AlternateID} {
		if other := c.find(reference); other != nil && other != old {
			return transfer.Refused, fmt.Sprintf("%s goes by %s", other.ID, reference)
		}
	}
	if old == nil {
		c.head.lastSerial++
		h.Serial, h.ownTrust = c.head.lastSerial, cmp.Or(h.ownTrust, TrustComplete)
		c.replace(nil, h)
		return transfer.Created, ""
	}
	h.Serial, h.ownTrust = old.Serial, cmp.Or(h.ownTrust, old.ownTrust)
	switch differences := strings.Join(h.differences(old), ", "); {
	case differences == "" && (old.imported == "" || old.imported == h.imported):
		return transfer.Unchanged, ""
	case old.imported == "":
		return transfer.Kept, "it was registered here, and differs in " + differences
	case old.imported != h.imported:
		c.replace(old, h)
		return transfer.Updated, differences
	case old.ownTrust != h.ownTrust:
		c.edit(old, func(next *Handle) { next.ownTrust = h.ownTrust })
		return transfer.Updated, "trustLevel"
	default:
		return transfer.Kept, "it has changed here since it was imported, in " + differences
	}
}

func (h *Handle) differences(other *Handle) (names []string) {
	for name, differs := range map[string]bool{
		"alternateId": h.AlternateID != other.AlternateID, "moduleSetTag": h.ModuleSetTag != other.ModuleSetTag || h.wantedTag != other.wantedTag,
		"dataProducerIdentifier": h.DataProducer != other.DataProducer, "plugins": h.Plugins != other.Plugins,
		"publicCmHandleProperties": h.Public != other.Public, "cmHandleProperties": h.Private != other.Private,
		"state": (h.State == Ready) != (other.State == Ready), "dataSyncEnabled": h.DataSync != other.DataSync,
		"modules": h.ModuleSet != other.ModuleSet, "trustLevel": h.ownTrust != other.ownTrust,
	} {
		if differs {
			names = append(names, name)
		}
	}
	slices.Sort(names)
	return names
}

// ImportModules stores texts, in place of any that differ.
func (s *Store) ImportModules(ctx context.Context, given []transfer.Module, dryRun bool) (report []transfer.Entry, err error) {
	modules := modulesOf(given)
	if _, err := NewModuleSet(modules); err != nil {
		return nil, jsonbody.Invalid("A module has no usable name.")
	}
	stored, err := s.Sources(ctx, modules)
	if err != nil {
		return nil, err
	}
	var rows [][]any
	for i, m := range modules {
		entry := transfer.Entry{ID: m.Key(), Outcome: transfer.Unchanged}
		if text, known := stored[entry.ID]; !known || text != given[i].Text {
			if entry.Outcome = transfer.Created; known {
				entry.Outcome = transfer.Updated
			}
			rows = append(rows, []any{entry.ID, append([]byte{}, given[i].Text...)})
		}
		report = append(report, entry)
	}
	if dryRun {
		return report, nil
	}
	return report, s.locked(ctx, func(ctx context.Context, tx *sqldb.Tx) error {
		return tx.ExecEach(ctx, `INSERT INTO module_sources (id, yang) VALUES ($1, $2) ON CONFLICT (id) DO UPDATE SET yang = excluded.yang`, rows)
	})
}

// Export is the handle as an import takes it, without its modules. Its trust level is its own.
func (h *Handle) Export() transfer.Handle {
	exported := transfer.Handle{
		ID: h.ID, AlternateID: h.AlternateID, ModuleSetTag: h.ModuleSetTag, DataProducer: h.DataProducer, Plugins: transfer.Plugins(h.Plugins),
		Public: h.Public.Map(), Private: h.Private.Map(), State: string(h.State), Updated: h.StateChanged.UTC(),
		LockReason: h.LockReason, LockDetails: h.LockDetails, DataSync: h.DataSync, Trust: h.ownTrust,
	}
	if h.wantedTag != h.ModuleSetTag {
		exported.UpgradeTag = new(h.wantedTag)
	}
	return exported
}
