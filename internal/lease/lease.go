// Package lease times the leases by which replicas share work. A lease is an
// expiry time in a row: its owner renews it while working, and once it has
// expired any replica may take the work over. Each store keeps its own rows and SQL.
package lease

import (
	"context"
	"errors"
	"sync"
	"time"

	"github.com/google/uuid"
	"github.com/rs/zerolog"

	"example.com/ncmp/pkg/backoff"
	"example.com/ncmp/pkg/service"
)

const (
	// stallMargin is the pause of a loaded machine that a strict lease outlasts, however short the others are.
	stallMargin = 5 * time.Second
	// releaseTimeout bounds the release of a lease, which would otherwise hold up a shutdown.
	releaseTimeout = 2 * time.Second
)

// Settings scale all leases of a service.
type Settings struct {
	Duration time.Duration `envconfig:"NCMP_LEASE_DURATION" default:"10s"`
}

// Validate refuses leases that an ordinary transaction could outlast.
func (s Settings) Validate() error {
	if s.Duration < time.Second {
		return errors.New("NCMP_LEASE_DURATION must be at least 1s")
	}
	return nil
}

// Standard returns a new owner of leases whose expiry costs no more than repeated work.
func (s Settings) Standard() Holder {
	return Holder{Owner: uuid.NewString(), Duration: s.Duration, RenewEvery: s.Duration / 5}
}

// Strict returns a new owner of leases whose expiry changes a result, as that of a write in progress does.
func (s Settings) Strict() Holder {
	h := s.Standard()
	h.Duration += stallMargin
	return h
}

// Short returns a new owner of leases that others wait behind, and whose work is fenced against a late owner.
func (s Settings) Short() Holder {
	return Settings{Duration: s.Duration * 2 / 5}.Standard()
}

// Holder is one owner of leases.
type Holder struct {
	Owner                string
	Duration, RenewEvery time.Duration
}

// Term is what a store needs to grant or renew a lease: rows that expired before Now go to Owner until Until.
type Term struct {
	Owner      string
	Now, Until time.Time
}

// Next returns a term that starts now.
func (h Holder) Next() Term {
	now := time.Now()
	return Term{Owner: h.Owner, Now: now, Until: now.Add(h.Duration)}
}

// Keep calls renew at intervals until ctx ends. It then calls it with a term
// that is over, so that other replicas need not wait for the work that is left.
func (h Holder) Keep(ctx context.Context, renew func(context.Context, Term) error) {
	h.renewUntilDone(ctx, renew)
	h.release(ctx, time.Now(), renew)
}

// Acquire takes a lease that is free or expired, or renews one that the term's owner holds.
type Acquire func(context.Context, Term) (held bool, err error)

// Hold runs work under an exclusive lease and then releases it. It does nothing if another owner holds the lease.
// work's context ends when the lease is lost, or expires because the store cannot be reached.
func (h Holder) Hold(ctx context.Context, acquire Acquire, work func(context.Context) error) error {
	term := h.Next()
	if held, err := acquire(ctx, term); err != nil || !held {
		return err
	}
	// The epoch has passed by every replica's clock.
	defer h.release(ctx, time.UnixMilli(0), func(ctx context.Context, over Term) error {
		_, err := acquire(ctx, over)
		return err
	})

	var renewer sync.WaitGroup
	defer renewer.Wait()
	ctx, lose := context.WithCancel(ctx)
	defer lose()
	expiry := time.AfterFunc(time.Until(term.Until), lose)
	defer expiry.Stop()
	renewer.Go(func() {
		h.renewUntilDone(ctx, func(ctx context.Context, next Term) error {
			held, err := acquire(ctx, next)
			switch {
			case err != nil:
			case held:
				expiry.Reset(time.Until(next.Until))
			default:
				lose()
			}
			return err
		})
	})
	return work(ctx)
}

func (h Holder) renewUntilDone(ctx context.Context, renew func(context.Context, Term) error) {
	if backoff.Sleep(ctx, h.RenewEvery) {
		service.Loop(ctx, h.RenewEvery, nil, func(ctx context.Context) error { return renew(ctx, h.Next()) })
	}
}

func (h Holder) release(ctx context.Context, until time.Time, renew func(context.Context, Term) error) {
	ctx, cancel := context.WithTimeout(context.WithoutCancel(ctx), releaseTimeout)
	defer cancel()
	if err := renew(ctx, Term{Owner: h.Owner, Now: time.Now(), Until: until}); err != nil {
		zerolog.Ctx(ctx).Warn().Err(err).Msg("cannot release a lease; it will expire")
	}
}
