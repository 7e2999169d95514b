package request

// Page is the changing state of one chunk.
type Page struct {
	// Sent is false while the chunk is queued, when nobody has a reason to answer it.
	Sent     bool
	Outcomes Outcomes
}

// PageKey names a chunk.
type PageKey struct {
	RequestID string
	Number    int
}

// Key names the chunk that holds a position.
func (r *Request) Key(position int) PageKey {
	return PageKey{r.ID, r.ChunkOf(position)}
}

// Book is some pages of the ledger, open for change.
type Book map[PageKey]*Page

// Outcome returns a target's outcome, or nil if its chunk is unsent or purged.
func (b Book) Outcome(r *Request, position int) *Outcome {
	key := r.Key(position)
	page := b[key]
	if page == nil || !page.Sent {
		return nil
	}
	return &page.Outcomes[position-r.ChunkStarts[key.Number]]
}
