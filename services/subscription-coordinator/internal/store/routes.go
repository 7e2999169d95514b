package store

import (
	"context"
	"fmt"
	"slices"
	"time"

	"google.golang.org/protobuf/proto"

	"example.com/ncmp/pkg/sqldb"
	ncmpv1 "example.com/ncmp/proto/ncmp/v1"
	"example.com/ncmp/services/subscription-coordinator/internal/subscription"
)

const routesPerPage = 1000

// saveRoutes puts only the routes with a topic in the feed.
func (w *writer) saveRoutes(rerouted []*subscription.Subscription) {
	var versions, routes [][]any
	for _, s := range rerouted {
		var removed time.Time
		if w.routeVersion++; s.Deleting {
			removed = s.Started
		}
		if versions = append(versions, []any{s.ID, w.routeVersion}); s.Topic != "" {
			routes = append(routes, []any{s.ID, w.routeVersion, millisOrNull(removed), w.encoded(proto.Marshal(s.Route()))})
		}
	}
	w.each(`UPDATE subscriptions SET route_version = $2 WHERE id = $1`, versions)
	w.each(`
		INSERT INTO subscription_routes (subscription_id, version, removed_at, route) VALUES ($1, $2, $3, $4)
		ON CONFLICT (subscription_id) DO UPDATE SET version = excluded.version, removed_at = excluded.removed_at, route = excluded.route`, routes)
}

// A cursor is a follower's place in the feed.
type cursor struct {
	// after is the version of the last route that it has.
	after int64
	// start is the feed's version when it began from scratch. Earlier removals do not concern it.
	start int64
	epoch string
}

const cursorFormat = "%d %d e%s"

func (c cursor) validAt(feed counters) bool {
	return c.epoch == feed.epoch && c.after <= feed.routeVersion && max(c.after, c.start) >= feed.routeFloor
}

// Routes returns the next page of the feed that ncmp.v1.Routes describes.
func (s *Store) Routes(ctx context.Context, since string) (*ncmpv1.ListRoutesResponse, error) {
	feed, err := readCounters(ctx, s.db)
	if err != nil {
		return nil, err
	}
	var at cursor
	page := &ncmpv1.ListRoutesResponse{}
	// An empty epoch is the one field that may be missing.
	if fields, _ := fmt.Sscanf(since, cursorFormat, &at.after, &at.start, &at.epoch); fields < 2 || !at.validAt(feed) {
		at, page.FromScratch = cursor{start: feed.routeVersion, epoch: feed.epoch}, true
	}
	if at.after < feed.routeVersion {
		last, err := s.readRoutes(ctx, at.after, page)
		if err != nil {
			return nil, err
		}
		seen := feed.routeVersion
		if feed, err = readCounters(ctx, s.db); err != nil {
			return nil, err
		}
		if !at.validAt(feed) { // removals were purged between the reads
			return s.Routes(ctx, "")
		}
		if at.after = last; !page.GetMore() {
			at.after = max(last, seen)
		}
	}
	page.Cursor, page.Version = fmt.Sprintf(cursorFormat, at.after, at.start, at.epoch), uint64(feed.routeVersion)
	return page, nil
}

func (s *Store) readRoutes(ctx context.Context, after int64, page *ncmpv1.ListRoutesResponse) (last int64, err error) {
	type row struct {
		version, size int64
		route         []byte
	}
	rows, err := sqldb.Select(ctx, s.db, func(r *row) []any { return []any{&r.version, &r.size, &r.route} }, `
		SELECT version, size, route FROM (
			SELECT version, SUM(bytes) OVER (ORDER BY version) AS size, bytes
			FROM (SELECT version, length(route) AS bytes FROM subscription_routes WHERE version > $1 ORDER BY version LIMIT $2) AS next
		) AS sized JOIN subscription_routes USING (version) WHERE size - bytes < $3 ORDER BY version`, after, routesPerPage, pageBytes)
	if err != nil {
		return 0, err
	}
	for _, r := range rows {
		route := &ncmpv1.Route{}
		if err := proto.Unmarshal(r.route, route); err != nil {
			return 0, err
		}
		last, page.Routes = r.version, append(page.Routes, route)
		page.More = r.size >= pageBytes || len(page.Routes) == routesPerPage
	}
	return last, nil
}

// PurgeRoutes forgets the routes that were removed before a time. A follower that missed one starts from scratch.
func (s *Store) PurgeRoutes(ctx context.Context, before time.Time) error {
	return s.write(ctx, func(ctx context.Context, tx *sqldb.Tx) error {
		versions, err := sqldb.Column[int64](ctx, tx, `DELETE FROM subscription_routes WHERE removed_at < $1 RETURNING version`, before.UnixMilli())
		if err == nil && len(versions) > 0 {
			_, err = tx.Exec(ctx, `UPDATE subscription_counters SET route_floor = $1 WHERE id = 1 AND route_floor < $1`, slices.Max(versions))
		}
		return err
	})
}
