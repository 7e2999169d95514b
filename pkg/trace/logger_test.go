package trace_test

import (
	"context"
	"strings"
	"testing"

	"github.com/stretchr/testify/assert"
	"github.com/stretchr/testify/require"

	"example.com/ncmp/pkg/trace"
)

func TestAHookAllocatesOnlyInAPreview(t *testing.T) {
	allocations := func(ctx context.Context) float64 {
		return testing.AllocsPerRun(100, func() {
			record := struct {
				ID      string
				Targets [4]int
			}{ID: t.Name()}
			log := trace.Of(ctx, "stage")
			log.Time(func() { record.Targets[0] = len(log.Name()) })
			log.Info(trace.Out, func() any { return map[string]any{"record": record, "enabled": log.Enabled()} })
			log.Plugin("plugin", trace.Usage{Calls: 1})
		})
	}
	assert.Zero(t, allocations(t.Context()))
	ctx, recorder := trace.Start(t.Context(), 1000)
	recorder.Open("stage")
	assert.Positive(t, allocations(ctx))
}

func TestRecordsAreCappedAndCountsAreNot(t *testing.T) {
	ctx, recorder := trace.Start(t.Context(), 50)
	recorder.Open("stage")
	log := trace.Of(ctx, "stage")
	for range 60 {
		log.Info(trace.In, func() any { return 1 })
		log.Info(trace.Out, func() any { return strings.Repeat("a", 200<<10) })
	}
	log.Info(trace.Error, func() any { return strings.Repeat("å", 200<<10) })

	stage := recorder.Trace().Stages[0]
	assert.Equal(t, map[string]int{trace.In: 60, trace.Out: 60, trace.Error: 1}, stage.Counts)
	assert.Len(t, stage.Records[trace.In], 50)
	assert.Len(t, stage.Records[trace.Out], 21, "4 MiB")
	require.Len(t, stage.Records[trace.Error], 1)
	assert.Regexp(t, `^\{"bytes":409602,"start":"\\"å+","truncated":true\}$`, string(stage.Records[trace.Error][0]))
}
