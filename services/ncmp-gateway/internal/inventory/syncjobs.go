package inventory

import (
	"cmp"
	"context"
	"fmt"
	"slices"
	"time"

	"github.com/google/uuid"

	"example.com/ncmp/pkg/sqldb"
)

// SyncJob is the module sync of all of a plugin's handles that share a tag, or of one that has none.
type SyncJob struct {
	ID, Plugin, Tag string
	// Refresh asks for the text of every module, stored or not.
	Refresh bool
	// Attempts counts those that have failed.
	Attempts int

	lease, lastHandle string
}

// syncJobID is empty for a handle that has nothing to wait for.
func syncJobID(h *Handle) string {
	if h.State == Ready && h.LockReason == "" {
		return ""
	}
	var alone int64
	if h.wantedTag == "" {
		alone = h.Serial
	}
	return digest(fmt.Sprintln(h.State == Ready, alone, h.Plugins.ForModel(), h.wantedTag))
}

// storeSyncJobs queues the jobs that handles have joined, and drops those that all have left.
func (c *change) storeSyncJobs(ctx context.Context, tx *sqldb.Tx) error {
	var queued [][]any
	var idle []string
	for id, growth := range c.jobGrowth {
		if c.base.countWaiting(id)+growth == 0 {
			idle = append(idle, id)
		} else if h := c.joined[id]; h != nil {
			queued = append(queued, []any{id, h.Plugins.ForModel(), h.wantedTag, h.State == Ready, c.now.UnixMilli()})
		}
	}
	if len(idle) > 0 {
		if _, err := tx.Exec(ctx, `DELETE FROM sync_jobs WHERE `+tx.In("id", 1), tx.List(idle)); err != nil {
			return err
		}
	}
	// A back-off is cut short, since the new device may be one that answers.
	// A refresh under way starts again, since what it has read may be too old.
	return tx.ExecEach(ctx, `
		INSERT INTO sync_jobs (id, plugin, tag, refresh, due_at) VALUES ($1, $2, $3, $4, $5)
		ON CONFLICT (id) DO UPDATE SET due_at = excluded.due_at, lease = '' WHERE sync_jobs.lease = '' OR sync_jobs.refresh`, queued)
}

// PluginsToSync lists the plugins that have a job due.
func (s *Store) PluginsToSync(ctx context.Context, now time.Time) ([]string, error) {
	return sqldb.Column[string](ctx, s.db, sqldb.DistinctQuery("sync_jobs", "plugin", "due_at <= $1"), now.UnixMilli())
}

// ClaimSyncJobs leases up to limit of a plugin's jobs that are due. It waits for no change, and so cannot deadlock with one.
func (s *Store) ClaimSyncJobs(ctx context.Context, plugin string, limit int, now, until time.Time) (jobs []SyncJob, err error) {
	err = s.db.Tx(ctx, func(ctx context.Context, tx *sqldb.Tx) error {
		jobs, err = sqldb.Select(ctx, tx, func(j *SyncJob) []any {
			return []any{&j.ID, &j.Plugin, &j.Tag, &j.Refresh, &j.Attempts, &j.lease, &j.lastHandle}
		}, `
			WITH due AS MATERIALIZED (SELECT id FROM sync_jobs WHERE plugin = $1 AND due_at <= $2 ORDER BY due_at LIMIT $3`+tx.SkipLocked()+`)
			UPDATE sync_jobs SET lease = $4, due_at = $5 WHERE id IN (SELECT id FROM due)
			RETURNING id, plugin, tag, refresh, attempts, lease, last_handle`, plugin, now.UnixMilli(), limit, uuid.NewString(), until.UnixMilli())
		return err
	})
	if err != nil {
		return nil, err
	}
	return jobs, s.CatchUp(ctx) // another replica may have registered their handles
}

// RenewSyncJobs moves the end of the jobs' leases.
func (s *Store) RenewSyncJobs(ctx context.Context, jobs []SyncJob, until time.Time) error {
	if len(jobs) == 0 {
		return nil
	}
	rows := make([][]any, len(jobs))
	for i, job := range jobs {
		rows[i] = []any{until.UnixMilli(), job.ID, job.lease}
	}
	return s.locked(ctx, func(ctx context.Context, tx *sqldb.Tx) error {
		return tx.ExecEach(ctx, `UPDATE sync_jobs SET due_at = $1 WHERE id = $2 AND lease = $3`, rows)
	})
}

// HandlesToAsk returns up to limit of a job's handles. Each attempt goes on
// where the last stopped, so that broken devices cannot hold a tag back.
func (s *Store) HandlesToAsk(job SyncJob, limit int) []*Handle {
	handles := s.mirror.waitingFor(job.ID)
	slices.SortFunc(handles, func(a, b *Handle) int { return cmp.Compare(a.ID, b.ID) })
	next := max(0, slices.IndexFunc(handles, func(h *Handle) bool { return h.ID > job.lastHandle }))
	return handles[next:min(next+limit, len(handles))]
}
