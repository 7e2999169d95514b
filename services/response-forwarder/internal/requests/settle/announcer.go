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
	sending, cancel := service.WithGrace(ctx, 2*time.Second)
	defer cancel()
	writer := s.Cluster.NewWriter(sending)
	defer func() { _ = writer.Close() }()
	service.Loop(ctx, announceInterval, s.finished, func(context.Context) error {
		due, err := s.Ledger.TakeCompletions(sending, leases.Next())
		if err != nil || len(due) == 0 {
			return err
		}
		defer s.finished.Wake() // there may be more
		deliveries := make([]Delivery, len(due))
		for i, status := range due {
			deliveries[i].Record = events.StatusOf(status).Completion()
		}
		_, letters, err := s.deliver(sending, writer, deliveries)
		if err != nil {
			_ = writer.Close()
			writer = s.Cluster.NewWriter(sending)
			return err
		}
		if err := s.DeadLetters.Write(sending, letters...); err != nil {
			return err
		}
		return s.Ledger.Announced(sending, due)
	})
}
