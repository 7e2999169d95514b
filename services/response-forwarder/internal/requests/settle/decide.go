package settle

import (
	"fmt"
	"slices"
	"strings"
	"time"

	"example.com/ncmp/pkg/events"
	"example.com/ncmp/services/response-forwarder/internal/requests/request"
)

// alwaysKeptBytes is the size up to which a result without device data is kept
// even when the storage is full, since 112 would hide what happened.
const alwaysKeptBytes = 32 << 10

// Decision is what follows from a match.
type Decision struct {
	// Deliveries are to be sent to the client's topic.
	Deliveries []Delivery
	// Dropped counts the targets that another record had settled.
	Dropped int
	// Unasked counts the targets that no plugin was asked about.
	Unasked int
}

// Decide settles the match's open targets in states. A replay of the same record
// wins the same targets at the same time, and so gives the same deliveries.
func Decide(match Match, states *request.ChunkStates, now time.Time) Decision {
	d := decider{match: match, states: states, fresh: map[int]bool{}}
	d.winning = request.Outcome{Delivery: request.Settled, Winner: match.fingerprint(), SettledAt: now.UnixMilli()}
	var entries []entry
	for _, part := range match.Parts {
		if won := d.win(part); len(won) > 0 {
			entries = append(entries, d.entry(part, won))
		}
	}
	if !d.undelivered {
		return d.Decision
	}
	deliveries := render(match, entries, time.UnixMilli(d.settledAt))
	for _, delivery := range deliveries {
		for _, result := range delivery.Results {
			d.note(result)
		}
	}
	if match.Request.Topic != "" {
		d.Deliveries = deliveries
	}
	return d.Decision
}

type decider struct {
	Decision
	match   Match
	states  *request.ChunkStates
	winning request.Outcome

	// fresh has the targets that are won. It is true for those settled now, and not by an earlier run through this record.
	fresh       map[int]bool
	undelivered bool
	settledAt   int64
}

// win returns the targets that are this record's, now or since an earlier run.
func (d *decider) win(part Part) (won []int) {
	r := d.match.Request
	for _, position := range part.Positions {
		outcome, fresh := d.states.Outcome(r, position), false
		switch {
		case outcome == nil:
			d.Unasked++
			continue
		case outcome.Delivery == request.Open && part.Unpublished:
			d.states.Chunks[r.Key(position)].Refetch = true
			continue
		case outcome.Delivery == request.Open:
			*outcome, fresh = d.winning, true
		}
		if _, repeated := d.fresh[position]; repeated || part.Unpublished || outcome.Winner != d.winning.Winner {
			d.Dropped++
			continue
		}
		won, d.fresh[position] = append(won, position), fresh
		d.undelivered, d.settledAt = d.undelivered || outcome.Delivery == request.Settled, outcome.SettledAt
	}
	return won
}

// entry is what the client is told. Whether storage was free for it is asked once, and then remembered.
func (d *decider) entry(part Part, won []int) entry {
	r, response := d.match.Request, part.Response
	if part.Large != nil {
		response = tooLarge(response, r.Link(*part.Large).Data())
	}
	unstored := d.states.Outcome(r, won[0]).Unstored
	if d.fresh[won[0]] {
		size := len(response.StatusMessage) + len(response.Result)
		isData := response.StatusCode.Succeeded() && len(response.Result) > 0 && !r.OperationAt(won[0]).IsWrite()
		unstored = part.Large != nil && !part.Stored || r.Keep && (isData || size > alwaysKeptBytes) && !d.states.Reserve(r, size)
	}
	for _, position := range won {
		d.states.Outcome(r, position).Unstored = unstored
	}
	if unstored {
		response = tooLarge(response, nil)
	}
	part.Response = response
	return newEntry(r, part, won, unstored || part.Large != nil)
}

// note gives the targets that are settled now their code, and keeps their result.
func (d *decider) note(result request.Kept) {
	r := d.match.Request
	result.Positions = slices.DeleteFunc(slices.Clone(result.Positions), func(position int) bool { return !d.fresh[position] })
	for _, position := range result.Positions {
		outcome := d.states.Outcome(r, position)
		outcome.Code = storedCode(result.Code)
		if r.Topic == "" {
			outcome.Delivery = request.Delivered
		}
		d.fresh[position] = false // its mentions can span two records
	}
	if r.Keep && r.Expected > 0 && len(result.Positions) > 0 {
		// A plugin's code may be any text, and the ledger's column takes no NUL.
		result.Code = events.Code(fmt.Sprintf("%.100s", strings.ReplaceAll(string(result.Code), "\x00", "\uFFFD")))
		d.states.Kept[r] = append(d.states.Kept[r], result)
	}
}

func storedCode(code events.Code) uint16 {
	number, ok := code.Number()
	if !ok {
		number, _ = events.UnknownError.Number()
	}
	return uint16(number)
}
