package settle

import (
	"context"
	"time"

	"example.com/ncmp/pkg/events"
	"example.com/ncmp/pkg/service"
)

// announceInterval is how soon a replica notices completions that another has left.
const announceInterval = time.Second

// Announce sends completion events until ctx ends. One is due only once the
// broker has acknowledged its request's last result, whose key it shares.
func (s *Settler) Announce(ctx context.Context) {
	leases := s.Leases.Standard()
	service.Loop(ctx, announceInterval, s.finished, func(ctx context.Context) error {
		ctx, cancel := service.WithGrace(ctx, 2*time.Second)
		defer cancel()
		due, err := s.Ledger.TakeCompletions(ctx, leases.Next())
		if err != nil || len(due) == 0 {
			return err
		}
		defer s.finished.Wake() // there may be more
		deliveries := make([]Delivery, len(due))
		for i, status := range due {
			deliveries[i].Record = events.StatusOf(status).Completion()
		}
		if _, err := s.deliver(ctx, deliveries); err != nil {
			return err
		}
		return s.Ledger.Announced(ctx, due)
	})
}
