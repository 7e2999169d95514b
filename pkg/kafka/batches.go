package kafka

import (
	"context"
	"time"

	"github.com/IBM/sarama"
)

const (
	maxBatchRecords = 1000
	maxBatchBytes   = 2 << 20
	// maxLinger bounds the wait for records that the partition is known to have. They
	// may need another fetch, or be a transaction's markers, which never arrive.
	maxLinger = 2 * time.Millisecond
)

// batches gathers the next batch while the last is being handled. It never waits for records
// that are not yet written. It calls release if sarama gives the partition up, as it does at an offset out of range.
func batches(ctx context.Context, release func(), claim sarama.ConsumerGroupClaim, watch *topicWatch) <-chan []Record {
	out := make(chan []Record)
	go func() {
		defer close(out)
		var batch []Record
		// sarama hands a fetch over a few records at a time. Without lingering, an idle worker would get only the first few.
		var linger <-chan time.Time
		for size := 0; ; {
			in, offer := claim.Messages(), out
			if len(batch) >= maxBatchRecords || size >= maxBatchBytes {
				in, linger = nil, nil
			}
			if len(batch) == 0 || len(in) > 0 || linger != nil {
				offer = nil
			} else if watch.check(ctx); ctx.Err() != nil {
				return // these may be records from the middle of a new topic
			}
			select {
			case message, open := <-in:
				if !open {
					release()
					return
				}
				following := max(0, claim.HighWaterMarkOffset()-message.Offset-1)
				if batch == nil {
					batch = make([]Record, 0, min(1+following, maxBatchRecords))
				}
				if following == 0 {
					linger = nil
				} else if len(batch) == 0 {
					linger = time.After(maxLinger)
				}
				record := recordOf(message)
				record.TopicID = string(watch.id)
				batch, size = append(batch, record), size+record.Size()
			case <-linger:
				linger = nil
			case offer <- batch:
				batch, size = nil, 0
			case <-ctx.Done():
				return
			}
		}
	}()
	return out
}
