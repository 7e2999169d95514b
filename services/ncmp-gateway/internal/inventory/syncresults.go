package inventory

import (
	"cmp"
	"context"
	"fmt"
	"math/bits"
	"slices"
	"time"

	"example.com/ncmp/pkg/sqldb"
)

// The lock reasons. A handle stays READY through a refresh, and only shows the reason.
const (
	syncFailed    = "MODULE_SYNC_FAILED"
	upgrading     = "MODULE_UPGRADE"
	upgradeFailed = "MODULE_UPGRADE_FAILED"
	refreshing    = "MODULE_REFRESH"
	refreshFailed = "MODULE_REFRESH_FAILED"
)

// handlesPerStep keeps a tag of any size from holding other changes up for long.
const handlesPerStep = 5000

func upgradeDetails(tag string) string {
	return "Upgrade to ModuleSetTag: " + tag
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
	for first, done := true, false; !done; first = false {
		err := s.write(ctx, func(ctx context.Context, tx *sqldb.Tx, c *change) (err error) {
			if results, err = stillHeld(ctx, tx, results); err != nil {
				return err
			}
			if first {
				if err := s.storeAllModules(ctx, tx, results); err != nil {
					return err
				}
			}
			siblings, err := jobsByTag(ctx, tx, results)
			if err != nil {
				return err
			}
			if done = c.finish(results, siblings); !done {
				return nil
			}
			return putOff(ctx, tx, results)
		})
		if err != nil {
			return err
		}
	}
	return nil
}

func stillHeld(ctx context.Context, tx *sqldb.Tx, results []SyncResult) ([]SyncResult, error) {
	ids := make([]string, len(results))
	for i, result := range results {
		ids[i] = result.Job.ID
	}
	held, err := sqldb.Column[string](ctx, tx, `SELECT lease || id FROM sync_jobs WHERE `+tx.In("id", 1), tx.List(ids))
	slices.Sort(held)
	return slices.DeleteFunc(results, func(r SyncResult) bool {
		_, found := slices.BinarySearch(held, r.Job.lease+r.Job.ID)
		return !found
	}), err
}

func (s *Store) storeAllModules(ctx context.Context, tx *sqldb.Tx, results []SyncResult) error {
	stored := map[string]bool{}
	for _, result := range results {
		if result.Failure == "" && (!stored[result.Set.id] || len(result.Sources) > 0) {
			if err := s.storeModules(ctx, tx, result); err != nil {
				return err
			}
			stored[result.Set.id] = true
		}
	}
	return nil
}

// jobsByTag finds the jobs that wait for the same tags at any plugin, since one answer serves them all.
func jobsByTag(ctx context.Context, tx *sqldb.Tx, results []SyncResult) (map[string][]string, error) {
	tags, jobs := make([]string, len(results)), map[string][]string{}
	for i, result := range results {
		tags[i] = result.Job.Tag
	}
	return jobs, sqldb.Each(ctx, tx, func(j *SyncJob) []any { return []any{&j.ID, &j.Tag} }, func(j *SyncJob) { jobs[j.Tag] = append(jobs[j.Tag], j.ID) },
		`SELECT id, tag FROM sync_jobs WHERE tag <> '' AND NOT refresh AND `+tx.In("tag", 1), tx.List(tags))
}

func putOff(ctx context.Context, tx *sqldb.Tx, results []SyncResult) error {
	var rows [][]any
	for _, result := range results {
		if result.Failure != "" {
			rows = append(rows, []any{result.Job.Attempts + 1, result.RetryAt.UnixMilli(), result.LastHandle, result.Job.ID})
		}
	}
	return tx.ExecEach(ctx, `UPDATE sync_jobs SET attempts = $1, due_at = $2, last_handle = $3, lease = '' WHERE id = $4`, rows)
}

// finish takes one step, and tells whether it was the last. A job's own
// handles go last, since the job and its lease end with them.
func (c *change) finish(results []SyncResult, jobsByTag map[string][]string) (done bool) {
	if !c.spreadRefreshes(results) {
		return false
	}
	for _, result := range results {
		job, set := result.Job, result.Set.id
		if result.Failure != "" {
			if !c.lockAll(job, result.Failure) {
				return false
			}
			continue
		}
		if job.Tag != "" {
			set = cmp.Or(c.setOf(job.Tag), set)
			c.learned[job.Tag] = set
		}
		others := slices.DeleteFunc(slices.Clone(jobsByTag[job.Tag]), func(id string) bool { return id == job.ID })
		for _, id := range append(others, job.ID) {
			if !c.visit(c.base.waitingFor(id), func(h *Handle) {
				if h.syncJob == id {
					c.attach(h, set)
				}
			}) {
				return false
			}
		}
	}
	return true
}

// visit gives each handle as it is by now, and stops with false once the step is full.
func (c *change) visit(handles []*Handle, visit func(*Handle)) bool {
	for _, h := range handles {
		if len(c.revisions) >= handlesPerStep {
			return false
		}
		visit(c.find(h.ID))
	}
	return true
}

// spreadRefreshes gives a tag's new modules to all that have the tag, whether
// their refresh was asked for or not. Where plugins disagree, the first counts.
func (c *change) spreadRefreshes(results []SyncResult) bool {
	sets := map[string]string{}
	for _, r := range results {
		if tag := r.Job.Tag; r.Job.Refresh && tag != "" && r.Failure == "" && c.learned[tag] == "" {
			if c.learned[tag] = r.Set.id; !slices.Equal(c.base.setsOf(tag), []string{r.Set.id}) {
				sets[tag] = r.Set.id
			}
		}
	}
	return len(sets) == 0 || c.visit(c.stored(), func(h *Handle) {
		if set := sets[h.ModuleSetTag]; set != "" && h.ModuleSet != "" && h.ModuleSet != set {
			c.edit(h, func(h *Handle) { h.ModuleSet = set })
		}
	})
}

// attach makes a handle READY, by way of the states that upstream's events show.
func (c *change) attach(h *Handle, set string) {
	if h.State == Locked {
		h = c.enter(h, Advised, h.LockReason, h.LockDetails)
	}
	c.edit(h, func(h *Handle) {
		if h.State != Ready {
			h.State, h.StateChanged, h.DataSync, h.DataSynced = Ready, c.now, false, time.Time{}
		}
		h.ModuleSet, h.ModuleSetTag, h.LockReason, h.LockDetails = set, h.wantedTag, "", ""
	})
}

func (c *change) lockAll(job SyncJob, failure string) bool {
	handles, attempt := c.base.waitingFor(job.ID), job.Attempts+1
	// Through a long outage, a large tag is not written again just to count the attempt.
	quiet := len(handles) > handlesPerStep && bits.OnesCount(uint(attempt)) > 1
	failed := fmt.Sprintf(" Attempt #%d failed: %s", attempt, failure)
	return c.visit(handles, func(h *Handle) {
		state, reason, details := Locked, syncFailed, failed
		switch {
		case h.State == Ready:
			state, reason = Ready, refreshFailed
		case h.ModuleSet != "" && job.Tag != "":
			reason, details = upgradeFailed, upgradeDetails(job.Tag)+" "+failed
		case h.ModuleSet != "":
			reason = upgradeFailed
		}
		if h.syncJob == job.ID && h.LockDetails != details && (!quiet || h.LockReason != reason) {
			c.enter(h, state, reason, details)
		}
	})
}
