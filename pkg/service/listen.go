package service

import (
	"context"
	"errors"
	"fmt"
	"net"
	"net/http"
	"sync"
	"time"

	"google.golang.org/grpc"
)

type listeners struct {
	http   *http.Server
	grpc   *grpc.Server
	failed chan error
}

func listen(ctx context.Context, s Settings, handler http.Handler, grpcServer *grpc.Server) (*listeners, error) {
	var config net.ListenConfig
	httpListener, err := config.Listen(ctx, "tcp", s.HTTPAddr)
	if err != nil {
		return nil, fmt.Errorf("NCMP_HTTP_ADDR: %w", err)
	}
	grpcListener, err := config.Listen(ctx, "tcp", s.GRPCAddr)
	if err != nil {
		return nil, errors.Join(fmt.Errorf("NCMP_GRPC_ADDR: %w", err), httpListener.Close())
	}
	l := &listeners{
		http: &http.Server{
			Handler:           handler,
			ReadHeaderTimeout: 10 * time.Second,
			IdleTimeout:       2 * time.Minute,
			MaxHeaderBytes:    64 << 10,
		},
		grpc:   grpcServer,
		failed: make(chan error, 2),
	}
	go func() { l.failed <- l.http.Serve(httpListener) }()
	go func() { l.failed <- l.grpc.Serve(grpcListener) }()
	return l, nil
}

// drain lets calls in progress finish, and cuts those that outlast patience.
func (l *listeners) drain(patience time.Duration) {
	ctx, cancel := context.WithTimeout(context.Background(), patience)
	defer cancel()
	defer context.AfterFunc(ctx, l.grpc.Stop)()

	var both sync.WaitGroup
	both.Go(l.grpc.GracefulStop)
	both.Go(func() {
		if l.http.Shutdown(ctx) != nil {
			_ = l.http.Close()
		}
	})
	both.Wait()
}
