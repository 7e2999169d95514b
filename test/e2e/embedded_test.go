package e2e

import (
	"fmt"
	"io"
	"net"
	"testing"

	"github.com/IBM/sarama"
	"github.com/stretchr/testify/require"
	"github.com/twmb/franz-go/pkg/kmsg"

	"example.com/ncmp/test/stack"
)

func TestTheEmbeddedBrokerDropsAMemberThatDiedWhileJoining(t *testing.T) {
	t.Parallel()
	s := stack.New(t, stack.Options{OwnBroker: true})
	live := sarama.NewBroker(s.Kafka.Address)
	require.NoError(t, live.Open(nil))
	defer live.Close()

	// Left to itself, kfake forgets every other such member.
	var leaders []*sarama.HeartbeatRequest
	rebalances := func(leader *sarama.HeartbeatRequest) func() bool {
		return func() bool {
			answer, err := live.Heartbeat(leader)
			require.NoError(t, err)
			return answer.Err == sarama.ErrRebalanceInProgress
		}
	}
	for n := range 10 {
		group := fmt.Sprint("group-", n)
		lead := func(member string) *sarama.HeartbeatRequest {
			joined, err := live.JoinGroup(&sarama.JoinGroupRequest{
				Version: 1, RebalanceTimeout: 90_000, GroupId: group, MemberId: member, SessionTimeout: 300_000, ProtocolType: "test", OrderedGroupProtocols: []*sarama.GroupProtocol{{Name: "test"}},
			})
			require.NoError(t, err)
			sync := &sarama.SyncGroupRequest{GroupId: group, GenerationId: joined.GenerationId, MemberId: joined.MemberId}
			for _, each := range joined.Members {
				sync.AddGroupAssignment(each.MemberId, []byte("work"))
			}
			_, err = live.SyncGroup(sync)
			require.NoError(t, err)
			return &sarama.HeartbeatRequest{GroupId: group, GenerationId: joined.GenerationId, MemberId: joined.MemberId}
		}
		leader := lead("")
		dying, err := net.Dial("tcp", s.Kafka.Address)
		require.NoError(t, err)
		_, err = dying.Write(new(kmsg.RequestFormatter).AppendRequest(nil, &kmsg.JoinGroupRequest{
			Group: group, SessionTimeoutMillis: 1000, ProtocolType: "test", Protocols: []kmsg.JoinGroupRequestProtocol{{Name: "test"}},
		}, 1))
		require.NoError(t, err)
		stack.Await(t, "the second member's join", rebalances(leader))
		require.NoError(t, dying.(*net.TCPConn).CloseWrite())
		_, _ = io.ReadAll(dying) // until the broker has seen it go
		require.NoError(t, dying.Close())
		leaders = append(leaders, lead(leader.MemberId))
	}
	for _, leader := range leaders {
		stack.Await(t, "the dead member to leave "+leader.GroupId, rebalances(leader))
	}
}
