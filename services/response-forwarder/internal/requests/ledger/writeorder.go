package ledger

import (
	"context"
	"encoding/json"
	"maps"
	"slices"
	"time"

	"example.com/ncmp/pkg/events"
	"example.com/ncmp/pkg/sqldb"
	"example.com/ncmp/services/response-forwarder/internal/requests/request"
)

// lockWrites orders all changes to writes that have not ended. So acceptance is
// one order for all handles, and no handle is left without its next write.
func lockWrites(ctx context.Context, tx *sqldb.Tx) error {
	return tx.Lock(ctx, "writes")
}

// writeTx is a transaction that holds lockWrites.
func (l *Ledger) writeTx(ctx context.Context, work func(context.Context, *sqldb.Tx) error) error {
	return l.db.Tx(ctx, func(ctx context.Context, tx *sqldb.Tx) error {
		if err := lockWrites(ctx, tx); err != nil {
			return err
		}
		return work(ctx, tx)
	})
}

// enqueueWrites puts each write behind the earlier ones of its handle.
func enqueueWrites(ctx context.Context, tx *sqldb.Tx, entries []*Entry) error {
	busy, count := map[string]bool{}, 0
	for _, entry := range entries {
		for _, write := range entry.writes {
			busy[write.handleID] = false
		}
		count += len(entry.writes)
	}
	if count == 0 {
		return nil
	}
	if err := lockWrites(ctx, tx); err != nil {
		return err
	}
	last, err := sqldb.Column[int64](ctx, tx, `UPDATE ledger_counters SET value = value + $1 WHERE name = 'writes' RETURNING value`, count)
	if err != nil {
		return err
	}
	heads, err := sqldb.Column[string](ctx, tx, `
		SELECT handle_id FROM writes WHERE code IS NULL AND state <> 'behind' AND `+tx.In("handle_id", 1), tx.List(slices.Collect(maps.Keys(busy))))
	if err != nil {
		return err
	}
	for _, handleID := range heads {
		busy[handleID] = true
	}
	rows, seq := make([][]any, 0, count), last[0]-int64(count)
	for _, entry := range entries {
		for _, write := range entry.writes {
			state := stateReady
			if busy[write.handleID] {
				state = stateBehind
			}
			busy[write.handleID], seq = true, seq+1
			id := entry.Request.ID
			rows = append(rows, []any{writeID(id, write.position), seq, id, write.position, write.handleID, write.plugin, write.input, state})
		}
	}
	return tx.Insert(ctx, "writes", "id, seq, request_id, position, handle_id, plugin, input, state", rows)
}

// WriteEnd is what became of a write that was claimed.
type WriteEnd struct {
	Write
	Result request.Result
	// Started and Finished enclose the call to the plugin.
	Started, Finished time.Time
}

// EndWrites records results, and lets each handle's next write go. It ignores
// the result of a write that has been given up as unknown.
func (l *Ledger) EndWrites(ctx context.Context, ends []WriteEnd, now time.Time) error {
	byID := make(map[string]WriteEnd, len(ends))
	for _, end := range ends {
		byID[end.ID] = end
	}
	return l.writeTx(ctx, func(ctx context.Context, tx *sqldb.Tx) error {
		endings, err := selectEndings(ctx, tx, "", `state = 'sent' AND `+tx.In("id", 1), tx.List(slices.Collect(maps.Keys(byID))))
		if err != nil {
			return err
		}
		var log writeLog
		for i, e := range endings {
			end := byID[e.id]
			log.add(e.requestID, e.position, end.Result.Code, end.Started, end.Finished)
			if endings[i].result, err = json.Marshal(end.Result); err != nil {
				return err
			}
			endings[i].code = end.Result.Code
		}
		return endSentWrites(ctx, tx, endings, &log, now)
	})
}

// AbandonWrites ends as unknown the writes whose replica has stopped renewing its claim.
func (l *Ledger) AbandonWrites(ctx context.Context, now time.Time) error {
	return l.writeTx(ctx, func(ctx context.Context, tx *sqldb.Tx) error {
		endings, err := selectEndings(ctx, tx, events.OutcomeUnknown, `state = 'sent' AND due_at <= $1 LIMIT $2`+tx.SkipLocked(), now.UnixMilli(), writeSweepLimit)
		if err != nil {
			return err
		}
		var log writeLog
		for _, e := range endings {
			log.add(e.requestID, e.position, e.code, time.Time{}, now)
		}
		return endSentWrites(ctx, tx, endings, &log, now)
	})
}

func endSentWrites(ctx context.Context, tx *sqldb.Tx, endings []ending, log *writeLog, now time.Time) error {
	if err := endWrites(ctx, tx, endings, now); err != nil {
		return err
	}
	if err := spendAllowances(ctx, tx, endings, now); err != nil {
		return err
	}
	return log.store(ctx, tx, now)
}

// An ending is a write and the result that it is about to get.
type ending struct {
	id, requestID, handleID, state string
	position                       int
	code                           events.Code
	result                         []byte
}

func selectEndings(ctx context.Context, tx *sqldb.Tx, code events.Code, condition string, args ...any) ([]ending, error) {
	return sqldb.Select(ctx, tx, func(e *ending) []any {
		e.code = code
		return []any{&e.id, &e.requestID, &e.handleID, &e.state, &e.position}
	}, `SELECT id, request_id, handle_id, state, position FROM writes WHERE `+condition, args...)
}

func endWrites(ctx context.Context, tx *sqldb.Tx, endings []ending, now time.Time) error {
	var ended, freed [][]any
	for _, e := range endings {
		ended = append(ended, []any{string(e.code), e.result, now.UnixMilli(), e.id})
		if e.state != stateBehind {
			freed = append(freed, []any{e.handleID})
		}
	}
	if err := tx.ExecEach(ctx, `UPDATE writes SET state = 'ended', input = NULL, code = $1, result = $2, due_at = $3 WHERE id = $4`, ended); err != nil {
		return err
	}
	return tx.ExecEach(ctx, `
		UPDATE writes SET state = 'ready'
		WHERE id = (SELECT id FROM writes WHERE handle_id = $1 AND state = 'behind' ORDER BY seq LIMIT 1)`, freed)
}

// spendAllowances counts failures before the next write can go, where settling
// would count them too late.
func spendAllowances(ctx context.Context, tx *sqldb.Tx, endings []ending, now time.Time) error {
	spent := map[string]spending{}
	for _, e := range endings {
		s, change := spent[e.requestID], request.SpentOnWrite(e.code)
		spent[e.requestID] = spending{s.credit + change.Credit, s.failures + change.Failures}
	}
	return spend(ctx, tx, spent, now)
}
