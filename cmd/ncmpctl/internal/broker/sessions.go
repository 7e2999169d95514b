package broker

import (
	"github.com/IBM/sarama"
	"github.com/twmb/franz-go/pkg/kfake"
	"github.com/twmb/franz-go/pkg/kmsg"
)

// timeAllSessions gives each member of a new generation its first heartbeat.
// kfake starts no timer for a member that died while it waited to join, and
// would leave it its partitions for ever.
func timeAllSessions(cluster *kfake.Cluster) {
	address := cluster.ListenAddrs()[0]
	cluster.ControlKey(int16(kmsg.SyncGroup), func(request kmsg.Request) (kmsg.Response, error, bool) {
		var heartbeats []*sarama.HeartbeatRequest
		sync := request.(*kmsg.SyncGroupRequest)
		for _, member := range sync.GroupAssignment { // only the leader sends these
			if member.MemberID != sync.MemberID {
				heartbeats = append(heartbeats, &sarama.HeartbeatRequest{GroupId: sync.Group, GenerationId: sync.Generation, MemberId: member.MemberID})
			}
		}
		if len(heartbeats) > 0 {
			go send(address, heartbeats)
		}
		return nil, nil, false
	})
}

// send can fail only where a later generation, or the broker's end, has made it needless.
func send(address string, heartbeats []*sarama.HeartbeatRequest) {
	broker := sarama.NewBroker(address)
	if broker.Open(nil) != nil {
		return
	}
	defer broker.Close()
	for _, heartbeat := range heartbeats {
		_, _ = broker.Heartbeat(heartbeat)
	}
}
