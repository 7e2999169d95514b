package driver

import (
	"context"
	"errors"
	"sync"
	"time"

	"example.com/ncmp/pkg/backoff"
	"example.com/ncmp/pkg/plugin"
	"example.com/ncmp/services/dmi-plugin-stub/internal/device"
)

const (
	// publishBytes is how much is read from devices before it is published, at eventBytes and its data for each result.
	publishBytes = 4 << 20
	eventBytes   = 600
)

// pendingRead is one target, yet to be read from its device.
type pendingRead struct {
	target int
	device device.Device
	query  device.Query
	// invalid is why the query cannot be answered.
	invalid error
}

// AcceptReads implements plugin.BulkReader.
func (d Driver) AcceptReads(ctx context.Context, reads plugin.Reads) (plugin.Job, error) {
	ids := make([]string, len(reads.Targets))
	for i, target := range reads.Targets {
		ids[i] = target.Device.ID
	}
	devices, err := d.Fleet.Devices(ctx, ids...)
	if err != nil {
		return nil, err
	}
	var next pendingRead
	byDelay := map[device.Duration][]pendingRead{}
	for i, target := range reads.Targets {
		behaviour := devices[i].Behaviour.On(device.DataCalls)
		if reads.Batch && behaviour.BatchStatus != 0 {
			return nil, plugin.Errorf(behaviour.BatchStatus, "the plugin is set to refuse batches")
		}
		if !reads.Batch && behaviour.NoAsync {
			return nil, plugin.ErrNotAsync
		}
		if i == 0 || target.Read != reads.Targets[i-1].Read {
			next.query, next.invalid = device.NewQuery(target.Read)
		}
		if next.target, next.device = i, devices[i]; !behaviour.Silent {
			byDelay[behaviour.Delay] = append(byDelay[behaviour.Delay], next)
		}
	}
	return func(ctx context.Context, publish func(...plugin.Result)) {
		var groups sync.WaitGroup
		for delay, due := range byDelay {
			groups.Go(func() {
				backoff.Sleep(ctx, time.Duration(delay))
				readAll(ctx, due, publish)
			})
		}
		groups.Wait()
	}, nil
}

func readAll(ctx context.Context, due []pendingRead, publish func(...plugin.Result)) {
	for len(due) > 0 && ctx.Err() == nil {
		var results []plugin.Result
		for size := 0; size < publishBytes && len(due) > 0; due = due[1:] {
			result := due[0].result()
			results, size = append(results, result), size+eventBytes+len(result.Answer.Body)
		}
		publish(results...)
	}
}

func (r pendingRead) result() plugin.Result {
	result := plugin.Result{Target: r.target, Err: errors.Join(r.invalid, r.device.Behaviour.On(device.DataCalls).Failure())}
	if result.Err == nil {
		result.Answer, result.Err = r.device.Read(r.query)
	}
	return result
}
