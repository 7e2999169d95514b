package ledger

import (
	"cmp"
	"context"
	"fmt"
	"math"
	"slices"

	"google.golang.org/protobuf/proto"

	"example.com/ncmp/internal/lease"
	"example.com/ncmp/pkg/events"
	"example.com/ncmp/pkg/sqldb"
	dmiv1 "example.com/ncmp/proto/dmi/v1"
	ncmpv1 "example.com/ncmp/proto/ncmp/v1"
	"example.com/ncmp/services/response-forwarder/internal/requests/request"
)

// Lease is a replica's hold on chunks.
type Lease = lease.Term

// Work is a chunk that this replica holds.
type Work struct {
	ChunkID string
	Request *request.Request
	Plugin  string
	// Verdict is the code for the open targets of a chunk that is closing.
	Verdict events.Code
	// Refetch asks for plain calls, since the plugin could not publish a result.
	Refetch bool
	// Cancelled says that the request was cancelled before the chunk was taken.
	Cancelled bool
	// Open holds the positions of the targets without a result, and Handles their handles.
	Open    []int
	Handles []*dmiv1.Handle

	// unread is set in place of Request, Open and Handles where reading those would hold other chunks up. See Ledger.Complete.
	unread *workRow
}

// WaitingPlugins lists the plugins that have chunks queued, each by the name of its queue.
func (l *Ledger) WaitingPlugins(ctx context.Context) ([]string, error) {
	return sqldb.Column[string](ctx, l.db, sqldb.DistinctQuery("chunks", "plugin", "turn IS NOT NULL"))
}

// Claim takes queued chunks of a plugin, round-robin over their requests, while
// the plugin has fewer than maxUnanswered targets out. It returns how many
// more it may be sent, and whether chunks are left in the queue.
func (l *Ledger) Claim(ctx context.Context, plugin string, maxUnanswered int, lease Lease) (work []Work, free int, more bool, err error) {
	work, err = l.take(ctx, func(ctx context.Context, tx *sqldb.Tx) (claimed []string, err error) {
		// The lock's name is shared with replicas of earlier releases.
		if err := tx.Lock(ctx, "line of "+plugin); err != nil {
			return nil, err
		}
		load, err := loadOf(ctx, tx, plugin, maxUnanswered)
		if err != nil {
			return nil, err
		}
		for more = true; more && len(claimed) < sweepLimit; {
			var round []string
			if round, more, err = claimRound(ctx, tx, plugin, load, lease); err != nil || len(round) == 0 {
				break
			}
			claimed = append(claimed, round...)
		}
		free = load.Free()
		return claimed, err
	})
	return work, free, more, err
}

const queuedChunkColumns = `COALESCE((SELECT requests.owner FROM requests WHERE requests.id = request_id), ''), request_id, number`

func scanQueuedChunk(c *request.QueuedChunk) []any {
	return []any{&c.Owner.Client, &c.Owner.Request, &c.Number, &c.Size}
}

func loadOf(ctx context.Context, tx *sqldb.Tx, plugin string, maxUnanswered int) (*request.Load, error) {
	sent, err := sqldb.Select(ctx, tx, scanQueuedChunk, `
		SELECT `+queuedChunkColumns+`, unanswered FROM chunks WHERE plugin = $1 AND (state = 'calling' OR state = 'awaiting')`, plugin)
	load := request.NewLoad(maxUnanswered)
	for _, chunk := range sent {
		load.Add(chunk.Owner, chunk.Size)
	}
	return load, err
}

// claimRound gives each queued request one turn, and sends its next chunk to the back.
func claimRound(ctx context.Context, tx *sqldb.Tx, plugin string, load *request.Load, lease Lease) (claimed []string, more bool, err error) {
	queue, err := sqldb.Select(ctx, tx, scanQueuedChunk, `
		SELECT `+queuedChunkColumns+`, size FROM chunks
		WHERE plugin = $1 AND turn IS NOT NULL AND due_at > $2
			AND (SELECT cancelled_at FROM requests WHERE requests.id = request_id) IS NULL
		ORDER BY turn LIMIT $3`+tx.SkipLocked(), plugin, lease.Now.UnixMilli(), sweepLimit)
	if err != nil {
		return nil, false, err
	}
	var successors []string
	for _, chunk := range load.Admit(queue) {
		claimed = append(claimed, request.ChunkID(chunk.Owner.Request, chunk.Number))
		successors = append(successors, request.ChunkID(chunk.Owner.Request, chunk.Number+1))
	}
	if len(claimed) == 0 {
		return nil, len(queue) > 0, nil
	}
	if _, err := tx.Exec(ctx, `
		UPDATE chunks SET state = 'calling', turn = NULL, owner = $1, due_at = $2 WHERE `+tx.In("id", 3),
		lease.Owner, lease.Until.UnixMilli(), tx.List(claimed)); err != nil {
		return nil, false, err
	}
	promoted, err := tx.Exec(ctx, `
		UPDATE chunks SET turn = $1 WHERE plugin = $2 AND state = 'queued' AND `+tx.In("id", 3),
		lease.Now.UnixMicro(), plugin, tx.List(successors))
	return claimed, promoted > 0 || len(claimed) < len(queue) || len(queue) == sweepLimit, err
}

// TakeOver takes chunks whose replica has stopped renewing its lease.
func (l *Ledger) TakeOver(ctx context.Context, lease Lease) ([]Work, error) {
	return l.takeDue(ctx, stateCalling, OldestFirst, math.MaxInt32, lease)
}

// Order is the end of a queue that is served.
type Order string

// The orders.
const (
	OldestFirst Order = "ASC"
	NewestFirst Order = "DESC"
)

// TakeClosing takes chunks whose verdict nobody is publishing, until they hold that many targets.
func (l *Ledger) TakeClosing(ctx context.Context, order Order, targets int, lease Lease) ([]Work, error) {
	return l.takeDue(ctx, stateClosing, order, targets, lease)
}

func (l *Ledger) takeDue(ctx context.Context, state string, order Order, targets int, lease Lease) ([]Work, error) {
	const maxChunks = 100
	return l.take(ctx, func(ctx context.Context, tx *sqldb.Tx) ([]string, error) {
		return sqldb.Column[string](ctx, tx, `
			WITH due AS MATERIALIZED (
				SELECT id, size, due_at FROM chunks WHERE state = $1 AND due_at <= $2 ORDER BY due_at `+string(order)+` LIMIT $3`+tx.SkipLocked()+`)
			UPDATE chunks SET owner = $4, due_at = $5 WHERE id IN (
				SELECT id FROM (SELECT id, SUM(size) OVER (ORDER BY due_at `+string(order)+`, id) - size AS ahead FROM due) AS summed WHERE ahead < $6)
			RETURNING id`,
			state, lease.Now.UnixMilli(), maxChunks, lease.Owner, lease.Until.UnixMilli(), targets)
	})
}

type workRow struct {
	id, requestID, plugin, verdict string
	number, size                   int
	outcomes, input                []byte
	refetch, cancelled             bool
}

// take returns the work of the chunks that choose has leased.
func (l *Ledger) take(ctx context.Context, choose func(context.Context, *sqldb.Tx) ([]string, error)) ([]Work, error) {
	var rows []workRow
	err := l.db.Tx(ctx, func(ctx context.Context, tx *sqldb.Tx) error {
		ids, err := choose(ctx, tx)
		if err != nil || len(ids) == 0 {
			return err
		}
		rows, err = sqldb.Select(ctx, tx, func(r *workRow) []any {
			return []any{&r.id, &r.requestID, &r.plugin, &r.verdict, &r.refetch, &r.cancelled, &r.number, &r.size, &r.outcomes, &r.input}
		}, `
			SELECT id, request_id, plugin, verdict, refetch,
				(SELECT cancelled_at FROM requests WHERE requests.id = request_id) IS NOT NULL,
				number, size, outcomes, (SELECT input FROM chunk_inputs WHERE chunk_id = id)
			FROM chunks WHERE `+tx.In("id", 1)+` ORDER BY number`, tx.List(ids))
		return err
	})
	if err != nil {
		return nil, err
	}
	ids := make([]string, len(rows))
	for i, row := range rows {
		ids[i] = row.requestID
	}
	requests, large, err := l.SmallRequests(ctx, ids)
	if err != nil {
		return nil, err
	}
	work := make([]Work, len(rows))
	for i, row := range rows {
		r := requests[row.requestID]
		if slices.Contains(large, row.requestID) || r != nil && r.SharedHandles {
			work[i], _ = row.work(nil) // which decodes nothing
			work[i].unread = &row
		} else if work[i], err = row.work(r); err != nil {
			return nil, err
		}
	}
	return work, nil
}

// Complete reads what is missing from the work of a large request. Any work that was taken needs this before it is used.
func (l *Ledger) Complete(ctx context.Context, work Work) (Work, error) {
	row := work.unread
	if row == nil {
		return work, nil
	}
	requests, err := l.Requests(ctx, []string{row.requestID})
	if err != nil {
		return work, err
	}
	if work, err = row.work(requests[row.requestID]); err != nil {
		return work, err
	}
	err = l.addSharedHandles(ctx, &work)
	return work, err
}

func (l *Ledger) addSharedHandles(ctx context.Context, work *Work) error {
	if len(work.Open) == 0 || !work.Request.SharedHandles {
		return nil
	}
	loaded, err, _ := l.loading.Do("handles of "+work.Request.ID, func() (any, error) { return l.sharedHandles(ctx, l.db, work.Request) })
	handles := loaded.(map[string]*dmiv1.Handle)
	if len(handles) == 0 {
		work.Open = nil // the request has finished since the chunk was taken
	}
	for _, position := range work.Open {
		work.Handles = append(work.Handles, handles[work.Request.Targets.Name(position)])
	}
	return err
}

func (row workRow) work(r *request.Request) (Work, error) {
	work := Work{ChunkID: row.id, Request: r, Plugin: request.PluginOf(row.plugin), Verdict: events.Code(row.verdict), Refetch: row.refetch, Cancelled: row.cancelled}
	if r == nil {
		return work, nil // finished and purged since it was taken
	}
	var input ncmpv1.ChunkInput
	outcomes, err := request.DecodeOutcomes(row.outcomes, row.size)
	if err := cmp.Or(err, proto.Unmarshal(row.input, &input)); err != nil {
		return work, fmt.Errorf("reading chunk %s: %w", row.id, err)
	}
	first, _ := r.ChunkRange(row.number)
	for i, outcome := range outcomes {
		if outcome.Delivery != request.Open {
			continue
		}
		work.Open = append(work.Open, first+i)
		if i < len(input.GetHandles()) {
			work.Handles = append(work.Handles, input.GetHandles()[i])
		}
	}
	return work, nil
}
