package request

import (
	"fmt"
	"math/rand/v2"
	"testing"

	"github.com/go-json-experiment/json"
	"github.com/stretchr/testify/require"

	dmiv1 "example.com/ncmp/proto/dmi/v1"
	ncmpv1 "example.com/ncmp/proto/ncmp/v1"
)

func randomSubmit(random *rand.Rand) *ncmpv1.SubmitRequest {
	submit := &ncmpv1.SubmitRequest{RequestId: "r", Form: ncmpv1.Form_FORM_BATCH}
	for i := range 8 {
		submit.Handles = append(submit.Handles, &ncmpv1.RoutedHandle{Handle: &dmiv1.Handle{Id: fmt.Sprint("h", i)}, PluginUrl: fmt.Sprint("plugin", i%3)})
	}
	for range 1 + random.IntN(5) {
		o := &ncmpv1.Operation{Id: fmt.Sprint(random.IntN(3))}
		if random.IntN(2) == 0 {
			o.Write = &ncmpv1.Write{Operation: dmiv1.WriteOperation_WRITE_OPERATION_UPDATE}
		}
		for range 1 + random.IntN(12) {
			n := random.IntN(8)
			o.Targets = append(o.Targets, []*ncmpv1.Target{
				{Reference: fmt.Sprint("h", n), Resolution: ncmpv1.Resolution_RESOLUTION_READY, Handle: uint32(n)},
				{Reference: fmt.Sprint("/alternate=", n), Resolution: ncmpv1.Resolution_RESOLUTION_READY, Handle: uint32(n)},
				{Reference: fmt.Sprint("ghost", n), Resolution: ncmpv1.Resolution_RESOLUTION_NOT_FOUND},
			}[random.IntN(3)])
		}
		submit.Operations = append(submit.Operations, o)
	}
	return submit
}

func TestAPlanHoldsEachMentionOnceAndKeepsWritesInOrder(t *testing.T) {
	for seed := range uint64(300) {
		random := rand.New(rand.NewPCG(seed, 0))
		submit, size := randomSubmit(random), 1+random.IntN(4)
		plan := NewPlan(submit, Terms{ChunkSize: size})
		stored, err := json.Marshal(plan.Request)
		require.NoError(t, err)
		r := new(Request)
		require.NoError(t, json.Unmarshal(stored, r))

		var written, planned []string
		for i, o := range submit.GetOperations() {
			for _, target := range o.GetTargets() {
				written = append(written, fmt.Sprint(i, " ", target.GetReference()))
			}
		}
		lastWrite := map[string]int{}
		for position, target := range r.Targets.All() {
			for mention := range r.Targets.Mentions(position) {
				planned = append(planned, fmt.Sprint(target.Operation, " ", r.Targets.Reference(position, mention)))
			}
			found, ok := r.Find(r.OperationAt(position).WireID, target.Name)
			require.True(t, ok && found == position, "seed %d", seed)

			first, end := r.ChunkRange(r.ChunkOf(position))
			chunk := plan.Chunks[r.ChunkOf(position)]
			require.LessOrEqual(t, end-first, size)
			if require.Equal(t, target.Refusal != "", chunk.Refused); chunk.Refused {
				continue
			}
			require.Equal(t, target.Name, chunk.Handles[position-first].GetId())
			require.Equal(t, fmt.Sprint("plugin", int(target.Name[1]-'0')%3), chunk.Plugin)
			if require.Equal(t, r.OperationAt(position).IsWrite(), chunk.Writes); chunk.Writes {
				require.Greater(t, target.Operation+1, lastWrite[target.Name], "seed %d", seed)
				lastWrite[target.Name] = target.Operation + 1
			}
		}
		require.ElementsMatch(t, written, planned, "seed %d", seed)
		require.Equal(t, len(written), r.Expected)
	}
}
