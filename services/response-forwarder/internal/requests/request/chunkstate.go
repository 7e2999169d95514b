package request

import (
	"encoding/json"

	"example.com/ncmp/pkg/events"
)

// ChunkState is the changing state of one chunk.
type ChunkState struct {
	// Sent is false while the chunk is queued, when nobody has a reason to answer it.
	Sent     bool
	Outcomes Outcomes
	// Refetch asks for the open targets to be read again, by plain calls.
	Refetch bool
}

// ChunkKey names a chunk.
type ChunkKey struct {
	Request *Request
	Number  int
}

// ChunkKeys is a set of chunks. Those of one request must share one *Request.
type ChunkKeys map[ChunkKey]bool

// Key names the chunk that holds a position.
func (r *Request) Key(position int) ChunkKey {
	return ChunkKey{r, r.ChunkOf(position)}
}

// ChunkStates is some chunks of the ledger, locked for change.
type ChunkStates struct {
	Chunks map[ChunkKey]*ChunkState
	// FreeBytes is the storage left to each request that keeps its results, and SharedFreeBytes that left to all.
	FreeBytes       map[*Request]int64
	SharedFreeBytes int64
	// Kept are the results to store.
	Kept map[*Request][]Kept
}

// Kept is a result as it is stored, and the targets that share it.
type Kept struct {
	Positions []int
	Code      events.Code
	Message   string
	Result    json.RawMessage
}

// Size is what the result counts against the storage limits.
func (k Kept) Size() int {
	return len(k.Message) + len(k.Result)
}

// NewChunkStates returns a ChunkStates without chunks or free storage.
func NewChunkStates() *ChunkStates {
	return &ChunkStates{Chunks: map[ChunkKey]*ChunkState{}, FreeBytes: map[*Request]int64{}, Kept: map[*Request][]Kept{}}
}

// Outcome returns a target's outcome, or nil if its chunk is unsent or purged.
func (s *ChunkStates) Outcome(r *Request, position int) *Outcome {
	key := r.Key(position)
	chunk := s.Chunks[key]
	if chunk == nil || !chunk.Sent {
		return nil
	}
	return &chunk.Outcomes[position-r.ChunkStarts[key.Number]]
}

// Reserve takes storage for a result, if enough is free.
func (s *ChunkStates) Reserve(r *Request, size int) bool {
	if int64(size) > min(s.FreeBytes[r], s.SharedFreeBytes) {
		return false
	}
	s.FreeBytes[r] -= int64(size)
	s.SharedFreeBytes -= int64(size)
	return true
}
