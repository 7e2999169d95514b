// Package broker connects ncmpctl to Kafka, and holds the embedded broker.
package broker

import (
	"context"
	"time"

	"github.com/twmb/franz-go/pkg/kfake"
)

// Command runs a broker on loopback that is fit for trying and testing only.
type Command struct {
	Dir  string `required:"" type:"path" help:"Where the records are kept."`
	Port int    `default:"9092"`
}

// Run serves until ctx ends.
func (c Command) Run(ctx context.Context) error {
	cluster, err := kfake.NewCluster(kfake.Ports(c.Port), kfake.DataDir(c.Dir), kfake.DefaultNumPartitions(3), kfake.GroupMinSessionTimeout(time.Second))
	if err != nil {
		return err
	}
	timeAllSessions(cluster)
	<-ctx.Done()
	cluster.Close()
	return nil
}
