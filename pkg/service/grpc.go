package service

import (
	"context"
	"errors"
	"fmt"
	"net"
	"runtime/debug"
	"slices"
	"strings"
	"time"

	"github.com/rs/zerolog"
	"google.golang.org/grpc"
	grpcbackoff "google.golang.org/grpc/backoff"
	"google.golang.org/grpc/codes"
	"google.golang.org/grpc/credentials"
	"google.golang.org/grpc/keepalive"
	"google.golang.org/grpc/metadata"
	"google.golang.org/grpc/resolver"
	"google.golang.org/grpc/status"
)

// MaxMessageBytes is the largest gRPC message that a service takes.
const MaxMessageBytes = 128 << 20

// Fixed windows spare each call the two pings by which gRPC would tune them.
const (
	streamWindowBytes     = 1 << 20
	connectionWindowBytes = 8 << 20
)

// streamWorkers keep their grown stacks from call to call. Further calls get goroutines of their own.
const streamWorkers = 32

const requestIDMetadata = "x-request-id"

func newGRPCServer(log zerolog.Logger, options ...grpc.ServerOption) *grpc.Server {
	return grpc.NewServer(append(options,
		grpc.MaxRecvMsgSize(MaxMessageBytes),
		grpc.StaticStreamWindowSize(streamWindowBytes),
		grpc.StaticConnWindowSize(connectionWindowBytes),
		grpc.NumStreamWorkers(streamWorkers),
		grpc.ConnectionTimeout(10*time.Second),
		// Most gRPC clients look a name up again, and so find new replicas, only on reconnecting.
		grpc.KeepaliveParams(keepalive.ServerParameters{MaxConnectionAge: time.Minute}),
		grpc.UnaryInterceptor(func(ctx context.Context, request any, info *grpc.UnaryServerInfo, handler grpc.UnaryHandler) (response any, err error) {
			err = serve(log.WithContext(ctx), info.FullMethod, func(ctx context.Context) error {
				response, err = handler(ctx, request)
				return err
			})
			return response, err
		}),
		grpc.StreamInterceptor(func(server any, stream grpc.ServerStream, info *grpc.StreamServerInfo, handler grpc.StreamHandler) error {
			return serve(log.WithContext(stream.Context()), info.FullMethod, func(ctx context.Context) error { return handler(server, streamIn{stream, ctx}) })
		}),
	)...)
}

// serve gives a call its request id and client, and outlives its panic.
func serve(ctx context.Context, method string, handle func(context.Context) error) (err error) {
	if ids := metadata.ValueFromIncomingContext(ctx, requestIDMetadata); len(ids) > 0 {
		ctx = WithRequestID(ctx, ids[0])
	}
	defer func() {
		if cause := recover(); cause != nil {
			zerolog.Ctx(ctx).Error().Interface("panic", cause).Bytes("stack", debug.Stack()).Send()
			err = status.Error(codes.Internal, "internal error")
		}
		zerolog.Ctx(ctx).Debug().Err(err).Str("method", method).Msg("call")
	}()
	if ctx, err = receiveClient(ctx); err != nil {
		return err
	}
	return handle(ctx)
}

// streamIn is a stream with another context.
type streamIn struct {
	grpc.ServerStream
	ctx context.Context
}

func (s streamIn) Context() context.Context { return s.ctx }

// Dial returns a lazy connection that spreads calls over all of a target's
// addresses, recovers from a restarted or silent server, and passes the request id on.
func Dial(target string, security credentials.TransportCredentials, options ...grpc.DialOption) (*grpc.ClientConn, error) {
	// Of two resolvers for a scheme, the first counts.
	options = append(slices.Clip(options), grpc.WithResolvers(replicaResolver{}))
	return grpc.NewClient(target, append([]grpc.DialOption{
		grpc.WithTransportCredentials(security),
		grpc.WithNoProxy(),
		grpc.WithStaticStreamWindowSize(streamWindowBytes),
		grpc.WithStaticConnWindowSize(connectionWindowBytes),
		grpc.WithDisableServiceConfig(),
		grpc.WithDefaultServiceConfig(`{"loadBalancingConfig":[{"` + balancingPolicy + `":{}}]}`),
		grpc.WithDefaultCallOptions(grpc.MaxCallRecvMsgSize(MaxMessageBytes)),
		grpc.WithConnectParams(grpc.ConnectParams{
			Backoff:           grpcbackoff.Config{BaseDelay: 50 * time.Millisecond, Multiplier: 1.6, Jitter: 0.2, MaxDelay: 400 * time.Millisecond},
			MinConnectTimeout: 5 * time.Second,
		}),
		grpc.WithChainUnaryInterceptor(passRequestID, traceCall),
		grpc.WithChainStreamInterceptor(traceStream),
	}, options...)...)
}

// DialReplicas connects to one of NCMP's own services, at one host:port whose
// name may resolve to several replicas, or at a list of them.
func (rt *Runtime) DialReplicas(addresses []string) (*grpc.ClientConn, error) {
	var replicas []resolver.Address
	for _, address := range addresses {
		address = strings.TrimSpace(address)
		if _, port, err := net.SplitHostPort(address); err != nil || strings.Contains(address, "/") || port == "" {
			return nil, fmt.Errorf("%q is not a host:port", address)
		}
		replicas = append(replicas, resolver.Address{Addr: address, ServerName: address})
	}
	forClient := []grpc.DialOption{grpc.WithChainUnaryInterceptor(passClient), grpc.WithChainStreamInterceptor(passClientInStream)}
	switch len(addresses) {
	case 0:
		return nil, errors.New("no address is given")
	case 1:
		return Dial("dns:///"+replicas[0].Addr, rt.transport.grpcClient, forClient...)
	}
	return Dial("dns:///ncmp", rt.transport.grpcClient, append(forClient, grpc.WithResolvers(replicaResolver{fixed: replicas}))...)
}

func passRequestID(ctx context.Context, method string, request, reply any, conn *grpc.ClientConn, invoke grpc.UnaryInvoker, options ...grpc.CallOption) error {
	if id := RequestID(ctx); id != "" {
		ctx = metadata.AppendToOutgoingContext(ctx, requestIDMetadata, id)
	}
	return invoke(ctx, method, request, reply, conn, options...)
}
