package coordinator

import (
	"context"
	"errors"
	"slices"
	"time"

	"github.com/rs/zerolog"

	"example.com/ncmp/internal/problem"
	"example.com/ncmp/pkg/backoff"
	"example.com/ncmp/pkg/kafka"
	"example.com/ncmp/pkg/sqldb"
	"example.com/ncmp/services/subscription-coordinator/internal/request"
	"example.com/ncmp/services/subscription-coordinator/internal/store"
	"example.com/ncmp/services/subscription-coordinator/internal/subscription"
)

// The purposes of the two consumer groups.
const (
	RequestsGroup = "subscriptions"
	RepliesGroup  = "subscription-replies"
)

// repliesPerStep lets the replies for a large subscription share one reading of it.
const repliesPerStep = 16

// HandleRequests is the kafka.Handler of the clients' topic. It rides out an
// outage itself, since a batch that came again would repeat its earlier requests.
func (c *Coordinator) HandleRequests(ctx context.Context, records []kafka.Record) error {
	for _, record := range records {
		once := *c
		once.Store = c.Store.Handling(record)
		for failures := 1; ; failures++ {
			err := once.handleRequest(ctx, record)
			if errors.Is(err, sqldb.ErrRejected) {
				err = c.deadLetterRejected(ctx, record, err)
			}
			if err == nil || errors.Is(err, store.ErrHandled) {
				break
			}
			zerolog.Ctx(ctx).Warn().Err(err).Int32("partition", record.Partition).Int64("offset", record.Offset).Msg("will handle the request again")
			if !backoff.Outage().Wait(ctx, failures) {
				return err
			}
		}
	}
	return nil
}

func (c *Coordinator) handleRequest(ctx context.Context, record kafka.Record) error {
	r, err := request.FromRecord(record, c.Limits)
	switch {
	case err != nil:
	case r.Delete:
		_, err = c.Delete(ctx, r)
	default:
		_, _, err = c.Create(ctx, r)
	}
	refusal, refused := errors.AsType[*problem.Problem](err)
	switch {
	case !refused:
		return err
	case r.ID == "":
		return c.DeadLetters.Write(ctx, kafka.DeadLetter{Origin: record, Reason: kafka.Unreadable, Details: request.Reason(refusal)})
	}
	// Through the outbox too, so that it keeps its place among the id's other outcomes.
	return c.commit(ctx, func(subscription.Source) (subscription.Effects, error) {
		return subscription.Effects{Outcomes: []subscription.Outcome{subscription.Refused(r, request.Reason(refusal), time.Now())}}, nil
	})
}

// HandleReplies is the kafka.Handler of the plugins' topic.
func (c *Coordinator) HandleReplies(ctx context.Context, records []kafka.Record) error {
	for some := range slices.Chunk(records, repliesPerStep) {
		if err := c.handleReplies(ctx, some); err != nil {
			return err
		}
	}
	return nil
}

// handleReplies takes one step for all records, or one for each if the database rejects that.
func (c *Coordinator) handleReplies(ctx context.Context, records []kafka.Record) error {
	var dead []kafka.DeadLetter
	err := c.decide(ctx, func(d *subscription.Draft) error {
		for _, record := range records {
			if reply, err := subscription.ReadReply(record); err != nil {
				dead = append(dead, kafka.DeadLetter{Origin: record, Reason: kafka.Unreadable, Details: err.Error()})
			} else if err := d.Reply(reply); err != nil {
				dead = append(dead, kafka.DeadLetter{Origin: record, Reason: kafka.Unmatched, Details: err.Error()})
			}
		}
		return nil
	})
	switch {
	case err == nil:
		return c.DeadLetters.Write(ctx, dead...)
	case !errors.Is(err, sqldb.ErrRejected):
		return err
	case len(records) == 1:
		return c.deadLetterRejected(ctx, records[0], err)
	}
	for one := range slices.Chunk(records, 1) {
		if err := c.handleReplies(ctx, one); err != nil {
			return err
		}
	}
	return nil
}

// deadLetterRejected logs the database's own message, which may quote other rows.
func (c *Coordinator) deadLetterRejected(ctx context.Context, record kafka.Record, cause error) error {
	zerolog.Ctx(ctx).Error().Err(cause).Int32("partition", record.Partition).Int64("offset", record.Offset).Msg("cannot store a record")
	return c.DeadLetters.Write(ctx, kafka.DeadLetter{Origin: record, Reason: kafka.Unreadable, Details: sqldb.ErrRejected.Error()})
}
