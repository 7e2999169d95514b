package history

import (
	"context"
	"slices"
	"strings"
	"time"

	"example.com/ncmp/pkg/yang"
	"example.com/ncmp/pkg/yang/datapath"
	"example.com/ncmp/services/config-manager/internal/copies"
	"example.com/ncmp/services/config-manager/internal/store"
)

const (
	// eventDelay is how long after a read has found a change its event may still come.
	eventDelay  = 10 * time.Second
	maxSuspects = 1000
)

// Cause says who made a change.
type Cause struct {
	// Source is "NCMP" or "outside NCMP".
	Source string `json:"source"`
	// Time is the end of the write, or that of the event.
	Time      copies.Time `json:"time,omitzero"`
	RequestID string      `json:"requestId,omitzero"`
	Client    string      `json:"client,omitzero"`
	Comment   string      `json:"comment,omitzero"`
	Operation string      `json:"operation,omitzero"`
	Resource  string      `json:"resource,omitzero"`
	// Unknown marks a write whose outcome NCMP did not learn.
	Unknown bool `json:"outcomeUnknown,omitzero"`
	// User is the device's.
	User string `json:"user,omitzero"`
}

// suspects are the writes and events between the last read of one version and the first of another, the latest first.
type suspects struct {
	causes         []copies.Cause
	writes, events datapath.Index[int]
	// found is when the later version was.
	found copies.Time
}

func (h History) suspects(ctx context.Context, s store.Succession, schema *yang.Schema) (*suspects, error) {
	causes, err := h.Store.Causes(ctx, s.HandleID, s.From.ReadAt, s.To.At.Add(eventDelay), maxSuspects)
	return newSuspects(causes, s.To.At, schema), err
}

func newSuspects(causes []copies.Cause, found copies.Time, schema *yang.Schema) *suspects {
	s := &suspects{causes: causes, found: found}
	for i, cause := range causes {
		resource := cause.Resource
		if cause.RequestID == "" {
			s.events.Add(filterOf(resource), i)
			continue
		}
		// An RPC, or a path in a form of the plugin's own, may change anything.
		if path, err := schema.ParsePath(resource); err != nil || path.IsOperation() {
			resource = "/"
		}
		if cause.Started <= found {
			s.writes.Add(filterOf(resource), i)
		}
	}
	return s
}

// filterOf ignores case, since a client may spell a key, such as a MAC address, otherwise than the copy does.
func filterOf(resource string) datapath.Filter {
	return datapath.Filter{datapath.AppendTarget(nil, strings.ToLower(resource))}
}

// of prefers a write to an event, since NCMP's own writes have events too.
func (s *suspects) of(path string) Cause {
	leaf := filterOf(path)[0]
	if writes := s.writes.Match(nil, leaf); len(writes) > 0 {
		w := s.causes[slices.Min(writes)]
		return Cause{Source: "NCMP", Time: min(w.Finished, s.found), RequestID: w.RequestID, Client: w.Client, Comment: w.Comment, Operation: w.Operation, Resource: w.Resource, Unknown: w.Unknown}
	}
	cause := Cause{Source: "outside NCMP"}
	events := s.events.Match(nil, leaf)
	slices.Sort(events)
	// The last before the read, or else the first after it.
	for _, i := range events {
		if cause.Time, cause.User = s.causes[i].Finished, s.causes[i].User; cause.Time <= s.found {
			break
		}
	}
	return cause
}
