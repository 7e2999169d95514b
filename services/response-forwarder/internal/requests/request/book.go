package request

import (
	"encoding/json"

	"example.com/ncmp/pkg/events"
)

// Page is the changing state of one chunk.
type Page struct {
	// Sent is false while the chunk is queued, when nobody has a reason to answer it.
	Sent     bool
	Outcomes Outcomes
	// Refetch asks for the open targets to be read again, by plain calls.
	Refetch bool
}

// PageKey names a chunk.
type PageKey struct {
	Request *Request
	Number  int
}

// Pages is a set of chunks. Those of one request must share one *Request.
type Pages map[PageKey]bool

// Key names the chunk that holds a position.
func (r *Request) Key(position int) PageKey {
	return PageKey{r, r.ChunkOf(position)}
}

// Book is some pages of the ledger, open for change.
type Book struct {
	Pages map[PageKey]*Page
	// Room is the storage left to each request that keeps its results, and SharedRoom that left to all.
	Room       map[*Request]int64
	SharedRoom int64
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

// NewBook returns a Book without pages or room.
func NewBook() *Book {
	return &Book{Pages: map[PageKey]*Page{}, Room: map[*Request]int64{}, Kept: map[*Request][]Kept{}}
}

// Outcome returns a target's outcome, or nil if its chunk is unsent or purged.
func (b *Book) Outcome(r *Request, position int) *Outcome {
	key := r.Key(position)
	page := b.Pages[key]
	if page == nil || !page.Sent {
		return nil
	}
	return &page.Outcomes[position-r.ChunkStarts[key.Number]]
}

// Reserve takes room for a result, if there is any.
func (b *Book) Reserve(r *Request, size int) bool {
	if int64(size) > min(b.Room[r], b.SharedRoom) {
		return false
	}
	b.Room[r] -= int64(size)
	b.SharedRoom -= int64(size)
	return true
}
