package store

import (
	"context"
	"time"

	"google.golang.org/protobuf/proto"

	"example.com/ncmp/pkg/service"
	"example.com/ncmp/pkg/sqldb"
	ncmpv1 "example.com/ncmp/proto/ncmp/v1"
)

// ChangedRoutes answers the call GetRoutes of ncmp.v1.Routes.
func (s *Store) ChangedRoutes(ctx context.Context, client *service.Client, call *ncmpv1.GetRoutesRequest) (*ncmpv1.GetRoutesResponse, error) {
	feed, err := readCounters(ctx, s.db)
	page := &ncmpv1.GetRoutesResponse{Version: uint64(feed.routeVersion)}
	if err != nil || call.GetVersion() == page.GetVersion() && call.GetVersion() > 0 {
		return page, err
	}
	type row struct {
		id      string
		version int64
	}
	ids, versions := make([]string, len(call.GetRoutes())), map[string]uint64{}
	for i, known := range call.GetRoutes() {
		ids[i] = known.GetSubscriptionId()
	}
	err = sqldb.Each(ctx, s.db, func(r *row) []any { return []any{&r.id, &r.version} }, func(r *row) { versions[r.id] = uint64(r.version) },
		`SELECT id, route_version FROM subscriptions WHERE `+s.db.In("id", 1), s.db.List(ids))
	if err != nil {
		return nil, err
	}
	size := 0
	for _, known := range call.GetRoutes() {
		id, isNew := known.GetSubscriptionId(), known.GetIncarnation() == ""
		version, exists := versions[id]
		if exists && !isNew && version == known.GetVersion() {
			continue
		}
		if page.More = size > pageBytes; page.GetMore() {
			break
		}
		found, err := s.Read(ctx).Subscription(id)
		if err != nil {
			return nil, err
		}
		changed := &ncmpv1.VersionedRoute{Route: &ncmpv1.Route{SubscriptionId: id, Removed: true}, Version: known}
		if found != nil && (isNew && client.Sees(found.Owner) || found.Nonce == known.GetIncarnation()) {
			changed = &ncmpv1.VersionedRoute{Route: found.Route(), Version: &ncmpv1.RouteVersion{SubscriptionId: id, Incarnation: found.Nonce, Version: version}}
		}
		page.Routes, size = append(page.Routes, changed), size+proto.Size(changed)
	}
	return page, nil
}

// KeepAlive starts the idle timeouts of some subscriptions again, or with nil those of all.
func (s *Store) KeepAlive(ctx context.Context, ids []string, now time.Time) error {
	condition, args := `idle_at < $1 + idle_timeout`, []any{now.UnixMilli()}
	if ids != nil {
		condition, args = condition+` AND `+s.db.In("id", 2), append(args, s.db.List(ids))
	}
	// Most subscriptions have no such timeout, and then the lock is not taken.
	if some, err := sqldb.Column[string](ctx, s.db, `SELECT id FROM subscriptions WHERE `+condition+` LIMIT 1`, args...); err != nil || len(some) == 0 {
		return err
	}
	return s.write(ctx, func(ctx context.Context, tx *sqldb.Tx) error {
		_, err := tx.Exec(ctx, `UPDATE subscriptions SET idle_at = $1 + idle_timeout WHERE `+condition, args...)
		return err
	})
}

// Idle returns a few subscriptions whose idle timeouts had run out at a time.
func (s *Store) Idle(ctx context.Context, at time.Time) ([]string, error) {
	return sqldb.Column[string](ctx, s.db, `SELECT id FROM subscriptions WHERE idle_at < $1 ORDER BY idle_at LIMIT 20`, at.UnixMilli())
}
