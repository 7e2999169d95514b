package service

import (
	"context"
	"time"

	"github.com/prometheus/client_golang/prometheus"
	"github.com/prometheus/client_golang/prometheus/promauto"
	"google.golang.org/grpc"
	"google.golang.org/grpc/status"
)

func measureBuild(metrics promauto.Factory, name string) {
	metrics.NewGauge(prometheus.GaugeOpts{
		Name: "ncmp_build_info", Help: "Always 1. The labels say what runs here.",
		ConstLabels: prometheus.Labels{"component": name, "version": Version()},
	}).Set(1)
}

func (h *health) measure(metrics promauto.Factory, check string) {
	metrics.NewGaugeFunc(prometheus.GaugeOpts{
		Name: "ncmp_check_failing", Help: "1 while a check of this replica fails.", ConstLabels: prometheus.Labels{"check": check},
	}, func() float64 {
		h.mu.Lock()
		defer h.mu.Unlock()
		if h.failing[check] != nil {
			return 1
		}
		return 0
	})
}

// measureCalls has bounded labels: a call to an unknown method reaches no interceptor.
func measureCalls(metrics promauto.Factory) grpc.ServerOption {
	durations := metrics.NewHistogramVec(prometheus.HistogramOpts{
		Name: "ncmp_grpc_request_duration_seconds", Help: "Unary gRPC calls served, by method and code.",
	}, []string{"method", "code"})
	return grpc.ChainUnaryInterceptor(func(ctx context.Context, request any, info *grpc.UnaryServerInfo, handler grpc.UnaryHandler) (any, error) {
		start := time.Now()
		response, err := handler(ctx, request)
		durations.WithLabelValues(info.FullMethod, status.Code(err).String()).Observe(time.Since(start).Seconds())
		return response, err
	})
}
