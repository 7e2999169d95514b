// Package ledger stores requests. Every replica works from it, and none holds
// anything that another could not rebuild.
//
// A chunk of targets moves through these states. Each but the last two runs
// out at due_at, so that no crash can leave a chunk behind.
//
//	state     meaning                          when it runs out
//	queued    waits for room at its plugin     closing, with code 120
//	calling   a replica is calling the plugin  another replica takes over
//	awaiting  results are due on Kafka         closing, with code 102
//	closing   NCMP publishes its own verdict   any replica publishes it, then awaiting
//	answered  every target has its result
//	done      every result has been delivered
package ledger

import (
	"embed"

	"example.com/ncmp/pkg/sqldb"
)

// Migrations create the ledger's tables.
//
//go:embed migrations
var Migrations embed.FS

const (
	stateQueued   = "queued"
	stateClosing  = "closing"
	stateAnswered = "answered"
	stateDone     = "done"
)

// sweepLimit is the most rows that one transaction of background work takes.
const sweepLimit = 500

// Ledger is safe for concurrent use.
type Ledger struct {
	db    *sqldb.DB
	plans *planCache
}

// New returns a Ledger that keeps the plans of about cachedTargets targets in memory.
func New(db *sqldb.DB, cachedTargets int) *Ledger {
	return &Ledger{db: db, plans: newPlanCache(cachedTargets)}
}
