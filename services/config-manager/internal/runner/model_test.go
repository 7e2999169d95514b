package runner

import (
	"flag"
	"fmt"
	"maps"
	"math/rand/v2"
	"net/http"
	"path"
	"strings"
	"sync/atomic"
	"testing"

	"github.com/stretchr/testify/assert"
	"github.com/stretchr/testify/require"
	"go.uber.org/goleak"

	"example.com/ncmp/internal/problem"
	"example.com/ncmp/pkg/events"
	"example.com/ncmp/pkg/yang"
	"example.com/ncmp/services/config-manager/internal/rollout"
	"example.com/ncmp/services/config-manager/internal/yangtest"
)

var seeds = flag.Uint64("seeds", 24, "how many runs the model test makes")

func TestMain(m *testing.M) {
	goleak.VerifyTestMain(m)
}

const setMTU = `"operations":[{"operation":"patch","resourceIdentifier":"ports/port=eth0","data":{"port":[{"mtu":9000,"mac":"00:00:00:00:00:01"}]}}]`

var changes = []string{
	setMTU,
	`"placeholders":true,"operations":[{"operation":"patch","resourceIdentifier":"ports/port=eth0","data":{"port":[{"mtu":"{{mtu}}"}]}}]`,
	`"operations":[{"operation":"create","resourceIdentifier":"ports","data":{"port":[{"name":"eth9"}]}},{"operation":"delete","resourceIdentifier":"ports/port=eth1"},
		{"operation":"update","resourceIdentifier":"ports/port=eth0/address","data":{"address":"10.0.0.1"}}]`,
	`"operations":[{"operation":"update","resourceIdentifier":"system","data":{"system":{"dns":["y","x","z"]}}},{"operation":"delete","resourceIdentifier":"rule=2"}]`,
	`"mend":{"rules":[{"resource":"ports/port","mustHave":{"kind":"net:ethernet"}},{"resource":"system/clock","mustNotExist":true}]}`,
}

func TestTheModel(t *testing.T) {
	for seed := range *seeds {
		t.Run(fmt.Sprint("seed ", seed), func(t *testing.T) {
			t.Parallel()
			runModel(t, seed)
		})
	}
}

// runModel has its choices fixed by the seed, but not their timing.
func runModel(t *testing.T, seed uint64) {
	dice := rand.New(rand.NewPCG(seed, 2))
	pick := func(choices ...string) string { return choices[dice.IntN(len(choices))] }
	r := newRig(t, seed, 1+dice.IntN(40))
	var id string
	var retries atomic.Int64
	sent, applied := map[string]bool{}, map[string]bool{}
	r.mu.Lock()
	r.takesPatch, r.faults, r.outages, r.meddling = dice.IntN(2) == 0, dice.IntN(20), dice.IntN(6), dice.IntN(10)
	r.isReadBack = func(d *device) bool { return r.stored(id)[d.id].State == rollout.Writing }
	r.submitted = func(d *device, w write) {
		stored, step := r.stored(id)[d.id], path.Dir(w.key)
		assert.NotEmpty(t, stored.Record, "%s is written before its earlier value is stored", d.id)
		assert.Equal(t, fmt.Sprint("rollout/", id, "/", stored.Step), step)
		assert.Contains(t, []rollout.DeviceState{rollout.Writing, rollout.Restoring}, stored.State, "%s is written by a step that is over", d.id)
		once := step + d.id + w.GetResource().GetIdentifier()
		assert.False(t, sent[once], "%s is written twice by one step", d.id)
		sent[once] = true
	}
	r.landed = func(d *device, w write) {
		if once := fmt.Sprint(d.id, w.GetResource().GetIdentifier(), retries.Load()); r.isReadBack(d) && len(d.late) == 0 {
			assert.False(t, applied[once], "%s is changed twice without a retry", d.id)
			applied[once] = true
		}
	}
	id = r.create(fmt.Sprintf(`%s,"waves":%s,"maxFailures":%s,"onFailure":%q,"approval":%q,"soak":%q,"checks":%s`,
		changes[seed%uint64(len(changes))], pick(`[1,"10%","100%"]`, `["100%"]`, `[3,3,"50%"]`), pick("1", "4", "100", "100"), pick("pause", "rollback"),
		pick("none", "none", "first"), pick("0s", "5ms"), pick(`[]`, `[{"mustMatch":"/system"}]`, `[{"mustNotMatch":"//port[@mtu>9020]"}]`)), dice.IntN(4) == 0)
	r.mu.Unlock()

	for range 30 {
		r.awaitCalls(id, dice.IntN(20))
		switch event := pick("crash", "crash", "crash", "rival", "start", "start", "pause", "resume", "resume", "resume", "approve", "approve", "retry", "rare"); event {
		case "crash":
			r.crash()
			r.start()
		case "rival": // as after a lost lease, when two leaders run for a moment
			first := r.crash
			r.start()
			r.awaitCalls(id, dice.IntN(10))
			first()
		case "retry":
			retries.Add(1)
			_ = r.control(id, event)
		case "rare":
			_ = r.control(id, pick("abort", "undo", "resume", "resume", "resume", "resume", "resume", "resume"))
		default:
			_ = r.control(id, event) // most commands are refused in most states
		}
	}

	r.locked(func() { r.faults, r.outages, r.meddling = 0, 0, 0 })
	_ = r.control(id, "abort")
	r.awaitRest(id)
	r.locked(func() {
		for _, d := range r.devices {
			for _, w := range d.late {
				r.land(d, w)
			}
			if d.late = nil; r.chance(10) {
				r.meddle(d, true)
			}
		}
	})
	require.NoError(t, r.control(id, "undo"))
	end := r.awaitRest(id)
	assert.Equal(t, rollout.Undone, end.State)

	r.mu.Lock()
	defer r.mu.Unlock()
	counts := rollout.Counts{}
	for handleID, stored := range r.stored(id) {
		counts[stored.State]++
		if d := r.devices[handleID]; stored.State == rollout.Conflict {
			assert.Positive(t, d.meddled, "%s is named as a conflict, and nobody else has changed it: %s", handleID, stored.Remark())
			assert.Contains(t, yangtest.Read(r.schema, d.data, "ports"), fmt.Sprintf(`"outside %d"`, d.meddled), handleID)
		} else {
			assert.Empty(t, describe(yang.Diff(r.schema.Root(), d.without, d.data)), "%s is %s, and not as it was: %s", handleID, stored.State, stored.Remark())
		}
	}
	maps.DeleteFunc(end.Counts, func(_ rollout.DeviceState, count int) bool { return count == 0 })
	assert.Equal(t, counts, end.Counts)
	t.Logf("%d steps, %d writes: %v", end.Steps, len(sent), counts)
}

func describe(d yang.Difference) (leaves []string) {
	for _, c := range d.Changes {
		leaves = append(leaves, fmt.Sprintf("%s %s %s", c.Path, c.Old, c.New))
	}
	return leaves
}

func TestARefusedRequestPausesWithoutFailingADevice(t *testing.T) {
	r := newRig(t, 1, 3)
	r.locked(func() { r.refusal = problem.New(http.StatusForbidden, "The client lacks a role", "write") })
	id := r.create(setMTU, false)
	paused := r.awaitRest(id)
	assert.Equal(t, []any{rollout.Paused, "The client lacks a role: write", 3}, []any{paused.State, paused.Reason, paused.Counts[rollout.Pending]})

	r.locked(func() { r.refusal = nil })
	require.NoError(t, r.control(id, "resume"))
	assert.Equal(t, 3, r.awaitRest(id).Counts[rollout.Changed])
}

func TestWithoutYANGPatchEarlierEditsAreUndone(t *testing.T) {
	r := newRig(t, 1, 1)
	r.locked(func() {
		r.landed = func(d *device, _ write) { // so that the second edit fails
			d.data, _ = yangtest.Write(r.schema, d.data, "delete", "ports/port=eth1", "")
			r.landed = func(*device, write) {}
		}
	})
	id := r.create(changes[2], false)
	assert.Equal(t, rollout.Paused, r.awaitRest(id).State)
	assert.Equal(t, "it took only a part of the change: "+events.WriteRefused.Message()+"; that part was undone", r.stored(id)["d00"].Remark())
	assert.Empty(t, yangtest.Read(r.schema, r.devices["d00"].data, "ports/port=eth9"))
}

func TestAnswersLargerThanAStepAreTakenAFewAtATime(t *testing.T) {
	r := newRig(t, 1, 20)
	r.locked(func() {
		for i, id := range r.ids {
			d := r.devices[id]
			d.data, _ = yangtest.Write(r.schema, d.data, "patch", "ports/port=eth0", `{"port":[{"description":"`+strings.Repeat("x", i%2*300<<10)+`"}]}`)
		}
	})
	id := r.create(setMTU+`,"waves":["100%"]`, false)
	assert.Equal(t, 20, r.awaitRest(id).Counts[rollout.Changed])
	require.NoError(t, r.control(id, "undo"))
	assert.Equal(t, 20, r.awaitRest(id).Counts[rollout.Restored])
	assert.Zero(t, r.Memory.Stats().Used)
}
