package request

import (
	"slices"

	"example.com/ncmp/pkg/events"
)

// Target is one operation on one handle. It gets exactly one result. The tags are a storage format.
type Target struct {
	Operation int `json:"o,omitzero"`
	// Name is how results name it: the handle id, or the client's reference if it is refused.
	Name string `json:"n"`
	// References is each way in which the client named it, unless that was once, by Name.
	References []string `json:"r,omitzero"`
	// Refusal is the result of a target that no plugin is asked about.
	Refusal events.Code `json:"x,omitzero"`
	// NotReadyID is the handle that a target refused as not ready names.
	NotReadyID string `json:"h,omitzero"`
	// UnnamedAlternateID is its handle's, if the gateway gave it and it is not among References.
	UnnamedAlternateID string `json:"a,omitzero"`
}

// AlternateID is empty if the handle has none, or nothing needs it.
func (t Target) AlternateID() string {
	if i := slices.IndexFunc(t.References, func(reference string) bool { return reference != t.Name }); i >= 0 {
		return t.References[i]
	}
	return t.UnnamedAlternateID
}
