// Package tracing follows a request through the services with OpenTelemetry.
// The tracer travels in the context, as the logger does. Without one, each
// function here costs one look into the context.
package tracing

import (
	"context"

	"go.opentelemetry.io/otel/attribute"
	"go.opentelemetry.io/otel/codes"
	"go.opentelemetry.io/otel/propagation"
	"go.opentelemetry.io/otel/trace"
)

// The names of W3C Trace Context, as HTTP headers, gRPC metadata and Kafka headers alike.
const (
	HeaderParent = "traceparent"
	HeaderState  = "tracestate"
)

// Parent names a span to another process. The zero value names none. Its JSON is a storage format.
type Parent struct {
	Span  string `json:"parent"`
	State string `json:"state,omitempty"`
}

// Read finds a Parent among headers.
func Read(header func(name string) string) Parent {
	return Parent{header(HeaderParent), header(HeaderState)}
}

// Of returns the span that ctx is in.
func Of(ctx context.Context) Parent {
	if !trace.SpanContextFromContext(ctx).IsValid() {
		return Parent{}
	}
	headers := propagation.MapCarrier{}
	propagation.TraceContext{}.Inject(ctx, headers)
	return Read(headers.Get)
}

// Headers yields what to send.
func (p Parent) Headers(yield func(name, value string) bool) {
	if p.Span != "" && yield(HeaderParent, p.Span) && p.State != "" {
		yield(HeaderState, p.State)
	}
}

// Into returns a context whose spans are children of p. A malformed p is ignored.
func (p Parent) Into(ctx context.Context) context.Context {
	if p.Span == "" || !On(ctx) {
		return ctx
	}
	return propagation.TraceContext{}.Extract(ctx, propagation.MapCarrier{HeaderParent: p.Span, HeaderState: p.State})
}

// SameTrace tells whether two spans belong to one trace.
func (p Parent) SameTrace(other Parent) bool {
	const versionAndTraceID = len("00-") + 32
	return min(len(p.Span), len(other.Span)) > versionAndTraceID && p.Span[:versionAndTraceID] == other.Span[:versionAndTraceID]
}

type tracerKey struct{}

// On tells whether spans that start in ctx can be recorded.
func On(ctx context.Context) bool {
	return ctx.Value(tracerKey{}) != nil
}

// Span is a step of a trace. The zero value does nothing.
type Span struct {
	span trace.Span
}

// Begin starts a span where a request enters NCMP: in the caller's trace, or else in a new one.
func Begin(ctx context.Context, caller Parent, kind trace.SpanKind, name string) (context.Context, Span) {
	tracer, on := ctx.Value(tracerKey{}).(trace.Tracer)
	if !on {
		return ctx, Span{}
	}
	ctx, span := tracer.Start(caller.Into(ctx), name, trace.WithSpanKind(kind))
	return ctx, Span{span}
}

// Step starts a span only within a trace, so that polls and sweeps make none.
func Step(ctx context.Context, kind trace.SpanKind, name string) (context.Context, Span) {
	if !trace.SpanContextFromContext(ctx).IsValid() {
		return ctx, Span{}
	}
	return Begin(ctx, Parent{}, kind, name)
}

// Text adds an attribute. It must hold no secret and no device data.
func (s Span) Text(name, value string) {
	if s.span != nil {
		s.span.SetAttributes(attribute.String(name, value))
	}
}

// Number adds an attribute.
func (s Span) Number(name string, value int) {
	if s.span != nil {
		s.span.SetAttributes(attribute.Int(name, value))
	}
}

// End marks the span as failed if told so. An error's text stays in the logs, since it can quote a device.
func (s Span) End(failed bool) {
	if s.span == nil {
		return
	}
	if failed {
		s.span.SetStatus(codes.Error, "")
	}
	s.span.End()
}
