// Package ledger stores requests. Every replica works from it, and none holds
// anything that another could not rebuild.
//
// A chunk of targets moves through these states. Each but the last three runs
// out at due_at, so that no crash can leave a chunk behind.
//
//	state     meaning                          when it runs out
//	queued    waits for its plugin's capacity  closing, with code 120
//	calling   a replica is calling the plugin  another replica takes over
//	awaiting  results are due on Kafka         closing, with code 102
//	closing   NCMP publishes its own verdict   any replica publishes it, then awaiting
//	writing   its targets are rows of writes   never; they do
//	answered  every target has its result
//	done      every result has been delivered
//
// A write has a row of its own, whose end is the one truth about it.
//
//	behind    waits for its handle's earlier writes  ended, with code 120
//	ready     waits for its plugin's capacity        ended, with code 120
//	sent      may have reached the plugin            ended, with code 122
//	ended     has a result, which is not settled     any replica publishes it
//
// Transactions lock in this order: named locks, chunks, writes, requests,
// counters. Rows of one table are locked in the order of their ids.
package ledger

import (
	"embed"
	"time"

	"golang.org/x/sync/singleflight"

	"example.com/ncmp/pkg/service"
	"example.com/ncmp/pkg/settings"
	"example.com/ncmp/pkg/sqldb"
)

// Migrations create the ledger's tables.
//
//go:embed migrations
var Migrations embed.FS

const (
	stateQueued   = "queued"
	stateCalling  = "calling"
	stateAwaiting = "awaiting"
	stateClosing  = "closing"
	stateWriting  = "writing"
	stateAnswered = "answered"
	stateDone     = "done"

	stateBehind = "behind"
	stateReady  = "ready"
	stateSent   = "sent"
	stateEnded  = "ended"
)

// sweepLimit is the most rows that one transaction of background work takes.
const sweepLimit = 500

// Limits bound what the ledger holds.
type Limits struct {
	OpenTargets  int            `envconfig:"NCMP_MAX_OPEN_TARGETS" default:"2000000"`
	RequestBytes settings.Bytes `envconfig:"NCMP_MAX_STORED_BYTES_PER_REQUEST" default:"1GiB"`
	StoredBytes  settings.Bytes `envconfig:"NCMP_MAX_STORED_BYTES" default:"10GiB"`
	Retention    time.Duration  `envconfig:"NCMP_REQUEST_RETENTION" default:"24h"`
}

// Ledger is safe for concurrent use.
type Ledger struct {
	db     *sqldb.DB
	limits Limits
	plans  *planCache
	// loading has the large plans and handles that are being read.
	loading singleflight.Group
	stored  storedByClient
	// discarded wakes the purge.
	discarded service.Signal
}

// New returns a Ledger. It keeps the plans of about as many targets in memory as may be open.
func New(db *sqldb.DB, limits Limits) *Ledger {
	return &Ledger{db: db, limits: limits, plans: newPlanCache(limits.OpenTargets), discarded: service.NewSignal()}
}

// PauseAfter is how long to wait after a transaction on so many items, before the next of its kind. A transaction costs
// as much as dozens of small items, so a busy replica spends only about a fifth of its time in them. Below 500 items
// a second, a pause gathers fewer items than led to it, and so the pauses die out.
func PauseAfter(items int, took time.Duration) time.Duration {
	const perItem, longest = 2 * time.Millisecond, 20 * time.Millisecond
	return min(time.Duration(items-2)*perItem, 4*took, longest)
}
