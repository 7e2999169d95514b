package settle

import (
	"context"
	"maps"
	"slices"
	"time"

	"github.com/prometheus/client_golang/prometheus"
	"github.com/prometheus/client_golang/prometheus/promauto"
	"github.com/rs/zerolog"

	"example.com/ncmp/pkg/kafka"
	"example.com/ncmp/services/response-forwarder/internal/ledger"
	"example.com/ncmp/services/response-forwarder/internal/request"
	"example.com/ncmp/services/response-forwarder/internal/results"
)

// Config holds a Settler's collaborators.
type Config struct {
	Ledger *ledger.Ledger
	// Clients writes to clients' topics, and to nothing else.
	Clients      *kafka.Producer
	BrokerIsWell func(context.Context) bool
	DeadLetters  *kafka.DeadLetters
	Metrics      promauto.Factory
	// Answered is told of plugins that may have room again.
	Answered func(plugins ...string)
	// Marked is told when settling has passed a mark.
	Marked func()
}

// Settler handles the result topic.
type Settler struct {
	Config
	courier                           *courier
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
		courier:       &courier{producer: config.Clients, brokerIsWell: config.BrokerIsWell, trouble: map[string]trouble{}},
		delivered:     fates.WithLabelValues("delivered"),
		undeliverable: fates.WithLabelValues("undeliverable"),
		dropped:       fates.WithLabelValues("dropped"),
	}
}

// A pass is one run through a batch of records.
type pass struct {
	*Settler
	letters []kafka.DeadLetter
	mark    time.Time
}

// Handle is a kafka.Handler. Each step can be repeated: the ledger decides
// before anything is sent, and notes a delivery only after it.
func (s *Settler) Handle(ctx context.Context, records []kafka.Record) error {
	p := &pass{Settler: s}
	claims, err := p.match(ctx, p.decode(records))
	if err != nil {
		return err
	}
	deliveries, err := p.decide(ctx, claims)
	if err != nil {
		return err
	}
	refusals, err := s.courier.deliver(ctx, deliveries)
	if err != nil {
		return err
	}
	if err := p.writeDeadLetters(ctx, deliveries, refusals); err != nil {
		return err
	}
	if err := p.note(ctx, deliveries, refusals); err != nil || p.mark.IsZero() {
		return err
	}
	defer s.Marked()
	return s.Ledger.Mark(ctx, records[0].Partition, p.mark)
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

func (p *pass) match(ctx context.Context, answers []Answer) ([]Claim, error) {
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
	claims := make([]Claim, len(answers))
	for i, answer := range answers {
		if claims[i], err = Match(answer, requests[answer.RequestID]); err != nil {
			p.reject(answer.Record, kafka.Unmatched, err.Error())
		}
	}
	return claims, nil
}

func (p *pass) decide(ctx context.Context, claims []Claim) ([]Delivery, error) {
	keys := map[request.PageKey]bool{}
	for _, claim := range claims {
		for _, position := range slices.Concat(claim.Positions...) {
			keys[claim.Request.Key(position)] = true
		}
	}
	var deliveries []Delivery
	dropped, now := 0, time.Now()
	plugins, err := p.Ledger.Edit(ctx, keys, now, func(book request.Book) {
		for _, claim := range claims {
			decision := Decide(claim, book, now)
			deliveries, dropped = append(deliveries, decision.Deliveries...), dropped+decision.Dropped
			if decision.Unasked > 0 {
				p.reject(claim.Record, kafka.Unmatched, "it answers a target that is not waiting for an answer")
			}
			if decision.Dropped > 0 {
				zerolog.Ctx(ctx).Debug().Str("request_id", claim.RequestID).Int("targets", decision.Dropped).Msg("dropped a second or late answer")
			}
		}
	})
	if err != nil {
		return nil, err
	}
	p.dropped.Add(float64(dropped))
	p.Answered(plugins...)
	return deliveries, nil
}

func (p *pass) writeDeadLetters(ctx context.Context, deliveries []Delivery, refusals []error) error {
	for i, refusal := range refusals {
		if refusal != nil {
			p.letters = append(p.letters, kafka.DeadLetter{
				Origin: deliveries[i].Origin, Outgoing: &deliveries[i].Record, Reason: kafka.Undeliverable, Details: refusal.Error(),
			})
		}
	}
	return p.DeadLetters.Write(ctx, p.letters...)
}

func (p *pass) note(ctx context.Context, deliveries []Delivery, refusals []error) error {
	keys := map[request.PageKey]bool{}
	for _, delivery := range deliveries {
		for _, target := range delivery.Targets {
			keys[delivery.Request.Key(target.Position)] = true
		}
	}
	noted := map[request.Delivery]float64{}
	_, err := p.Ledger.Edit(ctx, keys, time.Now(), func(book request.Book) {
		for i, delivery := range deliveries {
			stage := request.Delivered
			if refusals[i] != nil {
				stage = request.Undeliverable
			}
			for _, target := range delivery.Targets {
				if outcome := book.Outcome(delivery.Request, target.Position); outcome != nil && outcome.Delivery == request.Settled {
					outcome.Delivery = stage
					noted[stage]++
				}
			}
		}
	})
	if err != nil {
		return err
	}
	p.delivered.Add(noted[request.Delivered])
	p.undeliverable.Add(noted[request.Undeliverable])
	return nil
}
