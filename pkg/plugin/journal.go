package plugin

import (
	"context"
	"encoding/json"
	"net/http"
	"net/url"
	"time"

	"github.com/google/uuid"
	"github.com/rs/zerolog"

	"example.com/ncmp/pkg/backoff"
	"example.com/ncmp/pkg/sqldb"
)

// journal applies each idempotency key once. The key is committed before the
// driver is called, so a crash leaves a write unknown, and never repeated.
type journal struct {
	db      *sqldb.DB
	timeout time.Duration
	process string
}

type writeFunc = func(context.Context, Device, Write) (Answer, error)

// outcome's JSON is a storage format.
type outcome struct {
	ContentType string `json:"contentType,omitempty"`
	Body        []byte `json:"body,omitempty"`
	Output      bool   `json:"output,omitempty"`
	Failure     *Error `json:"failure,omitempty"`
}

func (o outcome) answer() (Answer, error) {
	if o.Failure != nil {
		return Answer{}, o.Failure
	}
	return Answer{ContentType: o.ContentType, Body: o.Body, Output: o.Output}, nil
}

func newJournal(db *sqldb.DB, timeout time.Duration) *journal {
	return &journal{db, timeout, uuid.NewString()}
}

func (j *journal) once(apply writeFunc) writeFunc {
	return func(ctx context.Context, device Device, write Write) (Answer, error) {
		id, key := url.PathEscape(device.ID), url.PathEscape(write.Key)
		first, err := j.begin(ctx, id, key)
		if err != nil {
			return Answer{}, err
		}
		if !first {
			return j.await(ctx, id, key)
		}
		// If the connection breaks, NCMP asks again, and should then learn how the write ended.
		ctx = context.WithoutCancel(ctx)
		ended := j.run(ctx, apply, device, write)
		if err := j.end(ctx, id, key, ended); err != nil {
			zerolog.Ctx(ctx).Warn().Err(err).Msg("a write's outcome was not stored")
		}
		return ended.answer()
	}
}

func (j *journal) run(ctx context.Context, apply writeFunc, device Device, write Write) outcome {
	ctx, cancel := context.WithTimeout(ctx, j.timeout)
	defer cancel()
	answer, err := func() (_ Answer, err error) {
		defer catchPanic(&err)
		return apply(ctx, device, write)
	}()
	if err != nil {
		return outcome{Failure: shown(ctx, err)}
	}
	return outcome{ContentType: answer.ContentType, Body: answer.Body, Output: answer.Output}
}

func (j *journal) begin(ctx context.Context, device, key string) (first bool, err error) {
	err = j.db.Tx(ctx, func(ctx context.Context, tx *sqldb.Tx) error {
		changed, err := tx.Exec(ctx, `
			INSERT INTO dmi_writes (device, write_key, writer, started_at) VALUES ($1, $2, $3, $4)
			ON CONFLICT (device) DO UPDATE SET write_key = excluded.write_key, writer = excluded.writer, started_at = excluded.started_at, outcome = NULL
			WHERE dmi_writes.write_key <> excluded.write_key`, device, key, j.process, time.Now().UnixMilli())
		first = changed > 0
		return err
	})
	return first, err
}

func (j *journal) end(ctx context.Context, device, key string, ended outcome) error {
	ctx, cancel := context.WithTimeout(ctx, 5*time.Second)
	defer cancel()
	encoded, err := json.Marshal(ended)
	if err != nil {
		return err
	}
	return j.db.Tx(ctx, func(ctx context.Context, tx *sqldb.Tx) error {
		if ended.Failure != nil && ended.Failure.notSent {
			// That is no outcome: a repeat is to try the device again.
			_, err := tx.Exec(ctx, `DELETE FROM dmi_writes WHERE device = $1 AND write_key = $2`, device, key)
			return err
		}
		_, err := tx.Exec(ctx, `UPDATE dmi_writes SET outcome = $3 WHERE device = $1 AND write_key = $2`, device, key, encoded)
		return err
	})
}

// await answers a repeat, once the first attempt has ended or cannot still be running.
func (j *journal) await(ctx context.Context, device, key string) (Answer, error) {
	type attempt struct {
		writer  string
		started int64
		outcome []byte
	}
	for {
		found, err := sqldb.Select(ctx, j.db, func(a *attempt) []any { return []any{&a.writer, &a.started, &a.outcome} },
			`SELECT writer, started_at, outcome FROM dmi_writes WHERE device = $1 AND write_key = $2`, device, key)
		if err != nil {
			return Answer{}, err
		}
		if len(found) == 1 && found[0].outcome != nil {
			var ended outcome
			if err := json.Unmarshal(found[0].outcome, &ended); err != nil {
				return Answer{}, err
			}
			return ended.answer()
		}
		running := len(found) == 1 && (j.db.Shared() || found[0].writer == j.process) && time.Since(time.UnixMilli(found[0].started)) < j.timeout
		if !running || !backoff.Sleep(ctx, 100*time.Millisecond) {
			return Answer{}, Errorf(http.StatusGatewayTimeout, "the write was begun, and its outcome is unknown")
		}
	}
}
