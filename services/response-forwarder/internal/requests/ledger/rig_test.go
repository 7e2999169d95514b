package ledger

import (
	"testing"
	"time"

	"github.com/google/uuid"
	"github.com/stretchr/testify/require"
	"go.uber.org/goleak"

	"example.com/ncmp/internal/budget"
	"example.com/ncmp/internal/sqltest"
	"example.com/ncmp/pkg/events"
	"example.com/ncmp/pkg/sqldb"
	dmiv1 "example.com/ncmp/proto/dmi/v1"
	ncmpv1 "example.com/ncmp/proto/ncmp/v1"
	"example.com/ncmp/services/response-forwarder/internal/requests/request"
)

func TestMain(m *testing.M) {
	goleak.VerifyTestMain(m)
}

const plugin = "grpc://plugin:1"

// rig is a Ledger with a clock that moves only when a request is accepted, or a test moves it.
type rig struct {
	*Ledger
	t   *testing.T
	now time.Time
	// properties are those of every handle.
	properties map[string]string
}

func onBothDatabases(t *testing.T, test func(*testing.T, *rig)) {
	sqltest.Run(t, "forwarder", Migrations, func(t *testing.T, db *sqldb.DB) {
		test(t, &rig{Ledger: New(db, Limits{OpenTargets: 1000, RequestBytes: 1 << 30, StoredBytes: 8000 << 10}), t: t, now: time.Now()})
	})
}

type operation struct {
	body    string // empty for a read
	devices []string
}

func read(devices ...string) operation { return operation{devices: devices} }

func write(body string, devices ...string) operation { return operation{body, devices} }

func (r *rig) entry(submit *ncmpv1.SubmitRequest, operations ...operation) *Entry {
	submit.RequestId, submit.Keep = uuid.NewString(), true
	listed := map[string]uint32{}
	for _, o := range operations {
		built := &ncmpv1.Operation{}
		if o.body != "" {
			built.Write = &ncmpv1.Write{Operation: dmiv1.WriteOperation_WRITE_OPERATION_UPDATE, Data: []byte(o.body)}
		}
		for _, id := range o.devices {
			if _, ok := listed[id]; !ok {
				listed[id] = uint32(len(submit.Handles))
				submit.Handles = append(submit.Handles, &ncmpv1.RoutedHandle{Handle: &dmiv1.Handle{Id: id, Properties: r.properties}, PluginUrl: plugin})
			}
			built.Targets = append(built.Targets, &ncmpv1.Target{Reference: id, Resolution: ncmpv1.Resolution_RESOLUTION_READY, Handle: listed[id]})
		}
		submit.Operations = append(submit.Operations, built)
	}
	r.now = r.now.Add(time.Millisecond)
	entry, err := NewEntry(request.NewPlan(submit, request.Terms{Now: r.now, Timeout: time.Hour, ChunkSize: 2}), nil)
	require.NoError(r.t, err)
	return entry
}

func (r *rig) offer(entries ...*Entry) {
	require.NoError(r.t, r.Accept(r.t.Context(), entries, func(*request.Request) bool { return true }))
}

func (r *rig) accept(owner string, operations ...operation) *request.Request {
	entry := r.entry(&ncmpv1.SubmitRequest{Owner: owner}, operations...)
	r.offer(entry)
	require.NoError(r.t, entry.Refusal)
	return entry.Request
}

func (r *rig) lease() Lease {
	return Lease{Owner: uuid.NewString(), Now: r.now, Until: r.now.Add(10 * time.Second)}
}

func (r *rig) claimReads(queue string, maxUnanswered int) []Work {
	work, _, _, err := r.Claim(r.t.Context(), queue, maxUnanswered, r.lease())
	require.NoError(r.t, err)
	for i := range work {
		work[i], err = r.Complete(r.t.Context(), work[i])
		require.NoError(r.t, err)
	}
	return work
}

func (r *rig) claimWrites(queue string) []Write {
	writes, err := r.ClaimWrites(r.t.Context(), &WriteQueue{Plugin: queue}, budget.Stats{Capacity: 100}, r.lease(), func(ready []request.ReadyWrites) (counts []int) {
		for _, some := range ready {
			counts = append(counts, some.Count)
		}
		return counts
	})
	require.NoError(r.t, err)
	return writes
}

func (r *rig) succeed(writes []Write) {
	var ends []WriteEnd
	for _, w := range writes {
		ends = append(ends, WriteEnd{Write: w, Result: request.Result{Code: events.Success}, Started: r.now, Finished: r.now})
	}
	require.NoError(r.t, r.EndWrites(r.t.Context(), ends, r.now))
}

// finish delivers a result for each target, and keeps those of a size for which storage is free.
func (r *rig) finish(running *request.Request, resultBytes int) (kept int) {
	keys := request.ChunkKeys{}
	for position := range running.Targets.Len() {
		keys[running.Key(position)] = true
	}
	r.claimReads(running.Queue(plugin), 1<<20)
	_, err := r.Edit(r.t.Context(), keys, r.now, func(states *request.ChunkStates) {
		for position := range running.Targets.Len() {
			states.Outcome(running, position).Delivery = request.Delivered
			if resultBytes > 0 && states.Reserve(running, resultBytes) {
				states.Kept[running], kept = append(states.Kept[running], request.Kept{Positions: []int{position}, Result: make([]byte, resultBytes)}), kept+1
			}
		}
	})
	require.NoError(r.t, err)
	return kept
}

func (r *rig) number(query string) int64 {
	found, err := sqldb.Column[int64](r.t.Context(), r.db, query)
	require.NoError(r.t, err)
	return found[0]
}

func (r *rig) storedBytes() int64 {
	return r.number(`SELECT value FROM ledger_counters WHERE name = 'stored bytes'`)
}
