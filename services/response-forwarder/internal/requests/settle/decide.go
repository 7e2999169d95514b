package settle

import (
	"slices"
	"time"

	"example.com/ncmp/pkg/events"
	"example.com/ncmp/services/response-forwarder/internal/requests/request"
)

// alwaysKeptBytes is the size up to which a result without device data is kept
// even when the storage is full, since 112 would hide what happened.
const alwaysKeptBytes = 32 << 10

// Decision is what follows from a claim.
type Decision struct {
	// Deliveries are to be sent to the client's topic.
	Deliveries []Delivery
	// Dropped counts the targets that another record had settled.
	Dropped int
	// Unasked counts the targets that no plugin was asked about.
	Unasked int
}

// Decide settles the claim's open targets in book. A replay of the same record
// wins the same targets at the same time, and so gives the same deliveries.
func Decide(claim Match, book *request.ChunkStates, now time.Time) Decision {
	d := decider{claim: claim, book: book, seen: map[int]bool{}, fresh: map[int]bool{}}
	d.winning = request.Outcome{Delivery: request.Settled, Winner: claim.fingerprint(), SettledAt: now.UnixMilli()}
	var entries []entry
	for _, part := range claim.Parts {
		if won := d.win(part); len(won) > 0 {
			entries = append(entries, d.entry(part, won))
		}
	}
	if !d.undelivered {
		return d.Decision
	}
	deliveries := render(claim, entries, time.UnixMilli(d.settledAt))
	for _, delivery := range deliveries {
		for _, result := range delivery.Results {
			d.note(result)
		}
	}
	if claim.Request.Topic != "" {
		d.Deliveries = deliveries
	}
	return d.Decision
}

type decider struct {
	Decision
	claim   Match
	book    *request.ChunkStates
	winning request.Outcome

	seen        map[int]bool
	fresh       map[int]bool // settled now, and not by an earlier run through this record
	undelivered bool
	settledAt   int64
}

// win returns the targets that are this record's, now or since an earlier run.
func (d *decider) win(part Part) (won []int) {
	r := d.claim.Request
	for _, position := range part.Positions {
		outcome := d.book.Outcome(r, position)
		switch {
		case outcome == nil:
			d.Unasked++
			continue
		case outcome.Delivery == request.Open && part.Unpublished:
			d.book.Chunks[r.Key(position)].Refetch = true
			continue
		case outcome.Delivery == request.Open:
			*outcome, d.fresh[position] = d.winning, true
		}
		if part.Unpublished || outcome.Winner != d.winning.Winner || d.seen[position] {
			d.Dropped++
			continue
		}
		won, d.seen[position] = append(won, position), true
		d.undelivered, d.settledAt = d.undelivered || outcome.Delivery == request.Settled, outcome.SettledAt
	}
	return won
}

// entry is what the client is told. Whether there was room to store it is asked once, and then remembered.
func (d *decider) entry(part Part, won []int) entry {
	r, response := d.claim.Request, part.Response
	if part.Large != nil {
		response = tooLarge(response, r.Link(*part.Large).Data())
	}
	unstored := d.book.Outcome(r, won[0]).Unstored
	if d.fresh[won[0]] {
		size := len(response.StatusMessage) + len(response.Result)
		isData := response.StatusCode.Succeeded() && len(response.Result) > 0 && !r.OperationAt(won[0]).IsWrite()
		unstored = part.Large != nil && !part.Stored || r.Keep && (isData || size > alwaysKeptBytes) && !d.book.Reserve(r, size)
	}
	for _, position := range won {
		d.book.Outcome(r, position).Unstored = unstored
	}
	if unstored {
		response = tooLarge(response, nil)
	}
	return newEntry(r, response, won, unstored || part.Large != nil)
}

// note gives the targets that are settled now their code, and keeps their result.
func (d *decider) note(result request.Kept) {
	r := d.claim.Request
	result.Positions = slices.DeleteFunc(slices.Clone(result.Positions), func(position int) bool { return !d.fresh[position] })
	for _, position := range result.Positions {
		outcome := d.book.Outcome(r, position)
		if outcome.Code = storedCode(result.Code); r.Topic == "" {
			outcome.Delivery = request.Delivered
		}
		delete(d.fresh, position) // its mentions can span two records
	}
	if r.Keep && r.Expected > 0 && len(result.Positions) > 0 {
		d.book.Kept[r] = append(d.book.Kept[r], result)
	}
}

func storedCode(code events.Code) uint16 {
	number, ok := code.Number()
	if !ok {
		number, _ = events.UnknownError.Number()
	}
	return uint16(number)
}
