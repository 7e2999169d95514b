package store

import (
	"testing"
	"time"

	"github.com/google/uuid"
	"github.com/stretchr/testify/require"

	"example.com/ncmp/internal/sqltest"
	"example.com/ncmp/pkg/dmi"
	"example.com/ncmp/pkg/events"
	"example.com/ncmp/pkg/sqldb"
	"example.com/ncmp/services/subscription-coordinator/internal/request"
	"example.com/ncmp/services/subscription-coordinator/internal/subscription"
)

// A rig is a store with a clock that the test moves. It is on SQLite, unless NCMP_TEST_POSTGRES names a server.
type rig struct {
	*Store
	t        testing.TB
	settings sqldb.Settings
	policy   subscription.Policy
	now      time.Time
}

func newRig(t testing.TB) *rig {
	r := &rig{t: t, settings: sqltest.Either(t), now: time.Unix(1_800_000_000, 0), policy: subscription.Policy{
		Timeout: 30 * time.Second, MaxResendDelay: 2 * time.Minute, MaxSubscriptions: 100_000,
		MaxRecordBytes: func(string) int { return 1 << 20 }, NewID: uuid.NewString,
	}}
	r.open()
	return r
}

func (r *rig) open() {
	r.Store = New(sqltest.Open(r.t, r.settings, "coordinator", Migrations))
}

// step gives each plugin a queue, and leaves outcomes in the effects.
func (r *rig) step(operate func(*subscription.Draft)) (effects subscription.Effects) {
	require.NoError(r.t, r.Update(r.t.Context(), func(source subscription.Source) (step Step, err error) {
		d := subscription.NewDraft(source, r.policy, r.now)
		operate(d)
		step.Effects, err = d.Finish()
		for _, c := range step.Sent {
			step.Messages = append(step.Messages, Message{Queue: c.Plugin, Plugin: c.Plugin, Change: c.ID, Record: c.Record()})
		}
		effects = step.Effects
		return step, err
	}))
	return effects
}

func (r *rig) create(id, topic string, handles []subscription.Handle, paths ...string) subscription.Effects {
	wish := request.Wish{Form: request.Merging, Topic: topic, Predicates: []events.Predicate{
		{Targets: subscription.IDs(handles), Scope: events.Scope{Datastore: dmi.Running, Paths: paths}},
	}}
	resolved := subscription.Resolve(request.Request{ID: id, Wish: wish}, handles, map[string][]request.Form{handles[0].Plugin: {request.Merging}})
	return r.step(func(d *subscription.Draft) {
		_, _, err := d.Create(resolved)
		require.NoError(r.t, err)
	})
}

func (r *rig) delete(id string) subscription.Effects {
	return r.step(func(d *subscription.Draft) {
		_, err := d.Delete(request.Request{ID: id, Delete: true})
		require.NoError(r.t, err)
	})
}

func (r *rig) answer(asked subscription.Effects, accepted bool) subscription.Effects {
	return r.step(func(d *subscription.Draft) {
		for _, c := range asked.Sent {
			key := (&subscription.Change{ID: c.ID, Attempt: c.Attempt}).Record().Header(events.HeaderID)
			require.NoError(r.t, d.Reply(subscription.Reply{Key: key, Accepted: accepted}))
		}
	})
}

// wait moves the clock, and fires the first few timers.
func (r *rig) wait(length time.Duration) subscription.Effects {
	r.now = r.now.Add(length)
	due, err := r.Due(r.t.Context(), r.now)
	require.NoError(r.t, err)
	return r.step(func(d *subscription.Draft) {
		for _, id := range due.Deadlines {
			d.Expire(id)
		}
		for _, id := range due.Resends {
			d.Resend(id)
		}
	})
}

func (r *rig) requireEmpty() {
	r.t.Helper()
	for _, table := range []string{"subscriptions", "subscription_units", "subscription_changes", "subscription_waits", "subscription_handles", "subscription_links", "subscription_outbox"} {
		rows, err := sqldb.Column[int](r.t.Context(), r.db, `SELECT COUNT(*) FROM `+table)
		require.NoError(r.t, err)
		require.Zero(r.t, rows[0], table)
	}
	count, err := r.Read(r.t.Context()).Count()
	require.NoError(r.t, err)
	require.Zero(r.t, count)
}
