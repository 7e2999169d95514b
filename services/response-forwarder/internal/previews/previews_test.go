package previews

import (
	"context"
	"fmt"
	"testing"
	"time"

	"github.com/stretchr/testify/require"

	"example.com/ncmp/internal/budget"
	"example.com/ncmp/internal/changes"
	"example.com/ncmp/pkg/dmi"
	"example.com/ncmp/pkg/preview"
	"example.com/ncmp/pkg/trace"
	dmiv1 "example.com/ncmp/proto/dmi/v1"
	ncmpv1 "example.com/ncmp/proto/ncmp/v1"
	"example.com/ncmp/services/response-forwarder/internal/requests/request"
	"example.com/ncmp/services/response-forwarder/internal/streams/delivery"
	"example.com/ncmp/services/response-forwarder/internal/streams/order"
	"example.com/ncmp/services/response-forwarder/internal/streams/stream"
)

// counts runs a program, and is nil after a fault of the client's.
func counts(t *testing.T, id string, program preview.Program, input, config string) (byStage map[string]map[string]int) {
	ctx, recorder := trace.Start(t.Context(), 10)
	run, err := preview.Deploy(recorder, id, []byte(input), []byte(config), nil)
	if err == nil {
		err = program(ctx, run)
	}
	if err != nil {
		require.IsType(t, preview.Fault(""), err)
		return nil
	}
	byStage = map[string]map[string]int{}
	for _, stage := range recorder.Trace().Stages {
		byStage[stage.Name] = stage.Counts
	}
	return byStage
}

func FuzzEveryTargetGetsOneResult(f *testing.F) {
	for _, mocks := range []string{
		``, `{"silent":true}`, `{"status":400}`, `{"cmHandle":"h1","error":"interrupted"},{"delay":"50s"}`,
		`{"plugin":"p0","status":500,"delay":"1s"},{"body":[1],"delay":"2s"}`, `{"body":"\ud800","contentType":"text/plain"}`, `{"status":7}`,
	} {
		f.Add(mocks, uint8(0))
		f.Add(mocks, uint8(3))
	}
	const handles, operations = 7, 4
	f.Fuzz(func(t *testing.T, mocks string, maxFailures uint8) {
		submit := &ncmpv1.SubmitRequest{RequestId: "id", Topic: "topic", MaxFailures: uint32(maxFailures)}
		var targets []*ncmpv1.Target
		for i := range handles {
			submit.Handles = append(submit.Handles, &ncmpv1.RoutedHandle{Handle: &dmiv1.Handle{Id: fmt.Sprint("h", i)}, PluginUrl: fmt.Sprint("p", i%2)})
			targets = append(targets, &ncmpv1.Target{Resolution: ncmpv1.Resolution_RESOLUTION_READY, Handle: uint32(i)})
		}
		for i := range operations { // a read, and three kinds of write
			submit.Operations = append(submit.Operations, &ncmpv1.Operation{Id: fmt.Sprint(i), Targets: targets, Write: &ncmpv1.Write{Operation: dmiv1.WriteOperation(i)}})
		}
		o := Operations{
			Calls: dmi.Settings{Timeout: time.Minute, MaxCalls: 4}, PlainCalls: func(plugin string) bool { return plugin == "p0" },
			Memory: budget.NewMemory(budget.Settings{Bytes: 1 << 20}),
			Plan: func(context.Context, *ncmpv1.SubmitRequest, bool) (request.Plan, error) {
				return request.NewPlan(submit, request.Terms{Now: time.Now(), Timeout: 3 * time.Minute, MaxRecordBytes: 1 << 20, ChunkSize: 3}), nil
			},
		}
		if got := counts(t, preview.DataOperation, o.Run, "{}", `{"outputs":{"dispatch":{"data":[`+mocks+`]}}}`); got[preview.Forward] != nil && got[preview.Plan][trace.Out] > 1 {
			require.Equal(t, handles*operations, got[preview.Forward][trace.In])
		}
	})
}

func FuzzEveryEventLeavesOrIsALetter(f *testing.F) {
	f.Add(`[{"specversion":"1.0","id":"1","source":"s","type":"t"},7,null,{"value":"text","key":"k","arrival":"3s"}]`)
	f.Add(`[{"value":{},"headers":{"ce_specversion":"1.0","ce_id":"1","ce_source":"s","ce_type":"t","ce_time":"9999-01-01T00:00:00Z"},"timestamp":"0001-01-01T00:00:01Z"}]`)
	f.Add(`[{"value":1,"arrives":"3s"}]`)
	s := Stream[changes.Change]{
		Window: order.Window{Hold: time.Second, MaxRecords: 2, MaxBytes: 1 << 20},
		Stages: func(context.Context, *preview.Run) (stream.Stages[changes.Change], error) {
			return delivery.Forward("out"), nil
		},
	}
	f.Fuzz(func(t *testing.T, input string) {
		got := counts(t, preview.Changes, s.Run, input, "")
		require.Equal(t, got[preview.Decoding][trace.In], got[preview.Decoding][trace.Error]+got[preview.Route][trace.Out])
	})
}
