package kafka_test

import (
	"sync"
	"testing"
	"time"

	"github.com/twmb/franz-go/pkg/kmsg"
)

func TestAMemberLeavesThoughItsJoinIsNeverAnswered(t *testing.T) {
	t.Parallel()
	broker, settings := startBroker(t, 1)
	joining, left := make(chan struct{}, 1), make(chan struct{})
	broker.ControlKey(int16(kmsg.JoinGroup), func(kmsg.Request) (kmsg.Response, error, bool) {
		joining <- struct{}{}
		return nil, nil, true
	})
	readTimeout := time.After(15 * time.Second) // starts before sarama's, and so ends before it
	m := connect(t, settings).join(t)
	next(t, joining)
	var leaving sync.WaitGroup
	defer leaving.Wait()
	leaving.Go(func() {
		m.leave()
		close(left)
	})
	select {
	case <-left:
	case <-readTimeout:
		t.Error("leaving waited for the read timeout")
	}
}
