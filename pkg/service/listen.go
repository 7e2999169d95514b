package service

import (
	"context"
	"crypto/tls"
	"errors"
	"fmt"
	"log"
	"net"
	"net/http"
	"strings"
	"sync"
	"time"

	"github.com/rs/zerolog"
	"google.golang.org/grpc"
)

type listeners struct {
	http   *http.Server
	grpc   *grpc.Server
	failed chan error
}

func (rt *Runtime) listen(ctx context.Context) (*listeners, error) {
	s := rt.settings
	var config net.ListenConfig
	httpListener, err := config.Listen(ctx, "tcp", s.HTTPAddr)
	if err != nil {
		return nil, fmt.Errorf("NCMP_HTTP_ADDR: %w", err)
	}
	grpcListener, err := config.Listen(ctx, "tcp", s.GRPCAddr)
	if err != nil {
		return nil, errors.Join(fmt.Errorf("NCMP_GRPC_ADDR: %w", err), httpListener.Close())
	}
	if rt.transport.https != nil {
		// Without HTTP/2, where a write deadline would end a stream that is merely idle.
		httpListener = tls.NewListener(httpListener, rt.transport.https)
	}
	l := &listeners{
		http: &http.Server{
			Handler:           cutSlowReaders(rt.HTTP, s.ClientTimeout),
			ReadHeaderTimeout: min(10*time.Second, s.ClientTimeout),
			// net/http lifts this once the body is in, so it does not end a long poll.
			ReadTimeout:    s.ClientTimeout,
			IdleTimeout:    2 * time.Minute,
			MaxHeaderBytes: 64 << 10,
			ErrorLog:       log.New(serverLog{rt.Log}, "", 0),
		},
		grpc:   rt.GRPC,
		failed: make(chan error, 2),
	}
	go func() { l.failed <- l.http.Serve(httpListener) }()
	go func() { l.failed <- l.grpc.Serve(grpcListener) }()
	return l, nil
}

// serverLog takes net/http's complaints, which are mostly of failed handshakes.
type serverLog struct {
	log zerolog.Logger
}

func (l serverLog) Write(line []byte) (int, error) {
	// A probe that connects and leaves is no news.
	if text := strings.TrimSpace(string(line)); !strings.HasSuffix(text, ": EOF") {
		l.log.Warn().Msg(text)
	}
	return len(line), nil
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
