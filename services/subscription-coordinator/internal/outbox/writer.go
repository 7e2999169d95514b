package outbox

import (
	"context"
	"time"

	"example.com/ncmp/pkg/kafka"
)

// turnTimeout lets another replica have a lane, if this one cannot reach its broker.
const turnTimeout = 20 * time.Second

// A laneWriter keeps a lane's connection from one turn to the next.
type laneWriter struct {
	cluster   *kafka.Cluster
	writer    *kafka.Writer
	interrupt context.CancelFunc
}

// use gives write a Writer that fails once ctx ends.
func (l *laneWriter) use(ctx context.Context, write func(*kafka.Writer) error) error {
	if l.writer == nil {
		lasting, interrupt := context.WithCancel(context.WithoutCancel(ctx))
		l.writer, l.interrupt = l.cluster.NewWriter(lasting), interrupt
	}
	ctx, cancel := context.WithTimeout(ctx, turnTimeout)
	defer cancel()
	spare := context.AfterFunc(ctx, l.interrupt)
	err := write(l.writer)
	if !spare() || err != nil {
		l.close()
	}
	return err
}

func (l *laneWriter) close() {
	if l.writer != nil {
		l.interrupt()
		_ = l.writer.Close()
		l.writer = nil
	}
}
