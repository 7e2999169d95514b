package results

import (
	"context"
	"time"

	"golang.org/x/sync/errgroup"

	"example.com/ncmp/pkg/service"
	"example.com/ncmp/services/response-forwarder/internal/requests/ledger"
)

const (
	// reportInterval is how soon a replica notices results that another has left.
	reportInterval = 500 * time.Millisecond
	// reportLease is the time to publish results, and then to see them settled.
	reportLease     = 10 * time.Second
	parallelReports = 64
)

// Reporter publishes the results of writes. Any replica may, and more than
// once, since the ledger has fixed them.
type Reporter struct {
	publisher *Publisher
	wake      service.Signal
}

// NewReporter returns a Reporter.
func NewReporter(publisher *Publisher) *Reporter {
	return &Reporter{publisher: publisher, wake: service.NewSignal()}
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
	now := time.Now()
	due, err := r.publisher.ledger.TakeWriteResults(ctx, ledger.Lease{Now: now, Until: now.Add(reportLease)})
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
