package settle

import (
	"context"
	"maps"
	"slices"
	"time"

	"github.com/rs/zerolog"

	"example.com/ncmp/pkg/kafka"
	"example.com/ncmp/services/response-forwarder/internal/requests/request"
	"example.com/ncmp/services/response-forwarder/internal/requests/results"
)

// A batch is consecutive records of one partition.
type batch struct {
	records []kafka.Record
	// more has the records that follow.
	more <-chan []kafka.Record
	verdicts
}

// verdicts are what follows from some records.
type verdicts struct {
	deliveries []Delivery
	letters    []kafka.DeadLetter
	// mark is the time of the last mark, or zero.
	mark time.Time
}

func (v *verdicts) reject(record kafka.Record, reason kafka.Reason, details string) {
	v.letters = append(v.letters, kafka.DeadLetter{Origin: record, Reason: reason, Details: details})
}

func (v *verdicts) add(later verdicts) {
	v.deliveries, v.letters = append(v.deliveries, later.deliveries...), append(v.letters, later.letters...)
	if !later.mark.IsZero() {
		v.mark = later.mark
	}
}

func (b *batch) size() (bytes int) {
	for i := range b.records {
		bytes += len(b.records[i].Value)
	}
	return bytes
}

// topUp adds the records that have come while the batch waited for its transaction.
func (b *batch) topUp() {
	select {
	case records := <-b.more:
		b.records = append(b.records, records...)
	default:
	}
	b.more = nil // or each attempt in an outage would add some
}

func countRecords(batches []*batch) (count int) {
	for _, b := range batches {
		count += len(b.records)
	}
	return count
}

// A candidate is an answer on its way to the ledger, and the batch that gets its verdicts.
type candidate struct {
	Match
	of *batch
}

// A requestFinder is Ledger.Requests, or like it.
type requestFinder func(ctx context.Context, ids []string) (map[string]*request.Request, error)

// decide settles the batches' records in one transaction, and replaces their verdicts.
func (s *Settler) decide(ctx context.Context, find requestFinder, batches ...*batch) error {
	defer s.Backpressure.Step()()
	candidates := decode(batches)
	keys, err := s.match(ctx, find, candidates)
	if err != nil {
		return err
	}
	dropped, now := 0, time.Now()
	err = s.edit(ctx, keys, now, func(states *request.ChunkStates) {
		for i := range candidates {
			c := &candidates[i]
			decision := Decide(c.Match, states, now)
			c.of.deliveries, dropped = append(c.of.deliveries, decision.Deliveries...), dropped+decision.Dropped
			if decision.Unasked > 0 {
				c.of.reject(c.Record, kafka.Unmatched, "it answers a target that is not waiting for an answer")
			}
			if decision.Dropped > 0 {
				zerolog.Ctx(ctx).Debug().Str("request_id", c.RequestID).Int("targets", decision.Dropped).Msg("dropped a second or late answer")
			}
		}
	})
	if err == nil {
		s.dropped.Add(float64(dropped))
	}
	return err
}

func decode(batches []*batch) []candidate {
	candidates := make([]candidate, 0, countRecords(batches))
	for _, b := range batches {
		b.verdicts = verdicts{deliveries: make([]Delivery, 0, len(b.records))}
		for _, record := range b.records {
			if at, isMark := results.MarkTime(record); isMark {
				b.mark = at
			} else if answer, err := Decode(record); err != nil {
				b.reject(record, kafka.Unreadable, err.Error())
			} else {
				candidates = append(candidates, candidate{Match{Answer: answer}, b})
			}
		}
	}
	return candidates
}

// match finds the candidates' targets, stores the results that are too large to deliver, and returns the chunks to lock.
func (s *Settler) match(ctx context.Context, find requestFinder, candidates []candidate) (request.ChunkKeys, error) {
	ids := map[string]bool{}
	for i := range candidates {
		if c := &candidates[i]; !ids[c.RequestID] && c.mayBeOurs() {
			ids[c.RequestID] = true
		}
	}
	requests, err := find(ctx, slices.Collect(maps.Keys(ids)))
	if err != nil {
		return nil, err
	}
	keys := request.ChunkKeys{}
	for i := range candidates {
		c := &candidates[i]
		if c.Match, err = MatchTargets(c.Answer, requests[c.RequestID]); err != nil {
			c.of.reject(c.Record, kafka.Unmatched, err.Error())
		}
		for j := range c.Parts {
			part := &c.Parts[j]
			for _, position := range part.Positions {
				keys[c.Request.Key(position)] = true
			}
			if part.Large == nil {
				continue
			}
			if part.Stored, err = s.Ledger.StoreLarge(ctx, c.RequestID, *part.Large); err != nil {
				return nil, err
			}
		}
	}
	return keys, nil
}
