package store

import (
	"fmt"
	"maps"
	"slices"
	"strings"
	"testing"
	"time"

	"github.com/stretchr/testify/assert"
	"github.com/stretchr/testify/require"

	"example.com/ncmp/internal/lease"
	"example.com/ncmp/pkg/events"
	"example.com/ncmp/pkg/service"
	ncmpv1 "example.com/ncmp/proto/ncmp/v1"
	"example.com/ncmp/services/subscription-coordinator/internal/request"
	"example.com/ncmp/services/subscription-coordinator/internal/subscription"
)

func handlesOf(count int) []subscription.Handle {
	handles := make([]subscription.Handle, count)
	for i := range handles {
		handles[i] = subscription.Handle{ID: fmt.Sprint("handle-", i), Plugin: "http://dmi", Private: map[string]string{"address": fmt.Sprint("10.0.0.", i)}}
	}
	return handles
}

// summary names each request and outcome of a step.
func summary(effects subscription.Effects) string {
	var parts []string
	for _, c := range effects.Sent {
		parts = append(parts, fmt.Sprint(map[bool]string{false: "create ", true: "delete "}[c.Delete], c.Predicates[0].Scope.Paths))
	}
	for _, o := range effects.Outcomes {
		parts = append(parts, o.Subscription+" "+string(o.Targets[0].State))
	}
	return strings.Join(parts, ", ")
}

func TestAResendHasOnlyWhatIsStillWanted(t *testing.T) {
	r, handle := newRig(t), handlesOf(1)
	first := r.create("one", "", handle, "/a", "/b")
	assert.Equal(t, "create [/a /b]", summary(first))
	assert.Empty(t, summary(r.create("two", "", handle, "/a")))
	assert.Equal(t, "one pending", summary(r.delete("one")))

	resent := r.wait(31 * time.Second)
	assert.Equal(t, "create [/a], delete [/b], one pending, two pending", summary(resent))
	assert.Empty(t, summary(r.answer(first, false)), "a rejection of the wider request says nothing of the narrower")
	assert.Equal(t, "one accepted, two accepted", summary(r.answer(resent, true)))
}

func TestResendsBackOff(t *testing.T) {
	r := newRig(t)
	r.create("one", "", handlesOf(1), "/a")
	for _, delay := range []time.Duration{30 * time.Second, time.Minute, 2 * time.Minute, 2 * time.Minute} {
		assert.Empty(t, r.wait(delay-time.Second).Sent)
		assert.Len(t, r.wait(2*time.Second).Sent, 1)
	}
}

func TestARejectionCountsOnlyForTheSubscriptionThatAsked(t *testing.T) {
	r, handle := newRig(t), handlesOf(1)
	asked := r.create("bad", "", handle, "/good", "/nonsense")
	r.create("good", "", handle, "/good")
	again := r.answer(asked, false)
	assert.Equal(t, "create [/good], bad rejected", summary(again))
	assert.Equal(t, "good accepted", summary(r.answer(again, true)))
}

// judge answers the first request of a step with verdicts, given as pairs of handle and status.
func (r *rig) judge(asked subscription.Effects, statuses ...string) subscription.Effects {
	reply := subscription.Reply{Key: asked.Sent[0].Record().Header(events.HeaderID)}
	for pair := range slices.Chunk(statuses, 2) {
		reply.Verdicts = append(reply.Verdicts, events.Verdict{Status: pair[1], Reason: pair[0] + " is " + pair[1], Handles: pair[:1]})
	}
	return r.step(func(d *subscription.Draft) { require.NoError(r.t, d.Reply(reply)) })
}

func TestAnUnreachableDeviceDelaysNoResultAndIsAskedForAlone(t *testing.T) {
	r := newRig(t)
	asked := r.create("one", "", handlesOf(3), "/a")
	assert.Empty(t, r.judge(asked, "handle-0", events.VerdictAccepted).Outcomes)
	outcome := r.judge(asked, "handle-1", events.VerdictRejected, "handle-2", events.VerdictUnreachable).Outcomes[0]
	assert.Equal(t, "[{handle-0 accepted} {handle-1 rejected} {handle-2 pending}]", fmt.Sprint(outcome.Targets))
	assert.Equal(t, "handle-1 is REJECTED; handle-2 is UNREACHABLE", outcome.Reason)

	again := r.wait(31 * time.Second)
	assert.Empty(t, again.Outcomes)
	assert.Equal(t, []string{"handle-2"}, subscription.IDs(again.Sent[0].Handles))
	outcome = r.answer(again, true).Outcomes[0]
	assert.Equal(t, "[{handle-0 accepted} {handle-1 rejected} {handle-2 accepted}] handle-1 is REJECTED", fmt.Sprint(outcome.Targets, " ", outcome.Reason))
}

func TestANewRequestDoesNotWaitForTheNextAttemptAtAnUnreachableDevice(t *testing.T) {
	r, handle := newRig(t), handlesOf(1)
	assert.Equal(t, "one pending", summary(r.judge(r.create("one", "", handle, "/a"), "handle-0", events.VerdictUnreachable)))
	assert.Equal(t, "two pending", summary(r.judge(r.create("two", "", handle, "/a"), "handle-0", events.VerdictUnreachable)))
	r.judge(r.delete("two"), "handle-0", events.VerdictUnreachable)
	assert.Equal(t, "delete [/a]", summary(r.delete("one")))
}

func TestAnIdleSubscriptionIsOneThatNobodyKeepsAlive(t *testing.T) {
	r := newRig(t)
	for id, timeout := range map[string]time.Duration{"read": time.Minute, "unread": time.Minute, "lasting": 0} {
		r.step(func(d *subscription.Draft) {
			_, _, err := d.Create(subscription.Resolved{Request: request.Request{ID: id, Wish: request.Wish{IdleTimeout: timeout}}})
			require.NoError(t, err)
		})
	}
	require.NoError(t, r.KeepAlive(t.Context(), []string{"read", "lasting"}, r.now.Add(50*time.Second)))
	r.step(func(d *subscription.Draft) { d.AddListKeys("read", map[string][]string{"saved": {"again"}}) })
	idle := func(after time.Duration) []string {
		ids, err := r.Idle(t.Context(), r.now.Add(after))
		require.NoError(t, err)
		return ids
	}
	assert.Empty(t, idle(59*time.Second))
	assert.Equal(t, []string{"unread"}, idle(100*time.Second))
	assert.Equal(t, []string{"unread", "read"}, idle(time.Hour))
}

func TestRoutesOfStreamsEndWithTheirIncarnation(t *testing.T) {
	r, handles := newRig(t), handlesOf(2)
	get := func(client *service.Client, known *ncmpv1.RouteVersion) []*ncmpv1.VersionedRoute {
		page, err := r.ChangedRoutes(t.Context(), client, &ncmpv1.GetRoutesRequest{Routes: []*ncmpv1.RouteVersion{known}})
		require.NoError(t, err)
		return page.GetRoutes()
	}
	r.answer(r.create("s", "", handles, "/a"), true)
	assert.True(t, get(&service.Client{ID: "another"}, &ncmpv1.RouteVersion{SubscriptionId: "s"})[0].GetRoute().GetRemoved())
	first := get(nil, &ncmpv1.RouteVersion{SubscriptionId: "s"})[0]
	assert.Len(t, first.GetRoute().GetFilters()[0].GetHandles(), 2)
	assert.Empty(t, get(nil, first.GetVersion()))

	r.step(func(d *subscription.Draft) { d.Reconcile(handles[:1], nil, 10) })
	second := get(nil, first.GetVersion())[0]
	assert.Len(t, second.GetRoute().GetFilters()[0].GetHandles(), 1)
	r.delete("s")
	r.create("s", "", handles, "/b")
	assert.True(t, get(nil, second.GetVersion())[0].GetRoute().GetRemoved())
}

func TestARefusedDeleteIsTriedTenTimesAndBlocksNobody(t *testing.T) {
	r, handle := newRig(t), handlesOf(1)
	r.answer(r.create("one", "", handle, "/a", "/b"), true)
	assert.Equal(t, "one rejected", summary(r.answer(r.delete("one"), false)))
	assert.Equal(t, "two accepted", summary(r.answer(r.create("two", "", handle, "/a"), true)))
	for range 9 {
		again := r.wait(time.Hour)
		assert.Equal(t, "delete [/b]", summary(again))
		r.answer(again, false)
	}
	assert.Empty(t, summary(r.wait(time.Hour)))
	r.answer(r.delete("two"), true)
	r.requireEmpty()
}

func TestACreateThatKnowsAnOlderRegistrationLeavesTheNewOneAlone(t *testing.T) {
	r, old, current := newRig(t), handlesOf(1), handlesOf(1)
	current[0].Registration++
	r.answer(r.create("current", "", current, "/a"), true)
	assert.Equal(t, "late rejected", summary(r.create("late", "", old, "/a")))
}

func TestAHandleTooLargeForItsTopicIsRejected(t *testing.T) {
	r, handles := newRig(t), handlesOf(2)
	handles[0].Private["certificate"] = strings.Repeat("x", 1<<20)
	outcome := r.answer(r.create("one", "", handles, "/a"), true).Outcomes[0]
	assert.Equal(t, []subscription.Standing{{Name: "handle-0", State: subscription.Rejected}, {Name: "handle-1", State: subscription.Accepted}}, outcome.Targets)
	assert.Contains(t, outcome.Reason, "too large")
}

func TestSubscriptionsAreCapped(t *testing.T) {
	r := newRig(t)
	r.policy.MaxSubscriptions = 1
	r.create("one", "", handlesOf(1), "/a")
	r.step(func(d *subscription.Draft) {
		_, _, err := d.Create(subscription.Resolved{Request: request.Request{ID: "two"}})
		assert.ErrorContains(t, err, "NCMP_MAX_SUBSCRIPTIONS")
	})
}

func TestOneReplicaAtATimeHoldsAQueue(t *testing.T) {
	r := newRig(t)
	hold := func(owner string, after time.Duration) bool {
		held, err := r.Lease(t.Context(), "queue", lease.Term{Owner: owner, Now: r.now.Add(after), Until: r.now.Add(after + time.Minute)})
		require.NoError(t, err)
		return held
	}
	assert.Equal(t, []bool{true, false, true, false, true}, []bool{hold("a", 0), hold("b", 0), hold("a", time.Minute), hold("b", 90*time.Second), hold("b", time.Hour)})
}

// A follower has the number of handles in each route.
type follower struct {
	cursor         string
	routes         map[string]int
	pages, entries int
}

func (f *follower) follow(r *rig) map[string]int {
	f.pages, f.entries = 0, 0
	for more := true; more; f.pages++ {
		page, err := r.Routes(r.t.Context(), f.cursor)
		require.NoError(r.t, err)
		if page.GetFromScratch() {
			f.routes = map[string]int{}
		}
		for _, route := range page.GetRoutes() {
			if delete(f.routes, route.GetSubscriptionId()); len(route.GetFilters()) > 0 {
				f.routes[route.GetSubscriptionId()] = len(route.GetFilters()[0].GetHandles())
			}
		}
		f.cursor, more, f.entries = page.GetCursor(), page.GetMore(), f.entries+len(page.GetRoutes())
	}
	return maps.Clone(f.routes)
}

func TestTheRouteFeed(t *testing.T) {
	r, handles := newRig(t), handlesOf(2)
	var steady, absent, late follower
	assert.Empty(t, steady.follow(r))

	r.create("no topic", "", handles, "/a")
	r.create("kept", "t", handles, "/a")
	r.create("gone", "t", handles, "/a")
	refused := r.create("refused", "t", handles, "/b")
	assert.Equal(t, map[string]int{"kept": 2, "gone": 2, "refused": 2}, steady.follow(r), "a route is there before any reply")
	absent.follow(r)
	steady.follow(r)
	assert.Zero(t, steady.entries)

	r.answer(refused, false)
	r.delete("gone")
	r.step(func(d *subscription.Draft) { d.Reconcile(handles[:1], nil, 10) })
	assert.Equal(t, map[string]int{"kept": 1}, steady.follow(r))

	want := map[string]int{"kept": 1}
	for _, id := range []string{"large 1", "large 2", "large 3"} {
		r.policy.MaxRecordBytes = func(string) int { return 8 << 20 }
		r.create(id, "t", handles[1:], strings.Repeat("/a", pageBytes/4))
		want[id] = 1
	}
	r.create("brief", "t", handles[1:], "/a")
	r.delete("brief")
	assert.Equal(t, want, steady.follow(r))
	require.NoError(t, r.PurgeRoutes(t.Context(), r.now.Add(time.Second)))
	assert.Equal(t, want, absent.follow(r), "it has missed a removal that is purged")
	assert.Equal(t, want, late.follow(r))
	assert.Equal(t, 2, late.pages)
	steady.follow(r)
	assert.Zero(t, steady.entries)

	assert.Empty(t, steady.follow(newRig(t)), "its cursor is from another database")
}
