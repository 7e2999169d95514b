package inventory

import (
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
	// Attempts counts those that have failed.
	Attempts int

	lease, lastHandle string
}

func syncJobID(h *Handle) string {
	if h.ModuleSetTag == "" {
		return "handle " + h.ID
	}
	return "tag " + digest(h.Plugins.ForModel()+" "+h.ModuleSetTag)
}

// queueSyncJobs cuts a job's back-off short, since the new device may be one that answers.
func queueSyncJobs(ctx context.Context, tx *sqldb.Tx, handles []*Handle, now time.Time) error {
	var rows [][]any
	queued := map[string]bool{"": true}
	for _, h := range handles {
		if !queued[h.syncJob] {
			queued[h.syncJob] = true
			rows = append(rows, []any{h.syncJob, h.Plugins.ForModel(), h.ModuleSetTag, now.UnixMilli()})
		}
	}
	return tx.ExecEach(ctx, `
		INSERT INTO sync_jobs (id, plugin, tag, due_at) VALUES ($1, $2, $3, $4)
		ON CONFLICT (id) DO UPDATE SET due_at = excluded.due_at WHERE sync_jobs.lease = ''`, rows)
}

func dropIdleSyncJobs(ctx context.Context, tx *sqldb.Tx, ids []string) error {
	_, err := tx.Exec(ctx, `
		DELETE FROM sync_jobs WHERE `+tx.In("id", 1)+`
		AND NOT EXISTS (SELECT 1 FROM handles WHERE sync_job = sync_jobs.id AND sync_job <> '')`, tx.List(ids))
	return err
}

// PluginsToSync lists the plugins that have a job due.
func (s *Store) PluginsToSync(ctx context.Context, now time.Time) ([]string, error) {
	return sqldb.Column[string](ctx, s.db, sqldb.DistinctQuery("sync_jobs", "plugin", "due_at <= $1"), now.UnixMilli())
}

// ClaimSyncJobs leases up to limit of a plugin's jobs that are due.
func (s *Store) ClaimSyncJobs(ctx context.Context, plugin string, limit int, now, until time.Time) (jobs []SyncJob, err error) {
	err = s.write(ctx, func(ctx context.Context, tx *sqldb.Tx) error {
		jobs, err = sqldb.Select(ctx, tx, func(j *SyncJob) []any { return []any{&j.ID, &j.Plugin, &j.Tag, &j.Attempts, &j.lease, &j.lastHandle} }, `
			WITH due AS MATERIALIZED (SELECT id FROM sync_jobs WHERE plugin = $1 AND due_at <= $2 ORDER BY due_at LIMIT $3)
			UPDATE sync_jobs SET lease = $4, due_at = $5 WHERE id IN (SELECT id FROM due)
			RETURNING id, plugin, tag, attempts, lease, last_handle`, plugin, now.UnixMilli(), limit, uuid.NewString(), until.UnixMilli())
		return err
	})
	return jobs, err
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
	return s.write(ctx, func(ctx context.Context, tx *sqldb.Tx) error {
		return tx.ExecEach(ctx, `UPDATE sync_jobs SET due_at = $1 WHERE id = $2 AND lease = $3`, rows)
	})
}

// HandlesToAsk returns up to limit of a job's handles. Each attempt goes on
// where the last stopped, so that broken devices cannot hold a tag back.
func (s *Store) HandlesToAsk(ctx context.Context, job SyncJob, limit int) ([]*Handle, error) {
	after := func(id string) ([]*Handle, error) {
		return selectHandles(ctx, s.db, `sync_job = $1 AND sync_job <> '' AND id > $2 ORDER BY id LIMIT $3`, job.ID, id, limit)
	}
	handles, err := after(job.lastHandle)
	if err == nil && len(handles) == 0 {
		return after("")
	}
	return handles, err
}

// SyncResult is the end of one attempt at a job.
type SyncResult struct {
	Job SyncJob
	Set ModuleSet
	// Sources holds the YANG text that was fetched, by Module.Key.
	Sources map[string]string

	// Failure is empty after a success. It is shown to clients.
	Failure    string
	LastHandle string
	RetryAt    time.Time
}

// FinishSyncJobs makes handles READY or LOCKED. It passes over a job that was removed or taken over meanwhile.
func (s *Store) FinishSyncJobs(ctx context.Context, results []SyncResult) error {
	ids := make([]string, len(results))
	for i, result := range results {
		ids[i] = result.Job.ID
	}
	return s.write(ctx, func(ctx context.Context, tx *sqldb.Tx) error {
		held, err := sqldb.Column[string](ctx, tx, `SELECT lease || id FROM sync_jobs WHERE `+tx.In("id", 1), tx.List(ids))
		if err != nil {
			return err
		}
		var failed []SyncResult
		bySet := map[string][]SyncResult{}
		for _, result := range results {
			switch {
			case !slices.Contains(held, result.Job.lease+result.Job.ID):
			case result.Failure != "":
				failed = append(failed, result)
			default:
				bySet[result.Set.id] = append(bySet[result.Set.id], result)
			}
		}
		for _, alike := range bySet {
			if err := attach(ctx, tx, alike); err != nil {
				return err
			}
		}
		return lock(ctx, tx, failed)
	})
}

// attach takes results with one module set. A tag's set serves the jobs of every plugin.
func attach(ctx context.Context, tx *sqldb.Tx, results []SyncResult) error {
	var ids, tags []string
	for i, result := range results {
		if i == 0 || len(result.Sources) > 0 {
			if err := storeModuleSet(ctx, tx, result.Set, result.Sources); err != nil {
				return err
			}
		}
		ids, tags = append(ids, result.Job.ID), append(tags, result.Job.Tag)
	}
	others, err := sqldb.Column[string](ctx, tx, `SELECT id FROM sync_jobs WHERE tag <> '' AND `+tx.In("tag", 1), tx.List(tags))
	if err != nil {
		return err
	}
	jobs := tx.List(append(ids, others...))
	if _, err := tx.Exec(ctx, `
		UPDATE handles SET state = 'READY', state_changed_at = $1, lock_reason = '', lock_details = '', module_set = $2, sync_job = ''
		WHERE sync_job <> '' AND `+tx.In("sync_job", 3), time.Now().UnixMilli(), results[0].Set.id, jobs); err != nil {
		return err
	}
	_, err = tx.Exec(ctx, `DELETE FROM sync_jobs WHERE `+tx.In("id", 1), jobs)
	return err
}

func lock(ctx context.Context, tx *sqldb.Tx, results []SyncResult) error {
	var jobs, handles [][]any
	for _, result := range results {
		attempt := result.Job.Attempts + 1
		jobs = append(jobs, []any{attempt, result.RetryAt.UnixMilli(), result.LastHandle, result.Job.ID})
		handles = append(handles, []any{time.Now().UnixMilli(), fmt.Sprintf(" Attempt #%d failed: %s", attempt, result.Failure), result.Job.ID})
	}
	if err := tx.ExecEach(ctx, `UPDATE sync_jobs SET attempts = $1, due_at = $2, last_handle = $3, lease = '' WHERE id = $4`, jobs); err != nil {
		return err
	}
	return tx.ExecEach(ctx, `
		UPDATE handles SET state = 'LOCKED', state_changed_at = $1, lock_reason = 'MODULE_SYNC_FAILED', lock_details = $2
		WHERE sync_job = $3 AND sync_job <> ''`, handles)
}
