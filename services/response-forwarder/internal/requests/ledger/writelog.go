package ledger

import (
	"context"
	"errors"
	"fmt"
	"regexp"
	"slices"
	"time"

	"google.golang.org/protobuf/proto"
	"google.golang.org/protobuf/types/known/timestamppb"

	"example.com/ncmp/pkg/dmi"
	"example.com/ncmp/pkg/events"
	"example.com/ncmp/pkg/sqldb"
	ncmpv1 "example.com/ncmp/proto/ncmp/v1"
)

const (
	logEntriesPerPage = 200
	// logPageBytes ends a page early. Each write repeats its request's comment and resource.
	logPageBytes       = 2 << 20
	logEntriesPerPurge = 2000
)

var validateOnly = regexp.MustCompile(`\b` + dmi.ValidateOnly + `\s*=\s*true\b`)

// writeLog collects the writes of one transaction that may have changed a device.
type writeLog struct {
	ncmpv1.WriteLogEntry
}

func (l *writeLog) add(requestID string, position int, code events.Code, started, finished time.Time) {
	if code == events.Success || code == events.OutcomeUnknown {
		l.Writes = append(l.Writes, &ncmpv1.LoggedWrite{
			RequestId: requestID, Position: int32(position), Unknown: code != events.Success, Started: max(0, started.UnixMilli()), Finished: finished.UnixMilli(),
		})
	}
}

// store must end its transaction, since it holds the counter that all others wait for.
func (l *writeLog) store(ctx context.Context, tx *sqldb.Tx, now time.Time) error {
	if len(l.Writes) == 0 {
		return nil
	}
	entry, err := proto.Marshal(&l.WriteLogEntry)
	return errors.Join(err,
		tx.ExecEach(ctx, `UPDATE ledger_counters SET value = value + 1 WHERE name = 'write log'`, [][]any{{}}),
		tx.ExecEach(ctx, `INSERT INTO write_log (number, logged_at, entry) VALUES ((SELECT value FROM ledger_counters WHERE name = 'write log'), $1, $2)`,
			[][]any{{now.UnixMilli(), entry}}))
}

// ListWrites returns the next page of the log. A synchronous write that was recorded twice is listed twice.
func (l *Ledger) ListWrites(ctx context.Context, after int64) (*ncmpv1.ListWritesResponse, error) {
	last, err := sqldb.Column[int64](ctx, l.db, `SELECT value FROM ledger_counters WHERE name = 'write log'`)
	if err != nil {
		return nil, err
	}
	page := &ncmpv1.ListWritesResponse{Cursor: last[0], Missed: after != last[0]}
	if after < 0 || after >= last[0] { // beyond it, a backup was restored
		return page, nil
	}
	type row struct {
		number int64
		entry  []byte
	}
	rows, err := sqldb.Select(ctx, l.db, func(r *row) []any { return []any{&r.number, &r.entry} },
		`SELECT number, entry FROM write_log WHERE number > $1 ORDER BY number LIMIT $2`, after, logEntriesPerPage)
	if err != nil || len(rows) == 0 {
		return page, err
	}
	entries := make([][]*ncmpv1.LoggedWrite, len(rows))
	for i, row := range rows {
		var entry ncmpv1.WriteLogEntry
		if err := proto.Unmarshal(row.entry, &entry); err != nil {
			return nil, fmt.Errorf("reading entry %d of the write log: %w", row.number, err)
		}
		entries[i] = entry.GetWrites()
	}
	describe, err := l.describer(ctx, idsOf(slices.Concat(entries...), (*ncmpv1.LoggedWrite).GetRequestId))
	if err != nil {
		return nil, err
	}
	page.Missed = rows[0].number != after+1
	for i, bytes := 0, 0; i < len(rows) && bytes < logPageBytes; i++ {
		for _, logged := range entries[i] {
			write, known := describe(logged)
			if page.Missed = page.Missed || !known; write != nil {
				page.Writes, bytes = append(page.Writes, write), bytes+proto.Size(write)
			}
		}
		page.Cursor, page.More = rows[i].number, rows[i].number < last[0]
	}
	return page, nil
}

// describer loads requests. Its result gives nil for a write that only validated, or whose request is no longer known.
func (l *Ledger) describer(ctx context.Context, ids []string) (func(*ncmpv1.LoggedWrite) (write *ncmpv1.EndedWrite, known bool), error) {
	requests, err := l.Requests(ctx, ids)
	if err != nil {
		return nil, err
	}
	statuses, err := selectStatuses(ctx, l.db, `SELECT `+statusColumns+` FROM requests WHERE `+l.db.Keys("id", 1), l.db.List(ids))
	comments := map[string]string{}
	for _, status := range statuses {
		comments[status.GetRequestId()] = status.GetComment()
	}
	return func(logged *ncmpv1.LoggedWrite) (*ncmpv1.EndedWrite, bool) {
		r, position := requests[logged.GetRequestId()], int(logged.GetPosition())
		if r == nil || validateOnly.MatchString(r.OperationAt(position).Options) {
			return nil, r != nil
		}
		o := r.OperationAt(position)
		return &ncmpv1.EndedWrite{
			RequestId: r.ID, Owner: r.Owner, Comment: comments[r.ID], HandleId: r.Targets.HandleID(position), Kind: o.Kind(), Resource: o.Identifier,
			Unknown: logged.GetUnknown(), Finished: timestamppb.New(time.UnixMilli(logged.GetFinished())),
			Started: timestamppb.New(time.UnixMilli(max(logged.GetStarted(), r.Accepted.UnixMilli()))),
		}, true
	}, err
}

func purgeWriteLog(ctx context.Context, tx *sqldb.Tx, before time.Time) (more bool, err error) {
	deleted, err := tx.Exec(ctx, `
		DELETE FROM write_log WHERE number <= (
			SELECT MAX(number) FROM (SELECT number, logged_at FROM write_log ORDER BY number LIMIT $1) AS oldest WHERE logged_at < $2)`,
		logEntriesPerPurge, before.UnixMilli())
	return deleted == logEntriesPerPurge, err
}
