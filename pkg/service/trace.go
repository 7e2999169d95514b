package service

import (
	"context"
	"net/http"
	"strings"

	"github.com/labstack/echo/v4"
	"go.opentelemetry.io/otel/trace"
	"google.golang.org/grpc"
	"google.golang.org/grpc/metadata"
	"google.golang.org/grpc/status"

	"example.com/ncmp/pkg/tracing"
)

// traceHTTP comes before the middleware that writes errors, so that it sees the final status.
func traceHTTP(spans *tracing.Exporter) echo.MiddlewareFunc {
	return func(next echo.HandlerFunc) echo.HandlerFunc {
		if spans == nil {
			return next
		}
		return func(c echo.Context) error {
			request, route := c.Request(), c.Path()
			if route == "" || strings.HasPrefix(route, "/actuator/") {
				return next(c)
			}
			ctx, span := tracing.Begin(spans.Into(request.Context()), tracing.Read(request.Header.Get), trace.SpanKindServer, request.Method+" "+route)
			c.SetRequest(request.WithContext(ctx))
			err := next(c)
			span.Text("ncmp.request_id", RequestID(ctx))
			span.Text("http.request.method", request.Method)
			span.Text("http.route", route)
			span.Number("http.response.status_code", c.Response().Status)
			span.End(c.Response().Status >= http.StatusInternalServerError)
			return err
		}
	}
}

func traceServer(spans *tracing.Exporter) []grpc.ServerOption {
	if spans == nil {
		return nil
	}
	begin := func(ctx context.Context, method string) (context.Context, tracing.Span) {
		caller := tracing.Read(func(name string) string { return strings.Join(metadata.ValueFromIncomingContext(ctx, name), ",") })
		return tracing.Step(caller.Into(spans.Into(ctx)), trace.SpanKindServer, method[1:])
	}
	return []grpc.ServerOption{
		grpc.ChainUnaryInterceptor(func(ctx context.Context, request any, info *grpc.UnaryServerInfo, handler grpc.UnaryHandler) (any, error) {
			ctx, span := begin(ctx, info.FullMethod)
			response, err := handler(ctx, request)
			endCall(span, err)
			return response, err
		}),
		grpc.ChainStreamInterceptor(func(server any, stream grpc.ServerStream, info *grpc.StreamServerInfo, handler grpc.StreamHandler) error {
			_, span := begin(stream.Context(), info.FullMethod)
			err := handler(server, stream)
			endCall(span, err)
			return err
		}),
	}
}

func traceCall(ctx context.Context, method string, request, reply any, conn *grpc.ClientConn, invoke grpc.UnaryInvoker, options ...grpc.CallOption) error {
	ctx, options = beginCall(ctx, method, options)
	return invoke(ctx, method, request, reply, conn, options...)
}

func traceStream(ctx context.Context, stream *grpc.StreamDesc, conn *grpc.ClientConn, method string, open grpc.Streamer, options ...grpc.CallOption) (grpc.ClientStream, error) {
	ctx, options = beginCall(ctx, method, options)
	return open(ctx, stream, conn, method, options...)
}

func beginCall(ctx context.Context, method string, options []grpc.CallOption) (context.Context, []grpc.CallOption) {
	ctx, span := tracing.Step(ctx, trace.SpanKindClient, method[1:])
	if span == (tracing.Span{}) {
		return ctx, options
	}
	for name, value := range tracing.Of(ctx).Headers {
		ctx = metadata.AppendToOutgoingContext(ctx, name, value)
	}
	return ctx, append(options, grpc.OnFinish(func(err error) { endCall(span, err) }))
}

func endCall(span tracing.Span, err error) {
	span.Text("rpc.system", "grpc")
	span.Number("rpc.grpc.status_code", int(status.Code(err)))
	span.End(err != nil)
}
