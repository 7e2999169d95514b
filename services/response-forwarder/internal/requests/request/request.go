// Package request describes an accepted request, and plans it. It does no I/O.
package request

import (
	"fmt"
	"hash/maphash"
	"slices"
	"sync"
	"time"

	"example.com/ncmp/pkg/dmi"
	"example.com/ncmp/pkg/events"
	"example.com/ncmp/pkg/tracing"
	dmiv1 "example.com/ncmp/proto/dmi/v1"
)

// Request is what never changes about an accepted request. The ledger stores
// it as JSON, so the tags are a storage format.
type Request struct {
	ID string `json:"id"`
	// Single is one operation on one handle, answered by a forwardedEvent rather than DataOperationEvents.
	Single bool `json:"single,omitzero"`
	// Topic is empty for a request whose results are only kept.
	Topic      string `json:"topic"`
	Keep       bool   `json:"keep,omitzero"`
	Completion bool   `json:"completion,omitzero"`
	// CorrelationID is the client's own id for a request by message.
	CorrelationID string    `json:"correlationId,omitzero"`
	GatewayURL    string    `json:"gatewayUrl,omitzero"`
	MaxFailures   int       `json:"maxFailures,omitzero"`
	Accept        string    `json:"accept,omitzero"`
	Accepted      time.Time `json:"accepted"`
	Deadline      time.Time `json:"deadline"`
	// Owner is the authenticated client, and SealedToken its bearer token as dmi.Settings sealed it.
	Owner       string `json:"owner,omitzero"`
	SealedToken []byte `json:"sealedToken,omitzero"`
	// Policy is set if the policy executor must allow each write.
	Policy *PolicyCheck `json:"policy,omitzero"`
	// MaxRecordBytes is the topic's limit at acceptance. Being fixed, it makes
	// every delivery of a result agree on whether that is too large.
	MaxRecordBytes int `json:"maxRecordBytes"`
	// Trace is the span of the acceptance. Every result names it.
	Trace tracing.Parent `json:"trace,omitzero"`
	// Expected counts the targets as the client wrote them, repeats included.
	Expected   int         `json:"expected"`
	Operations []Operation `json:"operations"`
	// Targets are grouped by chunk. A target's index here is its position.
	Targets Targets `json:"targets"`
	// ChunkStarts holds the position of each chunk's first target.
	ChunkStarts []int `json:"chunkStarts"`
	// SharedHandles says that each handle is stored once, and not with each of its targets.
	SharedHandles bool `json:"sharedHandles,omitzero"`
	// HandleBytes is what its handles count as stored until it finishes. It is 0 where they are small.
	HandleBytes int64 `json:"handleBytes,omitzero"`

	indexOnce sync.Once
	byWireID  map[string]int
	byName    []int32 // by operation and name, with linear probing: a position plus 1, or 0

	alternatesOnce sync.Once
	byAlternateID  map[string]string // handle ids
}

// PolicyCheck holds the client's Authorization header, if the gateway has sealed it.
type PolicyCheck struct {
	SealedAuthorization []byte `json:"sealedAuthorization,omitzero"`
}

// Operation is one read or write, of any number of targets.
type Operation struct {
	ID string `json:"id"`
	// WireID is what plugins see. Unlike ID, it is unique within the request.
	WireID     string `json:"wireId"`
	Datastore  string `json:"datastore"`
	Identifier string `json:"identifier,omitzero"`
	Options    string `json:"options,omitzero"`
	// Write is UNSPECIFIED for a read. A write's body is stored apart.
	Write    dmiv1.WriteOperation `json:"write,omitzero"`
	DataType string               `json:"dataType,omitzero"`
	// DataBytes and DataSHA256 outlast the body.
	DataBytes  int64  `json:"dataBytes,omitzero"`
	DataSHA256 string `json:"dataSha256,omitzero"`
}

// IsWrite tells a write from a read.
func (o Operation) IsWrite() bool {
	return o.Write != dmiv1.WriteOperation_WRITE_OPERATION_UNSPECIFIED
}

// Kind is read, create, update, patch or delete.
func (o Operation) Kind() string {
	if !o.IsWrite() {
		return "read"
	}
	return dmi.OperationName(o.Write)
}

// Writes tells whether any of its operations is a write.
func (r *Request) Writes() bool {
	return slices.ContainsFunc(r.Operations, Operation.IsWrite)
}

// Resource is the operation as plugins take it.
func (o Operation) Resource() *dmiv1.Resource {
	return &dmiv1.Resource{Datastore: o.Datastore, Identifier: o.Identifier, Options: o.Options}
}

// OperationAt returns the operation of the target at a position.
func (r *Request) OperationAt(position int) Operation {
	return r.Operations[r.Targets.Operation(position)]
}

// Link leads to a stored result of this request.
func (r *Request) Link(large Large) events.Link {
	return events.Link{
		URL:  r.GatewayURL + "/ncmp/v1/requests/" + r.ID + "/results/" + large.SHA256,
		Size: len(large.Body), SHA256: large.SHA256, ContentType: large.ContentType,
	}
}

// Find returns the position of the target that a plugin's answer names.
func (r *Request) Find(wireID, name string) (position int, found bool) {
	r.indexOnce.Do(r.index)
	operation, found := r.byWireID[wireID]
	if !found {
		return 0, false
	}
	slot := *r.slotOf(operation, name)
	return max(0, int(slot)-1), slot > 0
}

// FindByAlternateID is Find for the few plugins that name targets so.
func (r *Request) FindByAlternateID(wireID, alternateID string) (position int, found bool) {
	r.alternatesOnce.Do(func() {
		r.byAlternateID = map[string]string{}
		for _, t := range r.Targets.All() {
			if alternate := t.AlternateID(); alternate != "" {
				r.byAlternateID[alternate] = t.Name
			}
		}
	})
	if id, known := r.byAlternateID[alternateID]; known {
		return r.Find(wireID, id)
	}
	return 0, false
}

// index makes a hash table of positions, since a map would triple the memory of a large request.
func (r *Request) index() {
	r.byWireID = make(map[string]int, len(r.Operations))
	for i, operation := range r.Operations {
		r.byWireID[operation.WireID] = i
	}
	r.byName = make([]int32, 2*r.Targets.Len()+1)
	for position := range r.Targets.Len() {
		*r.slotOf(r.Targets.Operation(position), r.Targets.Name(position)) = int32(position + 1)
	}
}

var hashSeed = maphash.MakeSeed()

// slotOf returns the slot that has a target, or the free one where it belongs.
func (r *Request) slotOf(operation int, name string) *int32 {
	type key struct {
		operation int
		name      string
	}
	for i := maphash.Comparable(hashSeed, key{operation, name}); ; i++ {
		slot := &r.byName[i%uint64(len(r.byName))]
		if position := int(*slot) - 1; position < 0 || r.Targets.Name(position) == name && r.Targets.Operation(position) == operation {
			return slot
		}
	}
}

// ChunkOf returns the number of the chunk that holds a position.
func (r *Request) ChunkOf(position int) int {
	number, isFirst := slices.BinarySearch(r.ChunkStarts, position)
	if isFirst {
		return number
	}
	return number - 1
}

// ChunkRange returns the positions of a chunk, from first up to but without end.
func (r *Request) ChunkRange(number int) (first, end int) {
	if number+1 < len(r.ChunkStarts) {
		return r.ChunkStarts[number], r.ChunkStarts[number+1]
	}
	return r.ChunkStarts[number], r.Targets.Len()
}

// ChunkID is a chunk's key in the ledger.
func ChunkID(requestID string, number int) string {
	return fmt.Sprintf("%s/%07d", requestID, number)
}
