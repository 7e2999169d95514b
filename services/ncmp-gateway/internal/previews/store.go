package previews

import (
	"context"
	"encoding/json"
	"net/http"
	"slices"
	"time"

	"example.com/ncmp/internal/problem"
	"example.com/ncmp/pkg/sqldb"
	"example.com/ncmp/pkg/trace"
)

// State is where a preview is in its life.
type State string

// The states. All but the first are final.
const (
	Running       State = "RUNNING"
	Completed     State = "COMPLETED"
	DeployFailed  State = "DEPLOY_FAILED"
	RuntimeFailed State = "RUNTIME_FAILED"
	Killed        State = "KILLED"
	KilledByTimer State = "KILLED_BY_TIMER"
)

const (
	requestPart, reportPart, loggerPart = "request", "report", "logger/"
	// leastBytes is what any preview counts as, so that the cap on bytes bounds their number too.
	leastBytes = 64 << 10

	// alive is the condition that a preview runs, at the time $1. Once false, it stays so.
	alive = `state = 'RUNNING' AND ended_at >= $1`
)

// Scope is the previews that a caller sees.
type Scope struct {
	Namespace string
	// Owner is the caller. With AllOwners, it sees those of others too.
	Owner     string
	AllOwners bool
}

// Preview is one run.
type Preview struct {
	ID, Namespace, Program string
	State                  State
	Failure, Summary       string
	// Ended is in Unix milliseconds, as Submitted is, and zero while it runs.
	Submitted, Ended int64
}

// Store keeps previews for all replicas.
type Store struct {
	DB *sqldb.DB
}

func (s Store) find(ctx context.Context, scope Scope, condition string, args ...any) ([]Preview, error) {
	now := time.Now().UnixMilli()
	found, err := sqldb.Select(ctx, s.DB, func(p *Preview) []any {
		return []any{&p.ID, &p.Namespace, &p.Program, (*string)(&p.State), &p.Failure, &p.Submitted, &p.Ended, &p.Summary}
	}, `SELECT id, namespace, program, state, failure, submitted_at, ended_at, summary FROM previews
		WHERE expires_at > $1 AND namespace = $2 AND (owner = $3 OR $4) AND `+condition,
		append([]any{now, scope.Namespace, scope.Owner, scope.AllOwners}, args...)...)
	for i := range found {
		switch p := &found[i]; {
		case p.State == Running && p.Ended < now:
			p.State, p.Failure = RuntimeFailed, "The gateway replica that ran it has died, or lost its database."
		case p.State == Running:
			p.Ended = 0
		}
	}
	return found, err
}

// Get fails with a 404 for a preview that is unknown, expired or out of scope.
func (s Store) Get(ctx context.Context, scope Scope, id string) (Preview, error) {
	found, err := s.find(ctx, scope, `id = $5`, id)
	if err != nil {
		return Preview{}, err
	}
	if len(found) == 0 {
		return Preview{}, notFound()
	}
	return found[0], nil
}

func notFound() error {
	return problem.New(http.StatusNotFound, "Preview not found", "This namespace has no such preview, or it has expired.")
}

// List returns previews, newest first. before is an id, or empty.
func (s Store) List(ctx context.Context, scope Scope, before string, limit int) ([]Preview, error) {
	return s.find(ctx, scope, `($5 = '' OR id < $5) ORDER BY id DESC LIMIT $6`, before, limit)
}

// part is nil for one that is not stored.
func (s Store) part(ctx context.Context, p Preview, name string) (json.RawMessage, error) {
	bodies, err := sqldb.Column[[]byte](ctx, s.DB, `SELECT body FROM preview_parts WHERE preview_id = $1 AND name = $2`, p.ID, name)
	if len(bodies) == 0 {
		return nil, err
	}
	return bodies[0], err
}

// Request returns what the client sent.
func (s Store) Request(ctx context.Context, p Preview) (json.RawMessage, error) {
	request, err := s.part(ctx, p, requestPart)
	if err == nil && request == nil {
		err = notFound()
	}
	return request, err
}

// Report returns a trace without its records. It is empty until the run has ended.
func (s Store) Report(ctx context.Context, p Preview) (report trace.Trace, err error) {
	text, err := s.part(ctx, p, reportPart)
	if text != nil {
		err = json.Unmarshal(text, &report)
	}
	return report, err
}

// Records returns a stage's records by property, or nil if the run has no such logger.
func (s Store) Records(ctx context.Context, p Preview, stage string) (json.RawMessage, error) {
	return s.part(ctx, p, loggerPart+stage)
}

func (s Store) add(ctx context.Context, p Preview, owner string, request []byte, leased, expires time.Time) error {
	return s.DB.Tx(ctx, func(ctx context.Context, tx *sqldb.Tx) error {
		if err := tx.Insert(ctx, "previews", "id, namespace, owner, program, state, failure, submitted_at, ended_at, expires_at, bytes, summary", [][]any{{
			p.ID, p.Namespace, owner, p.Program, string(Running), "", p.Submitted, leased.UnixMilli(), expires.UnixMilli(), leastBytes + len(request), summaryOf(request),
		}}); err != nil {
			return err
		}
		return tx.Insert(ctx, "preview_parts", "preview_id, name, body", [][]any{{p.ID, requestPart, request}})
	})
}

// update changes a preview that is running, and tells whether it was. In assignments, $1 is now and args start at $3.
func (s Store) update(ctx context.Context, id, assignments string, args ...any) (wasRunning bool, err error) {
	err = s.DB.Tx(ctx, func(ctx context.Context, tx *sqldb.Tx) (err error) {
		wasRunning, err = update(ctx, tx, id, assignments, args...)
		return err
	})
	return wasRunning, err
}

func update(ctx context.Context, tx *sqldb.Tx, id, assignments string, args ...any) (wasRunning bool, err error) {
	changed, err := tx.Exec(ctx, `UPDATE previews SET `+assignments+` WHERE `+alive+` AND id = $2`, append([]any{time.Now().UnixMilli(), id}, args...)...)
	return changed > 0, err
}

func (s Store) renew(ctx context.Context, id string, until time.Time) (stillWanted bool, err error) {
	return s.update(ctx, id, `ended_at = $3`, until.UnixMilli())
}

// Stop ends a preview at once. Its replica notices when it next renews its lease.
func (s Store) Stop(ctx context.Context, p Preview) error {
	wasRunning, err := s.update(ctx, p.ID, `state = 'KILLED', ended_at = $1`)
	if err == nil && !wasRunning {
		return problem.Invalid("The preview has ended", "Only one that is RUNNING can be stopped.")
	}
	return err
}

// finish keeps the state of a preview that has ended otherwise, and stores its trace all the same. It may be repeated.
func (s Store) finish(ctx context.Context, id string, state State, failure string, t trace.Trace) error {
	parts := map[string]any{}
	t.Stages = slices.Clone(t.Stages)
	for i, stage := range t.Stages {
		bare := *stage
		parts[loggerPart+stage.Name], bare.Records, t.Stages[i] = stage.Records, nil, &bare
	}
	parts[reportPart] = t
	var rows [][]any
	size := 0
	for name, part := range parts {
		body, err := json.Marshal(part)
		if err != nil {
			return err
		}
		rows, size = append(rows, []any{id, name, body}), size+len(body)
	}
	return s.DB.Tx(ctx, func(ctx context.Context, tx *sqldb.Tx) error {
		if exists, err := tx.Exec(ctx, `UPDATE previews SET bytes = bytes + $1 WHERE id = $2`, size, id); err != nil || exists == 0 {
			return err
		}
		if _, err := update(ctx, tx, id, `state = $3, failure = $4, ended_at = $1`, string(state), failure); err != nil {
			return err
		}
		return tx.ExecEach(ctx, `INSERT INTO preview_parts (preview_id, name, body) VALUES ($1, $2, $3) ON CONFLICT DO NOTHING`, rows)
	})
}

// purge removes some of the previews that have expired, or that are past maxBytes, counted from the newest.
func (s Store) purge(ctx context.Context, maxBytes int64) (removed int, err error) {
	ids, err := sqldb.Column[string](ctx, s.DB, `
		SELECT id FROM (SELECT *, SUM(bytes) OVER (ORDER BY id DESC) - bytes AS newer FROM previews) AS counted
		WHERE (expires_at <= $1 OR newer >= $2) AND NOT (`+alive+`) LIMIT 20`, time.Now().UnixMilli(), maxBytes)
	if err != nil || len(ids) == 0 {
		return 0, err
	}
	return len(ids), s.DB.Tx(ctx, func(ctx context.Context, tx *sqldb.Tx) error {
		if _, err := tx.Exec(ctx, `DELETE FROM previews WHERE `+tx.In("id", 1), tx.List(ids)); err != nil {
			return err
		}
		_, err := tx.Exec(ctx, `DELETE FROM preview_parts WHERE `+tx.In("preview_id", 1), tx.List(ids))
		return err
	})
}
