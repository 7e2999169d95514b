package ledger

import (
	"slices"
	"strconv"
	"strings"
	"testing"
	"time"

	"github.com/stretchr/testify/assert"
	"github.com/stretchr/testify/require"

	"example.com/ncmp/internal/budget"
	"example.com/ncmp/pkg/dmi"
	"example.com/ncmp/pkg/events"
	"example.com/ncmp/pkg/sqldb"
	ncmpv1 "example.com/ncmp/proto/ncmp/v1"
	"example.com/ncmp/services/response-forwarder/internal/requests/request"
)

func bodies(writes []Write) (all []string) {
	for _, w := range writes {
		all = append(all, w.Handle.GetId()+"="+string(w.Body))
	}
	slices.Sort(all)
	return all
}

func (r *rig) writeCodes() (codes []events.Code) {
	results, err := r.TakeWriteResults(r.t.Context(), r.lease())
	require.NoError(r.t, err)
	for _, placed := range results {
		for _, result := range placed {
			codes = append(codes, result.Result.Code)
		}
	}
	return codes
}

func TestWritesToAHandleGoOneAtATimeInOrder(t *testing.T) {
	onBothDatabases(t, func(t *testing.T, r *rig) {
		r.accept("", write("1", "a", "b"), write("2", "a"))
		r.accept("", write("3", "a", "c"))
		for _, want := range [][]string{{"a=1", "b=1", "c=3"}, {"a=2"}, {"a=3"}} {
			claimed := r.claimWrites(plugin)
			assert.Equal(t, want, bodies(claimed))
			assert.Empty(t, r.claimWrites(plugin))
			r.succeed(claimed)
		}
	})
}

func TestAWriteWhoseLeaseEndsIsUnknownAndNeverSentAgain(t *testing.T) {
	onBothDatabases(t, func(t *testing.T, r *rig) {
		r.accept("", write("1", "a"), write("2", "a"))
		lost := r.claimWrites(plugin)
		_, err := r.RenewWrites(t.Context(), []string{lost[0].ID}, r.now.Add(time.Minute))
		require.NoError(t, err)
		require.NoError(t, r.AbandonWrites(t.Context(), r.now.Add(59*time.Second)))
		assert.Empty(t, r.claimWrites(plugin))

		r.now = r.now.Add(time.Minute)
		require.NoError(t, r.AbandonWrites(t.Context(), r.now))
		r.succeed(lost)
		assert.Equal(t, []events.Code{events.OutcomeUnknown}, r.writeCodes())
		assert.Equal(t, []string{"a=2"}, bodies(r.claimWrites(plugin)))
	})
}

func TestACancellationEndsOnlyWhatIsUnsent(t *testing.T) {
	onBothDatabases(t, func(t *testing.T, r *rig) {
		cancelled := r.accept("", write("1", "a"), write("2", "a"), read("a"))
		sent := r.claimWrites(plugin)
		require.NoError(t, r.Cancel(t.Context(), cancelled.ID, r.now))
		assert.Empty(t, r.claimReads(plugin, 100))
		require.NoError(t, r.CloseRequests(t.Context(), r.now))
		r.succeed(sent)
		assert.Equal(t, []events.Code{events.Success, events.Cancelled}, r.writeCodes())
		closing, err := r.TakeClosing(t.Context(), OldestFirst, 100, r.lease())
		require.NoError(t, err)
		assert.Equal(t, events.Cancelled, closing[0].Verdict)
	})
}

func TestReadsShareAPluginAndAreTakenOver(t *testing.T) {
	onBothDatabases(t, func(t *testing.T, r *rig) {
		r.accept("", read(strings.Split("abcdefghijkl", "")...))
		assert.Len(t, r.claimReads(plugin, 8), 2, "one request gets half")
		newcomer := r.accept("", read("z"))
		work := r.claimReads(plugin, 8)
		require.Len(t, work, 1)
		assert.Equal(t, newcomer.ID, work[0].Request.ID)

		for _, want := range []int{0, 3} {
			orphans, err := r.TakeOver(t.Context(), r.lease())
			require.NoError(t, err)
			assert.Len(t, orphans, want)
			r.now = r.now.Add(10 * time.Second)
		}
	})
}

func TestAKeyOrAFaultyEntryDecidesOnlyItsOwnRequest(t *testing.T) {
	onBothDatabases(t, func(t *testing.T, r *rig) {
		keyed := func(fingerprint string) *Entry {
			return r.entry(&ncmpv1.SubmitRequest{Idempotency: &ncmpv1.Idempotency{Key: "k", Fingerprint: fingerprint}}, read("a"))
		}
		first, repeat, other, faulty := keyed("same"), keyed("same"), keyed("other"), r.entry(&ncmpv1.SubmitRequest{}, read("a"))
		faulty.chunks = append(faulty.chunks, faulty.chunks...)
		r.offer(faulty, first, repeat, other)
		assert.ErrorIs(t, faulty.Refusal, sqldb.ErrRejected)
		assert.True(t, first.Fresh && !repeat.Fresh)
		assert.Equal(t, first.Request.ID, repeat.RecordedAs)
		assert.ErrorIs(t, other.Refusal, ErrKeyReused)
	})
}

func TestLargeHandlesAreStoredOnceInARequest(t *testing.T) {
	onBothDatabases(t, func(t *testing.T, r *rig) {
		r.properties = map[string]string{"key": strings.Repeat("x", 100_000)}
		shared := r.accept("", append(slices.Repeat([]operation{read("a", "b")}, 10), write("1", "a"))...)
		assert.InDelta(t, 200_000, r.storedBytes(), 100)
		assert.InDelta(t, 200_000, r.number(`SELECT SUM(LENGTH(handles)) + (SELECT COUNT(*) FROM chunk_inputs) FROM request_handles`), 100)

		r.Ledger = New(r.db, r.limits) // as another replica
		queue := shared.Queue(plugin)
		_, err := dmi.ParseURL(queue)
		require.Error(t, err, "so the last release sends nothing")
		work, writes := r.claimReads(queue, 100), r.claimWrites(queue)
		assert.Equal(t, plugin, work[9].Plugin)
		assert.Equal(t, "b", work[9].Handles[1].GetId())
		assert.Equal(t, r.properties, work[9].Handles[1].GetProperties())
		assert.Equal(t, r.properties, writes[0].Handle.GetProperties())

		r.succeed(writes)
		r.finish(shared, 0)
		assert.Zero(t, r.storedBytes())
		assert.Zero(t, r.number(`SELECT COUNT(*) FROM request_handles`))
		assert.Equal(t, plugin, request.PluginOf(queue))
	})
}

func TestAClaimDoesNotWaitForALargePlan(t *testing.T) {
	onBothDatabases(t, func(t *testing.T, r *rig) {
		var devices []string
		for i := range 300 {
			devices = append(devices, strings.Repeat("d", 1000)+strconv.Itoa(i))
		}
		large, small := r.accept("", read(devices...)), r.accept("", read("a"))
		r.Ledger = New(r.db, r.limits) // as another replica
		work, _, _, err := r.Claim(t.Context(), plugin, 1000, Lease{Owner: "replica", Now: large.Accepted, Until: large.Deadline})
		require.NoError(t, err)
		var atOnce, targets []string
		for _, chunk := range work {
			if chunk.Request != nil {
				atOnce = append(atOnce, chunk.Request.ID)
			}
		}
		assert.Equal(t, []string{small.ID}, atOnce)
		for _, chunk := range work {
			chunk, err := r.Complete(t.Context(), chunk)
			require.NoError(t, err)
			for _, handle := range chunk.Handles {
				targets = append(targets, handle.GetId())
			}
		}
		assert.ElementsMatch(t, append(devices, "a"), targets)
	})
}

func TestAFinishedRequestLeavesMemory(t *testing.T) {
	onBothDatabases(t, func(t *testing.T, r *rig) {
		accepted := r.accept("", read("a", "b", "c"))
		r.claimReads(plugin, 100)
		require.NotNil(t, r.plans.get(accepted.ID))
		r.finish(accepted, 0)
		assert.Nil(t, r.plans.get(accepted.ID))
		assert.Zero(t, r.plans.weight)
	})
}

func TestVerdictsAreTakenFromEitherEndInRoundsOfTargets(t *testing.T) {
	onBothDatabases(t, func(t *testing.T, r *rig) {
		large, small := r.accept("", read("a", "b", "c", "d", "e", "f", "g", "h")), r.accept("", read("i"))
		r.now = small.Deadline
		require.NoError(t, r.ExpireQueued(t.Context(), r.now))
		lease := r.lease()
		take := func(order Order, targets int) (taken []*request.Request, chunkIDs []string) {
			closing, err := r.TakeClosing(t.Context(), order, targets, lease)
			require.NoError(t, err)
			for _, work := range closing {
				taken, chunkIDs = append(taken, work.Request), append(chunkIDs, work.ChunkID)
			}
			return taken, chunkIDs
		}
		taken, chunkIDs := take(OldestFirst, 4)
		assert.Equal(t, []*request.Request{large, large}, taken, "two chunks of two targets")
		taken, _ = take(NewestFirst, 1)
		assert.Equal(t, []*request.Request{small}, taken)

		awaiting := func() int {
			count, err := r.Awaiting(t.Context(), chunkIDs)
			require.NoError(t, err)
			return count
		}
		require.NoError(t, r.Await(t.Context(), lease.Owner, map[string]Called{chunkIDs[0]: {Due: lease.Until}, chunkIDs[1]: {Due: lease.Until}}))
		assert.Equal(t, 2, awaiting())
		r.finish(large, 0)
		assert.Zero(t, awaiting())
	})
}

func TestAWriteCountsForItsBodyAndItsHandle(t *testing.T) {
	onBothDatabases(t, func(t *testing.T, r *rig) {
		r.properties = map[string]string{"key": strings.Repeat("s", 100_000)}
		r.accept("", write("1234", "a"))
		var shown []request.ReadyWrites
		_, err := r.ClaimWrites(t.Context(), &WriteQueue{Plugin: plugin}, budget.Stats{Capacity: 1}, r.lease(), func(ready []request.ReadyWrites) []int {
			shown = ready
			return nil
		})
		require.NoError(t, err)
		require.Len(t, shown, 1)
		assert.Equal(t, len("1234")+len("a")+len("key")+100_000, shown[0].Bytes)
	})
}

func TestStatesShowWhichTargetsAreSettled(t *testing.T) {
	onBothDatabases(t, func(t *testing.T, r *rig) {
		running := r.accept("", read("a", "b", "c"))
		delivery := func() request.Delivery {
			states, err := r.States(t.Context(), request.ChunkKeys{running.Key(2): true})
			require.NoError(t, err)
			return states.Outcome(running, 2).Delivery
		}
		r.claimReads(running.Queue(plugin), 100)
		assert.Equal(t, request.Open, delivery())
		r.finish(running, 0)
		assert.Equal(t, request.Delivered, delivery())
	})
}
