package e2e

import (
	"hash/fnv"
	"testing"

	"github.com/jackc/pgx/v5"
	"github.com/stretchr/testify/assert"
	"github.com/stretchr/testify/require"

	"example.com/ncmp/test/stack"
)

func TestASlowClaimForALargeRequestDoesNotHoldUpASmallOne(t *testing.T) {
	if !stack.Real() {
		t.Skip("SQLite runs one transaction at a time")
	}
	s, plugin := start(t), stack.NewLoadPlugin(t)
	devices, topic := s.CreateReady(t, plugin.URL, stack.IDs("many", 1200)...), s.Kafka.NewTopic(t)
	db, err := pgx.Connect(t.Context(), s.DatabaseURL)
	require.NoError(t, err)
	defer db.Close(t.Context())
	lock := fnv.New64a()
	lock.Write([]byte("line of " + plugin.URL))
	_, err = db.Exec(t.Context(), `SELECT pg_advisory_lock($1)`, int64(lock.Sum64()))
	require.NoError(t, err)
	waiting := func() (transactions []string) {
		require.NoError(t, db.QueryRow(t.Context(), `
			SELECT ARRAY(SELECT virtualtransaction FROM pg_locks WHERE locktype = 'advisory' AND NOT granted
				AND pg_backend_pid() = ANY(pg_blocking_pids(pid)) ORDER BY 1)`).Scan(&transactions))
		return transactions
	}

	large := s.Batch(t, topic, "", stack.Read("read", "small", devices...)).RequestID()
	claims := stack.AwaitValue(t, "each forwarder's claim to wait", func() ([]string, bool) {
		transactions := waiting()
		return transactions, len(transactions) == len(s.Forwarders)
	})
	small := s.Batch(t, topic, "", stack.Read("read", "/", "device-1", "device-2")).RequestID()
	assert.Equal(t, map[string]string{"device-1": "0", "device-2": "0"}, stack.Codes(t, topic.Batch(t, small).Complete()))
	assert.Equal(t, claims, waiting(), "the same claims are still waiting")

	_, err = db.Exec(t.Context(), `SELECT pg_advisory_unlock_all()`)
	require.NoError(t, err)
	assert.Equal(t, len(devices), s.AwaitEnd(t, large).Counts.Succeeded)
}
