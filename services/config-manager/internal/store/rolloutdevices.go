package store

import (
	"cmp"
	"context"
	"math"
	"net/http"
	"slices"
	"strings"

	"example.com/ncmp/internal/plainjson"
	"example.com/ncmp/internal/problem"
	"example.com/ncmp/pkg/sqldb"
	"example.com/ncmp/services/config-manager/internal/rollout"
)

const (
	// DevicesAtOnce and devicePageBytes bound a page of a roll-out's devices. It has at least one.
	DevicesAtOnce   = 1000
	devicePageBytes = 4 << 20
)

func insertDevices(ctx context.Context, tx *sqldb.Tx, id string, devices []*rollout.Device) error {
	for some := range slices.Chunk(devices, 5*DevicesAtOnce) {
		rows := make([][]any, len(some))
		for i, d := range some {
			rows[i] = []any{id, d.Position, d.HandleID, strings.Join(d.Claims, " "), d.Wave, string(d.State), false, plainjson.Bytes(d)}
		}
		if err := tx.Insert(ctx, "config_rollout_devices", "rollout_id, position, handle_id, claims, wave, state, touched, device", rows); err != nil {
			return err
		}
	}
	return nil
}

func updateDevices(ctx context.Context, tx *sqldb.Tx, r *rollout.Rollout, devices []*rollout.Device) error {
	rows := make([][]any, len(devices))
	for i, d := range devices {
		r.Counts[d.StoredState]--
		r.Counts[d.State]++
		rows[i] = []any{string(d.State), d.Touched(), plainjson.Bytes(d), r.ID, d.Position}
	}
	return tx.ExecEach(ctx, `UPDATE config_rollout_devices SET state = $1, touched = $2, device = $3 WHERE rollout_id = $4 AND position = $5`, rows)
}

func moveDevices(ctx context.Context, tx *sqldb.Tx, r *rollout.Rollout) (err error) {
	m := r.Move
	condition, args := "touched", []any{r.ID, string(m.To), m.Wave}
	if m.From != nil {
		condition, args = tx.In("state", 4), append(args, tx.List(names(m.From)))
	}
	if _, err := tx.Exec(ctx, `UPDATE config_rollout_devices SET state = $2, wave = COALESCE(NULLIF($3, 0), wave) WHERE rollout_id = $1 AND `+condition, args...); err != nil {
		return err
	}
	r.Move = nil
	r.Counts, err = countDevices(ctx, tx, `rollout_id = $1`, r.ID)
	return err
}

func countDevices(ctx context.Context, q sqldb.Querier, condition string, args ...any) (rollout.Counts, error) {
	counts, state := rollout.Counts{}, ""
	return counts, sqldb.Each(ctx, q, func(n *int) []any { return []any{&state, n} }, func(n *int) { counts[rollout.DeviceState(state)] = *n },
		`SELECT state, COUNT(*) FROM config_rollout_devices WHERE `+condition+` GROUP BY state`, args...)
}

// DeviceCursor pages through the devices of a roll-out.
type DeviceCursor struct {
	RolloutID string
	// State picks some, which then come by wave. Wave picks some of those.
	State rollout.DeviceState
	Wave  int

	lastWave, lastPosition int
}

// NextDevices returns the next page, which is empty at the end.
func (s *Store) NextDevices(ctx context.Context, c *DeviceCursor, limit int) (devices []*rollout.Device, err error) {
	condition, order, args := `position > $4`, `position`, []any{c.RolloutID, limit, devicePageBytes, c.lastPosition}
	if c.State != "" {
		condition, order = `state = $5 AND (wave, position) > ($6, $4) AND wave <= $7`, `wave, position`
		args = append(args, string(c.State), max(c.lastWave, c.Wave), cmp.Or(c.Wave, math.MaxInt32))
	}
	err = sqldb.Each(ctx, s.db, func(d *rollout.Device) []any {
		return []any{&d.Position, &d.HandleID, &d.Wave, (*string)(&d.State), decoded{d}}
	}, func(d *rollout.Device) {
		d.StoredState, c.lastWave, c.lastPosition = d.State, d.Wave, d.Position
		devices = append(devices, d)
	}, `
		SELECT position, handle_id, wave, state, device FROM (
			SELECT *, SUM(LENGTH(device)) OVER (ORDER BY `+order+`) - LENGTH(device) AS bytes_before
			FROM (SELECT position, handle_id, wave, state, device FROM config_rollout_devices WHERE rollout_id = $1 AND `+condition+` ORDER BY `+order+` LIMIT $2) AS next
		) AS sized WHERE bytes_before < $3 ORDER BY `+order, args...)
	return devices, err
}

// EachDevice visits the rest of a cursor's devices.
func (s *Store) EachDevice(ctx context.Context, c DeviceCursor, visit func(*rollout.Device) error) error {
	for {
		devices, err := s.NextDevices(ctx, &c, DevicesAtOnce)
		if err != nil || len(devices) == 0 {
			return err
		}
		for _, d := range devices {
			if err := visit(d); err != nil {
				return err
			}
		}
	}
}

// checkClaims refuses to let a roll-out work where another does. The caller holds the lock "rollouts".
func checkClaims(ctx context.Context, tx *sqldb.Tx, id string) error {
	others, err := sqldb.Column[string](ctx, tx, `SELECT id FROM config_rollouts WHERE id <> $1 AND `+tx.In("state", 2), id, tx.List(names(rollout.Claiming)))
	if err != nil || len(others) == 0 {
		return err
	}
	eachClaim := func(id string, visit func(handleID, claims string)) error {
		return sqldb.Each(ctx, tx, func(row *[2]string) []any { return []any{&row[0], &row[1]} }, func(row *[2]string) { visit(row[0], row[1]) },
			`SELECT handle_id, claims FROM config_rollout_devices WHERE rollout_id = $1 AND claims <> ''`, id)
	}
	own := map[string]string{}
	err = eachClaim(id, func(handleID, claims string) { own[handleID] = claims })
	for i := 0; i < len(others) && err == nil; i++ {
		var clash error
		err = eachClaim(others[i], func(handleID, claims string) {
			if scope := overlap(own[handleID], claims); scope != "" && clash == nil {
				clash = problem.New(http.StatusConflict, "Another roll-out works on the same part of a device",
					"Roll-out %s has %.200s of %s. Wait for its end, or abort it.", others[i], scope, handleID)
			}
		})
		err = cmp.Or(err, clash)
	}
	return err
}

// overlap returns one of their claims that holds, or lies within, one of ours.
func overlap(ours, theirs string) string {
	within := func(inner, outer string) bool { return outer == "/" || strings.HasPrefix(inner+"/", outer+"/") }
	for our := range strings.FieldsSeq(ours) {
		for their := range strings.FieldsSeq(theirs) {
			if within(our, their) || within(their, our) {
				return their
			}
		}
	}
	return ""
}
