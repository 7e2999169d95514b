package store

import (
	"bytes"
	"cmp"
	"context"
	"encoding/json"
	"errors"
	"net/http"
	"slices"
	"time"

	"github.com/google/uuid"

	"example.com/ncmp/internal/plainjson"
	"example.com/ncmp/internal/problem"
	"example.com/ncmp/pkg/service"
	"example.com/ncmp/pkg/sqldb"
	"example.com/ncmp/services/config-manager/internal/rollout"
)

const (
	// maxOpenRollouts bounds those of one client that have not ended, plans included.
	maxOpenRollouts = 100
	// planRetention is short, since a plan is soon out of date.
	planRetention = 7 * 24 * time.Hour
)

// ErrSuperseded tells a runner that another has taken its roll-out over.
var ErrSuperseded = errors.New("another runner has taken the roll-out over")

// decoded scans a column of JSON.
type decoded struct {
	into any
}

func (d decoded) Scan(column any) error {
	text, _ := column.([]byte)
	return json.Unmarshal(text, d.into)
}

func selectRollouts(ctx context.Context, q sqldb.Querier, condition string, args ...any) ([]rollout.Rollout, error) {
	return sqldb.Select(ctx, q, func(r *rollout.Rollout) []any { return []any{decoded{r}} }, `SELECT rollout FROM config_rollouts WHERE `+condition, args...)
}

func names[State ~string](states []State) (all []string) {
	for _, state := range states {
		all = append(all, string(state))
	}
	return all
}

// loadRollout finds only what the client of ctx may see.
func loadRollout(ctx context.Context, q sqldb.Querier, id, locking string) (*rollout.Rollout, error) {
	var r rollout.Rollout
	var err error
	if uuid.Validate(id) == nil {
		r, err = one(selectRollouts(ctx, q, `id = $1`+locking, id))
	}
	if err == nil && (r.ID == "" || !service.ClientOf(ctx).Sees(r.Owner)) {
		err = problem.New(http.StatusNotFound, "No such roll-out", "None has the id %.100s.", id)
	}
	return &r, err
}

// Rollout fails with a 404 for one that does not exist, or is another client's.
func (s *Store) Rollout(ctx context.Context, id string) (*rollout.Rollout, error) {
	return loadRollout(ctx, s.db, id, "")
}

// RolloutSpec returns what a roll-out was asked to do.
func (s *Store) RolloutSpec(ctx context.Context, id string) (rollout.Spec, error) {
	return one(sqldb.Select(ctx, s.db, func(spec *rollout.Spec) []any { return []any{decoded{spec}} }, `SELECT spec FROM config_rollouts WHERE id = $1`, id))
}

// RolloutsIn returns all that are in some states.
func (s *Store) RolloutsIn(ctx context.Context, states []rollout.State) ([]rollout.Rollout, error) {
	return selectRollouts(ctx, s.db, s.db.In("state", 1), s.db.List(names(states)))
}

// Rollouts pages through those of the client of ctx, newest first. A page starts after a roll-out, of which only the time and the id count.
func (s *Store) Rollouts(ctx context.Context, state string, after rollout.Rollout, limit int) ([]rollout.Rollout, error) {
	return selectRollouts(ctx, s.db, `(owner = $1 OR $1 = '') AND (state = $2 OR $2 = '') AND (created_at, id) < ($3, $4) ORDER BY created_at DESC, id DESC LIMIT $5`,
		service.ClientOf(ctx).OnlyOwner(), state, after.Created.UnixMilli(), after.ID, limit)
}

// RepeatedRollout returns the one that an earlier request has made under an id, or nil.
func (s *Store) RepeatedRollout(ctx context.Context, id, fingerprint string) (*rollout.Rollout, error) {
	return repeatedRollout(ctx, s.db, id, fingerprint)
}

func repeatedRollout(ctx context.Context, q sqldb.Querier, id, fingerprint string) (*rollout.Rollout, error) {
	switch earlier, err := one(sqldb.Column[string](ctx, q, `SELECT fingerprint FROM config_rollouts WHERE id = $1`, id)); {
	case err != nil || earlier == "":
		return nil, err
	case earlier != fingerprint:
		return nil, problem.New(http.StatusUnprocessableEntity, "The idempotency key was used for another roll-out", "Send the same request again, or use a new key.")
	}
	return loadRollout(ctx, q, id, "")
}

// CreateRollout returns the one that is stored, which is an earlier one if its id is in use.
func (s *Store) CreateRollout(ctx context.Context, r *rollout.Rollout, spec rollout.Spec, fingerprint string, devices []*rollout.Device) (stored *rollout.Rollout, err error) {
	err = s.db.Tx(ctx, func(ctx context.Context, tx *sqldb.Tx) error {
		if err := tx.Lock(ctx, "rollouts"); err != nil {
			return err
		}
		if stored, err = repeatedRollout(ctx, tx, r.ID, fingerprint); stored != nil || err != nil {
			return err
		}
		stored = r
		open, err := one(sqldb.Column[int](ctx, tx, `SELECT COUNT(*) FROM config_rollouts WHERE owner = $1 AND NOT `+tx.In("state", 2), r.Owner, tx.List(names(rollout.Ended))))
		if err != nil {
			return err
		}
		if open >= maxOpenRollouts {
			return problem.New(http.StatusConflict, "There are too many roll-outs", "A client can have %d that have not ended, plans included. Delete or abort one first.", maxOpenRollouts)
		}
		if err := errors.Join(
			tx.Insert(ctx, "config_rollouts", "id, owner, state, created_at, updated_at, rollout, spec, fingerprint",
				[][]any{{r.ID, r.Owner, string(r.State), r.Created.UnixMilli(), r.Updated.UnixMilli(), plainjson.Bytes(r), spec.Encode(), fingerprint}}),
			insertDevices(ctx, tx, r.ID, devices),
		); err != nil {
			return err
		}
		if r.State == rollout.Running {
			if err := checkClaims(ctx, tx, r.ID); err != nil {
				return err
			}
		}
		return announce(ctx, tx, r)
	})
	return stored, err
}

func announce(ctx context.Context, tx *sqldb.Tx, r *rollout.Rollout) error {
	return queueEvents(ctx, tx, Event{ID: uuid.NewString(), Time: r.Updated, Rollout: new(r.Event())})
}

// editRollout stores what edit makes of one, with its Move and its event.
func editRollout(ctx context.Context, tx *sqldb.Tx, id string, edit func(*rollout.Rollout) error) (*rollout.Rollout, error) {
	r, err := loadRollout(ctx, tx, id, tx.ForUpdate())
	if err != nil {
		return nil, err
	}
	stage, before := r.Stage(), plainjson.Bytes(r)
	if err := edit(r); err != nil {
		return nil, err
	}
	if r.Move != nil {
		if err := moveDevices(ctx, tx, r); err != nil {
			return nil, err
		}
	}
	if bytes.Equal(before, plainjson.Bytes(r)) {
		return r, nil
	}
	r.Updated = time.Now()
	err = tx.ExecEach(ctx, `UPDATE config_rollouts SET state = $1, updated_at = $2, rollout = $3 WHERE id = $4`, [][]any{{string(r.State), r.Updated.UnixMilli(), plainjson.Bytes(r), id}})
	if err == nil && r.Stage() != stage {
		err = announce(ctx, tx, r)
	}
	return r, err
}

// ControlRollout carries out a command of the client of ctx.
func (s *Store) ControlRollout(ctx context.Context, id string, c rollout.Command) (r *rollout.Rollout, err error) {
	err = s.db.Tx(ctx, func(ctx context.Context, tx *sqldb.Tx) error {
		if err := tx.Lock(ctx, "rollouts"); err != nil {
			return err
		}
		r, err = editRollout(ctx, tx, id, func(r *rollout.Rollout) error {
			claimed := slices.Contains(rollout.Claiming, r.State)
			if err := r.Control(c); err != nil || claimed || r.State != rollout.Running && r.State != rollout.Undoing {
				return err
			}
			return checkClaims(ctx, tx, id)
		})
		return err
	})
	return r, err
}

// TakeOverRollout shuts out whichever runner had it before.
func (s *Store) TakeOverRollout(ctx context.Context, id string) (r *rollout.Rollout, err error) {
	err = s.db.Tx(ctx, func(ctx context.Context, tx *sqldb.Tx) error {
		r, err = editRollout(ctx, tx, id, func(r *rollout.Rollout) error {
			r.Epoch++
			return nil
		})
		return err
	})
	return r, err
}

// editOwn is editRollout for the runner that has seen a roll-out.
func (s *Store) editOwn(ctx context.Context, seen *rollout.Rollout, edit func(context.Context, *sqldb.Tx, *rollout.Rollout) error) (r *rollout.Rollout, err error) {
	err = s.db.Tx(ctx, func(ctx context.Context, tx *sqldb.Tx) error {
		r, err = editRollout(ctx, tx, seen.ID, func(r *rollout.Rollout) error {
			if r.Epoch != seen.Epoch {
				return ErrSuperseded
			}
			return edit(ctx, tx, r)
		})
		return err
	})
	return r, err
}

// AdvanceRollout takes one turn of the state machine.
func (s *Store) AdvanceRollout(ctx context.Context, seen *rollout.Rollout) (r *rollout.Rollout, next rollout.Action, err error) {
	r, err = s.editOwn(ctx, seen, func(ctx context.Context, tx *sqldb.Tx, r *rollout.Rollout) error {
		wave, err := countDevices(ctx, tx, `rollout_id = $1 AND state IN ('pending', 'changed') AND wave = $2`, r.ID, r.Wave)
		next = r.Advance(time.Now(), wave)
		return err
	})
	return r, next, err
}

// SaveProgress stores some devices together with what edit, which may be nil, makes of their roll-out. If edit fails, nothing is stored.
func (s *Store) SaveProgress(ctx context.Context, seen *rollout.Rollout, devices []*rollout.Device, edit func(*rollout.Rollout) error) (*rollout.Rollout, error) {
	r, err := s.editOwn(ctx, seen, func(ctx context.Context, tx *sqldb.Tx, r *rollout.Rollout) error {
		if edit != nil {
			if err := edit(r); err != nil {
				return err
			}
		}
		return updateDevices(ctx, tx, r, devices)
	})
	for _, d := range devices {
		if err == nil {
			d.StoredState = d.State
		}
	}
	return r, err
}

// DeleteRollout removes one for the client of ctx, and with it the means to undo it.
func (s *Store) DeleteRollout(ctx context.Context, id string, plansOnly bool) error {
	return s.db.Tx(ctx, func(ctx context.Context, tx *sqldb.Tx) error {
		switch r, err := loadRollout(ctx, tx, id, tx.ForUpdate()); {
		case err != nil:
			return err
		case slices.Contains(rollout.Claiming, r.State):
			return problem.New(http.StatusConflict, "The roll-out has not ended", "It is %s. Abort it first.", r.State)
		case plansOnly && r.Steps > 0:
			return problem.New(http.StatusForbidden, "The client lacks a role", "It needs the role write to delete a roll-out that has written.")
		}
		return deleteRollout(ctx, tx, id)
	})
}

func deleteRollout(ctx context.Context, tx *sqldb.Tx, id string) error {
	return cmp.Or(
		tx.ExecEach(ctx, `DELETE FROM config_rollouts WHERE id = $1`, [][]any{{id}}),
		tx.ExecEach(ctx, `DELETE FROM config_rollout_devices WHERE rollout_id = $1`, [][]any{{id}}))
}

func (s *Store) purgeRollouts(ctx context.Context, now time.Time, retention time.Duration) error {
	for more := true; more; {
		if err := s.db.Tx(ctx, func(ctx context.Context, tx *sqldb.Tx) error {
			id, err := one(sqldb.Column[string](ctx, tx,
				`SELECT id FROM config_rollouts WHERE `+tx.In("state", 1)+` AND updated_at < $2 OR state = 'planned' AND updated_at < $3 LIMIT 1`+tx.ForUpdate(),
				tx.List(names(rollout.Ended)), now.Add(-retention).UnixMilli(), now.Add(-planRetention).UnixMilli()))
			if more = id != ""; !more {
				return err
			}
			return deleteRollout(ctx, tx, id)
		}); err != nil {
			return err
		}
	}
	return nil
}
