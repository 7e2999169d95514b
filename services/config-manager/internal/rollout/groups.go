package rollout

import (
	"bytes"
	"cmp"
	"crypto/sha256"
	"encoding/json"
	"fmt"
	"maps"
	"regexp"
	"slices"
	"strings"

	"example.com/ncmp/services/config-manager/internal/change"
)

const (
	// fewGroups can be read at a glance. Past that, devices are grouped by less of their difference.
	fewGroups    = 10
	maxGroups    = 100
	namedDevices = 5
	// groupLeaves bounds a group's leaves, and otherValues what it shows of those that vary.
	groupLeaves = 50
	otherValues = 20
)

var keys = regexp.MustCompile(`=[^/]*`)

// Group is devices that have the same state, reason and difference.
type Group struct {
	State   DeviceState `json:"state"`
	Count   int         `json:"count"`
	Devices []string    `json:"devices"`
	Reason  string      `json:"reason,omitempty"`
	Changes []GroupLeaf `json:"changes,omitempty"`
	// MoreChanges counts those that the first device has beyond Changes.
	MoreChanges int `json:"moreChanges,omitzero"`
}

// GroupLeaf has the first few of the values that a leaf has on a group's devices. null stands for a leaf that is absent.
type GroupLeaf struct {
	Path string            `json:"path"`
	Old  []json.RawMessage `json:"old"`
	New  []json.RawMessage `json:"new"`
}

// The details by which devices are told apart, from all of them down to the paths without their keys.
const (
	exactly = iota
	withoutOld
	withoutValues
	withoutKeys
	details
)

// Grouping takes memory for its groups alone, however many devices it is given.
type Grouping struct {
	byDetail [details]map[groupKey]*Group
	// ungrouped counts the devices that have come after the groups were full.
	ungrouped [details]Counts
}

type groupKey struct {
	state DeviceState
	rest  [sha256.Size]byte
}

// Remark joins what is to be said of the device.
func (d *Device) Remark() string {
	if d.State == Pending {
		return ""
	}
	return strings.Trim(d.Reason+"; "+d.UndoReason, "; ")
}

// Add counts a device.
func (g *Grouping) Add(d *Device) {
	for detail := range details {
		if g.byDetail[detail] == nil {
			g.byDetail[detail], g.ungrouped[detail] = map[groupKey]*Group{}, Counts{}
		}
		leaves, reason := slices.Clone(d.Leaves), d.Remark()
		if d.State == Pending || d.State == Failed && !d.Touched() {
			leaves = nil
		}
		if detail == withoutKeys {
			reason = keys.ReplaceAllString(reason, "=*")
			for i := range leaves {
				leaves[i].Path = keys.ReplaceAllString(leaves[i].Path, "=*")
			}
		}
		key := groupKey{d.State, digestOf(detail, reason, leaves)}
		group := g.byDetail[detail][key]
		if group == nil && len(g.byDetail[detail]) == maxGroups {
			g.ungrouped[detail][d.State]++
			continue
		} else if group == nil {
			group = &Group{State: d.State, Reason: reason, MoreChanges: max(0, len(leaves)-groupLeaves) + d.MoreLeaves}
			g.byDetail[detail][key] = group
		}
		group.add(d.HandleID, leaves[:min(len(leaves), groupLeaves)])
	}
}

func digestOf(detail int, reason string, leaves []change.Leaf) [sha256.Size]byte {
	text := append([]byte(reason), 0)
	for _, leaf := range leaves {
		if text = append(append(text, leaf.Path...), 0); detail < withoutValues {
			text = append(append(text, leaf.New...), 0)
		}
		if detail < withoutOld {
			text = append(append(text, leaf.Old...), 0)
		}
	}
	return sha256.Sum256(text)
}

func (g *Group) add(handleID string, leaves []change.Leaf) {
	if g.Count++; len(g.Devices) < namedDevices {
		g.Devices = append(g.Devices, handleID)
	}
	for i, leaf := range leaves {
		if i == len(g.Changes) {
			g.Changes = append(g.Changes, GroupLeaf{Path: leaf.Path})
		}
		g.Changes[i].Old, g.Changes[i].New = withValue(g.Changes[i].Old, leaf.Old), withValue(g.Changes[i].New, leaf.New)
	}
}

func withValue(values []json.RawMessage, value json.RawMessage) []json.RawMessage {
	const maxBytes = 1 << 10
	if len(value) == 0 {
		value = json.RawMessage("null")
	} else if len(value) > maxBytes {
		value = fmt.Appendf(nil, `"(%d bytes)"`, len(value))
	}
	if len(values) == otherValues || slices.ContainsFunc(values, func(known json.RawMessage) bool { return bytes.Equal(known, value) }) {
		return values
	}
	return append(values, value)
}

// Groups returns them by state, the largest first, in the most detail that keeps them few.
func (g *Grouping) Groups() []*Group {
	detail := exactly
	for coarser := range details {
		// Detail is given up only for a real gain.
		if shown := len(g.byDetail[detail]); shown > fewGroups && len(g.byDetail[coarser]) <= max(fewGroups, shown/2) {
			detail = coarser
		}
	}
	groups := slices.AppendSeq([]*Group{}, maps.Values(g.byDetail[detail]))
	for state, count := range g.ungrouped[detail] {
		groups = append(groups, &Group{State: state, Count: count, Devices: []string{}, Reason: "these differ in too many ways to list"})
	}
	slices.SortFunc(groups, func(a, b *Group) int {
		return cmp.Or(slices.Index(DeviceStates, a.State)-slices.Index(DeviceStates, b.State), b.Count-a.Count, slices.Compare(a.Devices, b.Devices))
	})
	return groups
}
