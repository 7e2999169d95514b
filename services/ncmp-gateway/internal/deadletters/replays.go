package deadletters

import (
	"context"
	"fmt"
	"time"

	"github.com/rs/zerolog"

	"example.com/ncmp/pkg/service"
	"example.com/ncmp/pkg/sqldb"
)

const (
	replayRetention = 365 * 24 * time.Hour
	// recordTimeout is short, since letters are listed and replayed while the database is down too.
	recordTimeout = 2 * time.Second
)

// A Replay is the record of one.
type Replay struct {
	Time   time.Time `json:"time"`
	Client string    `json:"client,omitempty"`
}

func (l Letter) key() string {
	return fmt.Sprint(l.ID(), "@", l.Time.UnixMilli())
}

// addReplays leaves the letters as they are if the database fails.
func (d *Topic) addReplays(ctx context.Context, letters []Letter) {
	ctx, cancel := context.WithTimeout(ctx, recordTimeout)
	defer cancel()
	byKey, keys := map[string]*Letter{}, []string{}
	for i, letter := range letters {
		byKey[letter.key()], keys = &letters[i], append(keys, letter.key())
	}
	var key string
	var at int64
	if err := sqldb.Each(ctx, d.db, func(r *Replay) []any { return []any{&key, &at, &r.Client} }, func(r *Replay) {
		byKey[key].Replays = append(byKey[key].Replays, Replay{time.UnixMilli(at).UTC(), r.Client})
	}, `SELECT letter, replayed_at, client FROM dead_letter_replays WHERE `+d.db.In("letter", 1)+` ORDER BY number`, d.db.List(keys)); err != nil {
		zerolog.Ctx(ctx).Warn().Err(err).Msg("cannot read which dead letters were replayed")
	}
}

// recordReplay tells whether this call is the one that has stored the replay of that number.
func (d *Topic) recordReplay(ctx context.Context, letter Letter, number int) (first bool, err error) {
	ctx, cancel := context.WithTimeout(ctx, recordTimeout)
	defer cancel()
	err = d.db.Tx(ctx, func(ctx context.Context, tx *sqldb.Tx) error {
		if _, err := tx.Exec(ctx, `DELETE FROM dead_letter_replays WHERE replayed_at < $1`, time.Now().Add(-replayRetention).UnixMilli()); err != nil {
			return err
		}
		stored, err := sqldb.Column[int](ctx, tx, `
			INSERT INTO dead_letter_replays (letter, number, replayed_at, client) VALUES ($1, $2, $3, $4) ON CONFLICT DO NOTHING RETURNING number`,
			letter.key(), number, time.Now().UnixMilli(), service.ClientOf(ctx).Name())
		first = len(stored) > 0
		return err
	})
	return first, err
}

// forgetReplay is for one that Kafka has refused.
func (d *Topic) forgetReplay(ctx context.Context, letter Letter, number int) {
	ctx, cancel := context.WithTimeout(context.WithoutCancel(ctx), recordTimeout)
	defer cancel()
	if err := d.db.Tx(ctx, func(ctx context.Context, tx *sqldb.Tx) error {
		_, err := tx.Exec(ctx, `DELETE FROM dead_letter_replays WHERE letter = $1 AND number = $2`, letter.key(), number)
		return err
	}); err != nil {
		zerolog.Ctx(ctx).Warn().Err(err).Str("letter", letter.ID()).Msg("a replay that failed stays on record")
	}
}
