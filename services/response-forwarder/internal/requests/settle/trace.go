package settle

import (
	"context"

	"go.opentelemetry.io/otel/trace"

	"example.com/ncmp/pkg/tracing"
	"example.com/ncmp/services/response-forwarder/internal/requests/request"
)

// traceDeliveries starts one span for each request in a batch, however many results that has.
// The records themselves name the span of the request's acceptance, which is the same at every delivery.
func traceDeliveries(ctx context.Context, deliveries []Delivery) (end func(refusals []error)) {
	if !tracing.On(ctx) {
		return func([]error) {}
	}
	type tally struct {
		tracing.Span
		records int
		failed  bool
	}
	spans := map[*request.Request]*tally{}
	for _, d := range deliveries {
		if spans[d.Request] == nil {
			parent := d.Request.Trace
			if plugins := tracing.Read(d.Origin.Header); plugins.SameTrace(parent) {
				parent = plugins
			}
			_, span := tracing.Step(parent.Into(ctx), trace.SpanKindProducer, "deliver results")
			spans[d.Request] = &tally{Span: span}
		}
		spans[d.Request].records++
	}
	return func(refusals []error) {
		for i, d := range deliveries {
			if refusals == nil || refusals[i] != nil {
				spans[d.Request].failed = true
			}
		}
		for r, span := range spans {
			span.Text("messaging.system", "kafka")
			span.Text("messaging.destination.name", r.Topic)
			span.Number("messaging.batch.message_count", span.records)
			span.End(span.failed)
		}
	}
}
