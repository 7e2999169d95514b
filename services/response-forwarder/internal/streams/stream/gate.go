package stream

import (
	"context"
	"time"

	"example.com/ncmp/pkg/backoff"
	"example.com/ncmp/pkg/kafka"
)

const (
	// After so many unwanted records in a row, a partition is no longer fetched.
	skipAfter = 1000
	// skipInterval is how often it is then asked whether that still holds.
	skipInterval = 500 * time.Millisecond
)

// Gate returns once the records that were written before the call may be
// handled, and tells whether anyone could want them. It fails only when ctx ends.
type Gate func(ctx context.Context) (wanted bool, err error)

// admitted waits for the gate beside the main loop, so that held events still leave on time.
// The channel closes when the claim ends, or when it is time to skip.
func (g Gate) admitted(claim *kafka.Claim) <-chan []kafka.Record {
	if g == nil {
		return claim.Batches
	}
	admitted := make(chan []kafka.Record)
	go func() {
		defer close(admitted)
		unwanted := 0
		for batch := range claim.Batches {
			wanted, err := g(claim.Owned)
			if err != nil {
				return
			}
			if unwanted += len(batch); wanted {
				unwanted = 0
			} else if unwanted > skipAfter {
				return
			}
			select {
			case admitted <- batch:
			case <-claim.Owned.Done():
				return
			}
		}
	}()
	return admitted
}

// skip moves the offset along with the partition's end, until records are wanted again.
// sarama cannot seek, so the claim must then end, and the next one start from that offset.
func (g Gate) skip(claim *kafka.Claim) {
	for running := claim.Owned.Err() == nil; running; running = backoff.Sleep(claim.Owned, skipInterval) {
		end, unreachable := claim.End()
		if wanted, err := g(claim.Owned); wanted || err != nil {
			return
		}
		if unreachable == nil {
			claim.Commit(end, "")
		}
	}
}
