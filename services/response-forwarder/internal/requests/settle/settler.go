package settle

import (
	"context"
	"errors"
	"maps"
	"slices"
	"time"

	"github.com/prometheus/client_golang/prometheus"
	"github.com/prometheus/client_golang/prometheus/promauto"
	"github.com/rs/zerolog"

	"example.com/ncmp/internal/lease"
	"example.com/ncmp/pkg/kafka"
	"example.com/ncmp/pkg/service"
	"example.com/ncmp/pkg/sqldb"
	"example.com/ncmp/services/response-forwarder/internal/requests/ledger"
	"example.com/ncmp/services/response-forwarder/internal/requests/request"
	"example.com/ncmp/services/response-forwarder/internal/requests/results"
)

// Config holds a Settler's collaborators.
type Config struct {
	Ledger *ledger.Ledger
	TopicSink
	Leases  lease.Settings
	Metrics promauto.Factory
	// Answered is told of plugins that may have capacity again.
	Answered func(plugins ...string)
	// Marked is told when settling has passed a mark.
	Marked func()
}

// Settler handles the result topic.
type Settler struct {
	Config
	finished                          service.Signal
	delivered, undeliverable, dropped prometheus.Counter
}

// New returns a Settler.
func New(config Config) *Settler {
	fates := config.Metrics.NewCounterVec(prometheus.CounterOpts{
		Name: "ncmp_results_total",
		Help: "Results for targets: delivered, undeliverable, or dropped as a second or late answer.",
	}, []string{"fate"})
	return &Settler{
		Config:        config,
		finished:      service.NewSignal(),
		delivered:     fates.WithLabelValues("delivered"),
		undeliverable: fates.WithLabelValues("undeliverable"),
		dropped:       fates.WithLabelValues("dropped"),
	}
}

// A pass is one run through a batch of records.
type pass struct {
	*Settler
	receipt
	letters []kafka.DeadLetter
}

// Work is a kafka.Worker. Each step can be repeated: the ledger decides before
// anything is sent, and notes a delivery only after it.
func (s *Settler) Work(ctx context.Context, claim *kafka.Claim) error {
	receipts, stopped := make(chan receipt, maxUnnoted), make(chan struct{})
	go func() {
		defer close(stopped)
		s.keepReceipts(ctx, claim, receipts)
	}()
	defer func() {
		close(receipts)
		<-stopped
	}()
	for records := range claim.Batches {
		var p *pass
		if !claim.Persist(ctx, func() error {
			p = &pass{Settler: s, receipt: receipt{nextOffset: records[len(records)-1].Offset + 1}}
			return p.runIsolating(ctx, records)
		}) {
			break
		}
		select {
		case receipts <- p.receipt:
		case <-stopped:
			return nil
		}
	}
	return nil
}

// runIsolating keeps a record that the database rejects from holding its partition up. Its targets then time out.
func (p *pass) runIsolating(ctx context.Context, records []kafka.Record) error {
	p.letters = nil
	err := p.run(ctx, records)
	switch half := len(records) / 2; {
	case !errors.Is(err, sqldb.ErrRejected):
		return err
	case half == 0:
		zerolog.Ctx(ctx).Error().Err(err).Int64("offset", records[0].Offset).Msg("cannot store a result")
		return p.DeadLetters.Write(ctx, kafka.DeadLetter{Origin: records[0], Reason: kafka.Unreadable, Details: sqldb.ErrRejected.Error()})
	default:
		if err := p.runIsolating(ctx, records[:half]); err != nil {
			return err
		}
		return p.runIsolating(ctx, records[half:])
	}
}

func (p *pass) run(ctx context.Context, records []kafka.Record) error {
	matches, err := p.match(ctx, p.decode(records))
	if err != nil {
		return err
	}
	if err := p.storeLarge(ctx, matches); err != nil {
		return err
	}
	deliveries, err := p.decide(ctx, matches)
	if err != nil {
		return err
	}
	endSpans := traceDeliveries(ctx, deliveries)
	refusals, err := p.deliver(ctx, deliveries)
	endSpans(refusals)
	if err != nil {
		return err
	}
	p.add(deliveries, refusals)
	return p.DeadLetters.Write(ctx, p.letters...)
}

func (p *pass) reject(record kafka.Record, reason kafka.Reason, details string) {
	p.letters = append(p.letters, kafka.DeadLetter{Origin: record, Reason: reason, Details: details})
}

func (p *pass) decode(records []kafka.Record) []Answer {
	answers := make([]Answer, 0, len(records))
	for _, record := range records {
		if at, isMark := results.MarkTime(record); isMark {
			p.mark = at
		} else if answer, err := Decode(record); err != nil {
			p.reject(record, kafka.Unreadable, err.Error())
		} else {
			answers = append(answers, answer)
		}
	}
	return answers
}

func (p *pass) match(ctx context.Context, answers []Answer) ([]Match, error) {
	ids := map[string]bool{}
	for _, answer := range answers {
		if answer.mayBeOurs() {
			ids[answer.RequestID] = true
		}
	}
	requests, err := p.Ledger.Requests(ctx, slices.Collect(maps.Keys(ids)))
	if err != nil {
		return nil, err
	}
	matches := make([]Match, len(answers))
	for i, answer := range answers {
		if matches[i], err = MatchTargets(answer, requests[answer.RequestID]); err != nil {
			p.reject(answer.Record, kafka.Unmatched, err.Error())
		}
	}
	return matches, nil
}

func (p *pass) storeLarge(ctx context.Context, matches []Match) (err error) {
	for _, match := range matches {
		for i, part := range match.Parts {
			if part.Large == nil {
				continue
			}
			if match.Parts[i].Stored, err = p.Ledger.StoreLarge(ctx, match.RequestID, *part.Large); err != nil {
				return err
			}
		}
	}
	return nil
}

// edit passes on what an edit of the ledger has set going.
func (s *Settler) edit(ctx context.Context, keys request.ChunkKeys, now time.Time, edit func(*request.ChunkStates)) error {
	edited, err := s.Ledger.Edit(ctx, keys, now, edit)
	if err != nil {
		return err
	}
	s.Answered(edited.Plugins...)
	if edited.Completed {
		s.finished.Wake()
	}
	return nil
}

func (p *pass) decide(ctx context.Context, matches []Match) ([]Delivery, error) {
	keys := request.ChunkKeys{}
	for _, match := range matches {
		for _, part := range match.Parts {
			for _, position := range part.Positions {
				keys[match.Request.Key(position)] = true
			}
		}
	}
	var deliveries []Delivery
	dropped, now := 0, time.Now()
	err := p.edit(ctx, keys, now, func(states *request.ChunkStates) {
		for _, match := range matches {
			decision := Decide(match, states, now)
			deliveries, dropped = append(deliveries, decision.Deliveries...), dropped+decision.Dropped
			if decision.Unasked > 0 {
				p.reject(match.Record, kafka.Unmatched, "it answers a target that is not waiting for an answer")
			}
			if decision.Dropped > 0 {
				zerolog.Ctx(ctx).Debug().Str("request_id", match.RequestID).Int("targets", decision.Dropped).Msg("dropped a second or late answer")
			}
		}
	})
	if err != nil {
		return nil, err
	}
	p.dropped.Add(float64(dropped))
	return deliveries, nil
}
