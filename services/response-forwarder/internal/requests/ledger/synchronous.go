package ledger

import (
	"context"
	"errors"
	"time"

	"example.com/ncmp/pkg/events"
	"example.com/ncmp/pkg/sqldb"
	ncmpv1 "example.com/ncmp/proto/ncmp/v1"
	"example.com/ncmp/services/response-forwarder/internal/requests/request"
)

// RecordWrites stores each synchronous write as a request that has finished. It passes over those that it holds.
func (l *Ledger) RecordWrites(ctx context.Context, writes []*ncmpv1.SynchronousWrite) error {
	var requests, plans, chunks [][]any
	var log writeLog
	for _, write := range writes {
		plan := request.PlanOfWrite(write)
		r, summary := plan.Request, plan.Summary()
		summary.Synchronous = true
		row, err := planRow(r, summary)
		if err != nil {
			return err
		}
		code, _ := events.Code(write.GetCode()).Number()
		outcome := request.Outcome{Delivery: request.Delivered, Code: uint16(code), SettledAt: r.Deadline.UnixMilli()}
		var tally request.Tally
		tally.Add(outcome, 1)
		log.add(r.ID, 0, events.Code(write.GetCode()), r.Accepted, r.Deadline)
		plans = append(plans, row)
		chunks = append(chunks, []any{request.ChunkID(r.ID, 0), r.ID, request.Outcomes{outcome}.Encode()})
		requests = append(requests, []any{r.ID, r.Owner, r.OnlyHandle(), r.Accepted.UnixMilli(), outcome.SettledAt, tally.Succeeded, tally.Failed, tally.Unknown})
	}
	return l.db.Tx(ctx, func(ctx context.Context, tx *sqldb.Tx) error {
		return errors.Join(
			tx.ExecEach(ctx, `
				INSERT INTO requests (id, owner, handle_id, accepted_at, deadline, finished_at, succeeded, failed, unknown,
					total, topic, correlation_id, keep, completion, open_chunks, largest_body, body_bytes)
				VALUES ($1, $2, $3, $4, $5, $5, $6, $7, $8, 1, '', '', FALSE, FALSE, 0, 0, 0) ON CONFLICT DO NOTHING`, requests),
			tx.ExecEach(ctx, `INSERT INTO request_plans (`+planColumns+`) VALUES ($1, $2, $3) ON CONFLICT DO NOTHING`, plans),
			tx.ExecEach(ctx, `
				INSERT INTO chunks (id, request_id, outcomes, number, plugin, size, state, unanswered)
				VALUES ($1, $2, $3, 0, '', 1, 'done', 0) ON CONFLICT DO NOTHING`, chunks),
			log.store(ctx, tx, time.Now()),
		)
	})
}
