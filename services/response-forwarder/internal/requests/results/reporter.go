package results

import (
	"context"
	"time"

	"golang.org/x/sync/errgroup"

	"example.com/ncmp/internal/lease"
	"example.com/ncmp/pkg/service"
)

const (
	// reportInterval is how soon a replica notices results that another has left.
	reportInterval  = 500 * time.Millisecond
	parallelReports = 64
)

// Reporter publishes the results of writes. Any replica may, and more than
// once, since the ledger has fixed them.
type Reporter struct {
	publisher *Publisher
	// leases give the time to publish results, and then to see them settled.
	leases lease.Holder
	wake   service.Signal
}

// NewReporter returns a Reporter.
func NewReporter(publisher *Publisher, leases lease.Settings) *Reporter {
	return &Reporter{publisher: publisher, leases: leases.Standard(), wake: service.NewSignal()}
}

// Wake says that writes have ended.
func (r *Reporter) Wake() {
	r.wake.Wake()
}

// Run reports until ctx ends.
func (r *Reporter) Run(ctx context.Context) {
	service.Loop(ctx, reportInterval, r.wake, r.report)
}

func (r *Reporter) report(ctx context.Context) error {
	ctx, cancel := service.WithGrace(ctx, 2*time.Second)
	defer cancel()
	due, err := r.publisher.ledger.TakeWriteResults(ctx, r.leases.Next())
	if err != nil || len(due) == 0 {
		return err
	}
	defer r.Wake() // there may be more
	var reports errgroup.Group
	reports.SetLimit(parallelReports)
	for request, results := range due {
		reports.Go(func() error { return r.publisher.Publish(ctx, request, results...) })
	}
	return reports.Wait()
}
