package service

import (
	"bytes"
	"context"
	"testing"

	"github.com/rs/zerolog"
	"github.com/stretchr/testify/assert"
	"github.com/stretchr/testify/require"
)

func TestPartsStopInReverseOrderWheneverTheyWereAdded(t *testing.T) {
	rt := &Runtime{parts: newParts()}
	var stopped []string
	add := func(name string) {
		rt.Supervise(name, func(ctx context.Context) {
			<-ctx.Done()
			stopped = append(stopped, name)
		})
	}
	add("first")
	reserved := rt.Reserve()
	add("third")
	require.NoError(t, reserved(func() error { add("second"); return nil }))
	rt.parts.start(context.Background())

	ran := make(chan struct{})
	rt.Go("once", func(context.Context) { close(ran) })
	<-ran
	add("late")
	rt.parts.stop()
	add("too late")
	assert.Equal(t, []string{"late", "third", "second", "first"}, stopped)
	assert.Empty(t, rt.parts.failed)
}

func TestAPartThatFailsIsNamed(t *testing.T) {
	for wanted, add := range map[string]func(*Runtime){
		`the part "a" ended early`:       func(rt *Runtime) { rt.Supervise("a", func(context.Context) {}) },
		`the part "a" panicked: nil map`: func(rt *Runtime) { rt.Go("a", func(context.Context) { panic("nil map") }) },
	} {
		var log bytes.Buffer
		rt := &Runtime{parts: newParts()}
		add(rt)
		rt.parts.start(zerolog.New(&log).WithContext(context.Background()))
		require.EqualError(t, <-rt.parts.failed, wanted)
		rt.parts.stop()
		assert.Contains(t, log.String(), `"level":"error","part":"a"`)
	}
}
