package e2e

import (
	"slices"
	"strings"
	"sync"
	"testing"

	"github.com/jackc/pgx/v5"
	"github.com/stretchr/testify/assert"
	"github.com/stretchr/testify/require"

	"example.com/ncmp/test/stack"
)

func TestTwoGatewaysShareOneInventory(t *testing.T) {
	if !stack.Real() {
		t.Skip("SQLite allows one replica")
	}
	s := start(t)
	const registration = "/ncmpInventory/v1/ch"
	stub, one, other := "grpc://"+s.Stub.GRPC, s.Gateways[0], s.Gateways[1]
	creation := func(producer string, ids ...string) object {
		handles := make([]object, len(ids))
		for i, id := range ids {
			handles[i] = object{"cmHandle": id, "moduleSetTag": "stub", "dataProducerIdentifier": producer}
		}
		return object{"dmiPlugin": stub, "createdCmHandles": handles}
	}

	t.Run("each handle that both register at once is created once, and reported truthfully", func(t *testing.T) {
		ids := stack.IDs("both", 1000)
		var refused [2][]string
		var racing sync.WaitGroup
		for i, gateway := range s.Gateways {
			racing.Go(func() {
				for some := range slices.Chunk(ids, 50+20*i) {
					if response := gateway.Do(t, post, registration, creation(gateway.HTTP, some...)); response.Status != 200 {
						var report struct {
							FailedCreatedCmHandles []struct{ CmHandle, ErrorCode string }
						}
						response.Expect(500).Into(&report)
						for _, failure := range report.FailedCreatedCmHandles {
							assert.Equal(t, "109", failure.ErrorCode)
							refused[i] = append(refused[i], failure.CmHandle)
						}
					}
				}
			})
		}
		racing.Wait()
		assert.ElementsMatch(t, ids, slices.Concat(refused[0], refused[1]))
		for i, gateway := range s.Gateways {
			assert.ElementsMatch(t, refused[1-i], s.Find(t, stack.CpsPath("//cm-handles[@data-producer-identifier='"+gateway.HTTP+"']")))
		}
	})

	t.Run("a handle just registered is never unknown to the other, and a removal follows", func(t *testing.T) {
		for _, id := range stack.IDs("new", 30) {
			one.Do(t, post, registration, creation("", id)).Expect(200)
			other.Do(t, get, stack.DataPath(id, "radio:node/name"), nil).Expect(200)
		}
		one.Do(t, post, registration, object{"removedCmHandles": []string{"new-1"}}).Expect(200)
		stack.Await(t, "the removal on the data path", func() bool { return other.Do(t, get, stack.DataPath("new-1", "/"), nil).Status == 404 })
	})

	t.Run("the data path works from memory while the database is down", func(t *testing.T) {
		s.Database.Cut()
		for _, gateway := range s.Gateways {
			gateway.Do(t, get, stack.DataPath("device-1", "radio:node/name"), nil).Expect(200)
			assertRefused(t, gateway.Do(t, get, stack.DataPath("ghost", "a"), nil), 503, "store is unavailable")
		}
		s.Database.Restore()
		one.AwaitReady()
		other.AwaitReady()
	})

	t.Run("a replica without its database stays ready, and then loads all that it missed", func(t *testing.T) {
		var database string
		for _, setting := range s.Env {
			if url, ok := strings.CutPrefix(setting, "NCMP_DATABASE_URL="); ok {
				database = url
			}
		}
		conn, err := pgx.Connect(t.Context(), database)
		require.NoError(t, err)
		defer conn.Close(t.Context())
		link := stack.NewRelay(t, s.Database.Address)
		behind := s.NewService("ncmp-gateway", "NCMP_DATABASE_URL="+strings.Replace(database, s.Database.Address, link.Address, 1)).Start().AwaitReady()
		defer behind.Stop()

		link.Cut()
		stack.Await(t, "the outage to be noticed", func() bool {
			status, body := behind.Get("/actuator/health")
			return status == 200 && strings.Contains(body, "the database is unavailable")
		})
		behind.Do(t, get, "/actuator/health/readiness", nil).Expect(200)
		behind.Do(t, get, stack.DataPath("new-4", "radio:node/name"), nil).Expect(200)
		for _, id := range []string{"new-2", "new-3"} {
			_, err = conn.Exec(t.Context(), `UPDATE handle_removals SET removed_at = 0`)
			require.NoError(t, err)
			one.Do(t, post, registration, object{"removedCmHandles": []string{id}}).Expect(200)
		}
		link.Restore()
		stack.Await(t, "the replica to be back", func() bool { return behind.Do(t, get, "/ncmp/v2/ch/new-4", nil).Status == 200 })
		assert.Equal(t, s.Find(t), strings.Fields(idsIn(t, behind.Do(t, post, "/ncmp/v1/ch/id-searches", "{}"))))
	})

	t.Run("events go on whichever replica is killed", func(t *testing.T) {
		topic := s.Kafka.Follow(t, s.Topics.Lifecycle)
		for i, id := range []string{"survivor-1", "survivor-2"} {
			s.Gateways[i].Kill()
			s.CreateReady(t, stub, id)
			topic.Await(t, lifecycleOf(id, "update"))
			s.Gateways[i].Start().AwaitReady()
		}
	})
}
