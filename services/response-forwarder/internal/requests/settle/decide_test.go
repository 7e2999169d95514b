package settle

import (
	"fmt"
	"math/rand/v2"
	"strings"
	"testing"
	"time"

	"github.com/stretchr/testify/require"

	"example.com/ncmp/pkg/events"
	"example.com/ncmp/pkg/kafka"
	dmiv1 "example.com/ncmp/proto/dmi/v1"
	ncmpv1 "example.com/ncmp/proto/ncmp/v1"
	"example.com/ncmp/services/response-forwarder/internal/requests/request"
)

const handles = 12

// keptBatch has a topic that takes few results at once, and room to keep only some. It names h0 twice.
func keptBatch() (*request.Request, *request.ChunkStates) {
	submit := &ncmpv1.SubmitRequest{RequestId: "r", Topic: "t", Keep: true, Operations: []*ncmpv1.Operation{{Id: "op"}}}
	for i := range handles + 1 {
		id := fmt.Sprint("h", i%handles)
		submit.Handles = append(submit.Handles, &ncmpv1.RoutedHandle{Handle: &dmiv1.Handle{Id: id}})
		submit.Operations[0].Targets = append(submit.Operations[0].Targets, &ncmpv1.Target{Reference: id, Resolution: ncmpv1.Resolution_RESOLUTION_READY, Handle: uint32(i)})
	}
	r, states := request.NewPlan(submit, request.Terms{ChunkSize: 5, MaxRecordBytes: 2000}).Request, request.NewChunkStates()
	for number := range r.ChunkStarts {
		first, end := r.ChunkRange(number)
		states.Chunks[r.Key(first)] = &request.ChunkState{Sent: true, Outcomes: make(request.Outcomes, end-first)}
	}
	states.FreeBytes[r], states.SharedFreeBytes = 2500, 1<<20
	return r, states
}

func randomAnswer(random *rand.Rand, offset int) kafka.Record {
	batch := events.Batch{CloudEvent: events.CloudEvent{ID: "e", CorrelationID: "r"}}
	for range 1 + random.IntN(4) {
		response := events.Response{OperationID: "op", StatusCode: []events.Code{"0", "0", "103", "112"}[random.IntN(4)]}
		for range 1 + random.IntN(3) {
			response.IDs = append(response.IDs, fmt.Sprint("h", random.IntN(handles)))
		}
		response.Result = fmt.Appendf(nil, `"%d%s"`, offset, strings.Repeat("x", random.IntN(2000)))
		batch.Responses = append(batch.Responses, response)
	}
	record := batch.Record("results")
	record.Offset = int64(offset)
	return record
}

// Records overlap and are replayed at other times, while storage fails at random.
func TestEachTargetGetsOneResultHoweverRecordsAreReplayed(t *testing.T) {
	for seed := range uint64(60) {
		random := rand.New(rand.NewPCG(seed, 0))
		r, states := keptBatch()
		var log []kafka.Record
		sent, told := map[string]kafka.Record{}, map[string][]string{}
		for step := range 40 {
			if step == 0 || random.IntN(2) == 0 {
				log = append(log, randomAnswer(random, len(log)))
			}
			answer, err := Decode(log[random.IntN(len(log))])
			require.NoError(t, err)
			match, err := MatchTargets(answer, r)
			require.NoError(t, err)
			for i := range match.Parts {
				match.Parts[i].Stored = random.IntN(2) == 0
			}
			for _, delivery := range Decide(match, states, time.UnixMilli(int64(1+step))).Deliveries {
				require.LessOrEqual(t, delivery.Record.Size(), r.MaxRecordBytes)
				batch, err := events.DecodeBatch(delivery.Record)
				require.NoError(t, err)
				if first, repeated := sent[batch.ID]; repeated {
					require.Equal(t, first, delivery.Record, "seed %d", seed)
					continue
				}
				sent[batch.ID] = delivery.Record
				for _, response := range batch.Responses {
					for _, id := range response.IDs {
						told[id] = append(told[id], fmt.Sprint(response.StatusCode, string(response.Result)))
					}
				}
			}
		}

		kept := map[string][]string{}
		for _, k := range states.Kept[r] {
			for _, position := range k.Positions {
				require.Equal(t, k.Code, states.Outcome(r, position).ResultCode())
				for range r.Targets.Mentions(position) {
					kept[r.Targets.Name(position)] = append(kept[r.Targets.Name(position)], fmt.Sprint(k.Code, string(k.Result)))
				}
			}
		}
		require.Equal(t, told, kept, "seed %d", seed)
		for position, target := range r.Targets.All() {
			if states.Outcome(r, position).Delivery != request.Open {
				require.Len(t, told[target.Name], r.Targets.Mentions(position), "seed %d", seed)
			}
		}
		require.NotEmpty(t, told)
		require.GreaterOrEqual(t, states.FreeBytes[r], int64(0))
	}
}
