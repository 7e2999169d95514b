package ledger

import (
	"cmp"
	"context"
	"encoding/json"
	"fmt"
	"slices"
	"strings"

	"example.com/ncmp/pkg/sqldb"
	ncmpv1 "example.com/ncmp/proto/ncmp/v1"
)

// A page of one handle's requests looks into the plans of no more requests, or targets, than these.
const maxScannedRequests, maxScannedTargets = 2000, 2_000_000

// Place is a request's place in the list.
type Place struct {
	AcceptedAt int64
	RequestID  string
}

func (p Place) compare(other Place) int {
	return cmp.Or(cmp.Compare(p.AcceptedAt, other.AcceptedAt), cmp.Compare(p.RequestID, other.RequestID))
}

// List returns the requests that pass a filter, newest first, from after a place if one is given.
// next is where the following page starts, and nil after the last. A page can be short though more follow.
func (l *Ledger) List(ctx context.Context, filter *ncmpv1.ListRequestsRequest, after *Place, limit int) (page []*ncmpv1.RequestStatus, next *Place, err error) {
	conditions := conditionsOf(filter, after)
	var found []listed
	if handleID := filter.GetHandleId(); handleID == "" {
		found, err = l.list(ctx, conditions, limit+1)
	} else {
		found, next, err = l.listOfHandle(ctx, conditions, handleID, limit+1)
	}
	if err != nil {
		return nil, nil, err
	}
	if len(found) > limit {
		found, next = found[:limit], &found[limit-1].Place
	}
	page, err = selectStatuses(ctx, l.db, `SELECT `+statusColumns+` FROM requests WHERE `+l.db.In("id", 1)+` ORDER BY accepted_at DESC, id DESC`,
		l.db.List(idsOf(found, listed.id)))
	return page, next, err
}

type listed struct {
	Place
	targets int
}

func (l listed) id() string {
	return l.RequestID
}

func (l *Ledger) list(ctx context.Context, c conditions, limit int) ([]listed, error) {
	return sqldb.Select(ctx, l.db, func(r *listed) []any { return []any{&r.AcceptedAt, &r.RequestID, &r.targets} },
		fmt.Sprintf(`SELECT accepted_at, id, total FROM requests WHERE %s ORDER BY accepted_at DESC, id DESC LIMIT $%d`, c.sql, len(c.args)+1),
		append(slices.Clip(c.args), limit)...)
}

// listOfHandle finds a request for that handle alone by an index, and one for several by a search of
// its plan. An index of all targets would cost a batch more than the rest of its record.
func (l *Ledger) listOfHandle(ctx context.Context, c conditions, handleID string, limit int) (found []listed, searchedTo *Place, err error) {
	if found, err = l.list(ctx, c.and(`handle_id = ?`, handleID), limit); err != nil {
		return nil, nil, err
	}
	batches, err := l.list(ctx, c.and(`handle_id = ''`), maxScannedRequests)
	if err != nil {
		return nil, nil, err
	}
	targets := 0
	for i, batch := range batches {
		if targets += batch.targets; targets >= maxScannedTargets || i+1 == maxScannedRequests {
			batches, searchedTo = batches[:i+1], &batch.Place
			break
		}
	}
	name, _ := json.Marshal(handleID) // strings always encode
	naming, err := sqldb.Column[string](ctx, l.db,
		`SELECT request_id FROM request_plans WHERE `+l.db.In("request_id", 1)+` AND (`+l.db.Contains("plan", 2)+` OR `+l.db.Contains("plan", 3)+`)`,
		l.db.List(idsOf(batches, listed.id)), append([]byte(`"n":`), name...), append([]byte(`"h":`), name...))
	found = append(found, slices.DeleteFunc(batches, func(batch listed) bool { return !slices.Contains(naming, batch.RequestID) })...)
	slices.SortFunc(found, func(a, b listed) int { return b.compare(a.Place) })
	return slices.DeleteFunc(found, func(r listed) bool { return searchedTo != nil && r.compare(*searchedTo) < 0 }), searchedTo, err
}

// conditions are those of a WHERE clause.
type conditions struct {
	sql  string
	args []any
}

// and takes a condition with a ? for each value.
func (c conditions) and(condition string, values ...any) conditions {
	for _, value := range values {
		c.args = append(slices.Clip(c.args), value)
		condition = strings.Replace(condition, "?", fmt.Sprintf("$%d", len(c.args)), 1)
	}
	c.sql += " AND " + condition
	return c
}

func conditionsOf(filter *ncmpv1.ListRequestsRequest, after *Place) conditions {
	c := conditions{sql: "NOT hidden"}
	switch filter.GetState() {
	case "running":
		c = c.and(`finished_at IS NULL`)
	case "completed":
		c = c.and(`open_chunks = 0 AND NOT ` + wasCancelled)
	case "cancelled":
		c = c.and(`open_chunks = 0 AND ` + wasCancelled)
	}
	if filter.GetOwner() != "" {
		c = c.and(`owner <> '' AND owner = ?`, filter.GetOwner())
	}
	if filter.GetTopic() != "" {
		c = c.and(`topic = ?`, filter.GetTopic())
	}
	if filter.GetCorrelationId() != "" {
		c = c.and(`correlation_id <> '' AND correlation_id = ?`, filter.GetCorrelationId())
	}
	if filter.GetSince() != nil {
		c = c.and(`accepted_at >= ?`, filter.GetSince().AsTime().UnixMilli())
	}
	if filter.GetUntil() != nil {
		c = c.and(`accepted_at < ?`, filter.GetUntil().AsTime().UnixMilli())
	}
	if after != nil {
		c = c.and(`(accepted_at, id) < (?, ?)`, after.AcceptedAt, after.RequestID)
	}
	return c
}
