package dmi

import (
	"context"
	"errors"
	"net"
	"net/http"
	"net/url"
	"regexp"
	"strconv"
	"strings"
	"sync/atomic"
	"time"

	"google.golang.org/grpc"
	"google.golang.org/grpc/codes"
	"google.golang.org/grpc/credentials/insecure"
	"google.golang.org/grpc/metadata"
	"google.golang.org/grpc/peer"
	"google.golang.org/grpc/status"

	"example.com/ncmp/pkg/service"
	dmiv1 "example.com/ncmp/proto/dmi/v1"
)

// requestTooLarge is how gRPC's servers in Go, C and Java refuse a message. Their code is that of overload.
var requestTooLarge = regexp.MustCompile(`(?i)received message.* larger than max|message exceeds maximum size`)

// grpcClient speaks proto/dmi/v1.
type grpcClient struct {
	conn     *grpc.ClientConn
	plugin   dmiv1.DmiClient
	settings Settings

	description atomic.Pointer[description]
	// lastUsed is in Unix seconds.
	lastUsed atomic.Int64
}

func (c *grpcClient) noteUse() {
	c.lastUsed.Store(time.Now().Unix())
}

func (p *Plugins) newGRPCClient(u *url.URL) (*grpcClient, error) {
	security := insecure.NewCredentials()
	if u.Scheme == "grpcs" {
		security = p.tls.GRPCClient()
	}
	c := &grpcClient{settings: p.settings}
	var err error
	c.conn, err = service.Dial("dns:///"+u.Host, security,
		grpc.WithDefaultCallOptions(grpc.MaxCallRecvMsgSize(int(p.settings.MaxAnswerBytes))),
		grpc.WithContextDialer(func(ctx context.Context, address string) (net.Conn, error) {
			return p.dialer.DialContext(ctx, "tcp", address)
		}),
		grpc.WithChainUnaryInterceptor(c.intercept))
	c.plugin = dmiv1.NewDmiClient(c.conn)
	return c, err
}

func (c *grpcClient) intercept(ctx context.Context, method string, request, reply any, conn *grpc.ClientConn, invoke grpc.UnaryInvoker, options ...grpc.CallOption) error {
	witnessGRPC(ctx, method, request)
	return c.call(ctx, func(ctx context.Context, notePeer grpc.CallOption) error {
		return explainLimit(invoke(ctx, method, request, reply, conn, append(options, notePeer)...), options)
	})
}

// call gives every method its timeout, credentials and *Error.
func (c *grpcClient) call(ctx context.Context, invoke func(context.Context, grpc.CallOption) error) error {
	c.noteUse()
	ctx, cancel := context.WithTimeout(ctx, c.settings.Timeout)
	defer cancel()
	if login := c.settings.authorization(ctx); login != "" {
		ctx = metadata.AppendToOutgoingContext(ctx, "authorization", login)
	}
	// The peer is filled in only once a stream has been opened.
	var reached peer.Peer
	err := invoke(ctx, grpc.Peer(&reached))
	if ours, ok := errors.AsType[*Error](err); ok {
		return ours
	}
	switch {
	case err == nil:
		return nil
	case reached.Addr == nil:
		return &Error{Kind: Unreachable, cause: err}
	default:
		return c.statusError(ctx, err)
	}
}

func (c *grpcClient) statusError(ctx context.Context, err error) *Error {
	// The plugin knows our deadline, and can give up a moment before our own timer fires.
	deadline, _ := ctx.Deadline()
	s, atDeadline := status.Convert(err), time.Until(deadline) < 10*time.Millisecond
	for _, detail := range s.Details() {
		switch failure, _ := detail.(*dmiv1.Failure); {
		case atDeadline && failure.GetHttpStatus() == http.StatusGatewayTimeout && !failure.GetNotSent():
			return &Error{Kind: TimedOut, cause: err}
		case failure.GetHttpStatus() >= 400 && failure.GetHttpStatus() < 600:
			return &Error{Kind: Refused, Status: int(failure.GetHttpStatus()), Body: failure.GetBody(), NotSent: failure.GetNotSent()}
		}
	}
	switch code := s.Code(); {
	case code == codes.DeadlineExceeded, code == codes.Canceled && atDeadline:
		return &Error{Kind: TimedOut, cause: err}
	case code == codes.Unavailable, code == codes.Canceled:
		return &Error{Kind: Interrupted, cause: err}
	case code == codes.ResourceExhausted && strings.Contains(s.Message(), "larger than max") && c.overOurLimit(s.Message()):
		return tooLarge(c.settings.MaxAnswerBytes)
	case code == codes.ResourceExhausted && requestTooLarge.MatchString(s.Message()):
		return &Error{Kind: Refused, Status: http.StatusRequestEntityTooLarge, Body: []byte("the request is over the plugin's limit on gRPC messages: " + s.Message())}
	case code == codes.ResourceExhausted && strings.Contains(s.Message(), "larger than max"):
		// The plugin could not send its answer. A 4xx would say that a write changed nothing.
		return &Error{Kind: Refused, Status: http.StatusInternalServerError, Body: []byte(s.Message())}
	default:
		return &Error{Kind: Refused, Status: httpStatus(code), Body: []byte(s.Message())}
	}
}

// overOurLimit tells our limit on an answer from the plugin's on a request. Only the text differs.
func (c *grpcClient) overOurLimit(message string) bool {
	return strings.Contains(message, strconv.FormatInt(int64(c.settings.MaxAnswerBytes), 10))
}

func httpStatus(code codes.Code) int {
	switch code {
	case codes.InvalidArgument, codes.FailedPrecondition, codes.OutOfRange:
		return http.StatusBadRequest
	case codes.Unauthenticated:
		return http.StatusUnauthorized
	case codes.PermissionDenied:
		return http.StatusForbidden
	case codes.NotFound:
		return http.StatusNotFound
	case codes.AlreadyExists, codes.Aborted:
		return http.StatusConflict
	case codes.ResourceExhausted:
		return http.StatusTooManyRequests
	case codes.Unimplemented:
		return http.StatusNotImplemented
	default:
		return http.StatusInternalServerError
	}
}

func (c *grpcClient) StartBatch(ctx context.Context, batch *dmiv1.StartBatchRequest) error {
	_, err := c.plugin.StartBatch(ctx, batch)
	return err
}

func (c *grpcClient) ListModules(ctx context.Context, handle *dmiv1.Handle) ([]*dmiv1.Module, error) {
	response, err := c.plugin.ListModules(ctx, &dmiv1.ListModulesRequest{Handle: handle})
	return response.GetModules(), err
}

func (c *grpcClient) ModuleSources(ctx context.Context, handle *dmiv1.Handle, modules []*dmiv1.Module) ([]*dmiv1.ModuleSource, error) {
	response, err := c.plugin.GetModuleSources(ctx, &dmiv1.GetModuleSourcesRequest{Handle: handle, Modules: modules})
	return response.GetSources(), err
}
