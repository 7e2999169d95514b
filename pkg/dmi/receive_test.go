package dmi

import (
	"bytes"
	"context"
	"errors"
	"io"
	"net"
	"net/http"
	"net/http/httptest"
	"slices"
	"strings"
	"sync/atomic"
	"testing"
	"time"

	"github.com/rs/zerolog"
	"github.com/stretchr/testify/assert"
	"github.com/stretchr/testify/require"
	"google.golang.org/grpc"

	dmiv1 "example.com/ncmp/proto/dmi/v1"
)

// fixedPlugin answers every call with one body, over gRPC and REST.
type fixedPlugin struct {
	dmiv1.UnimplementedDmiServer
	body   []byte
	pieces bool
	calls  atomic.Int64
}

func (p *fixedPlugin) answer() *dmiv1.Answer {
	p.calls.Add(1)
	return &dmiv1.Answer{Body: p.body}
}

func (p *fixedPlugin) Describe(context.Context, *dmiv1.DescribeRequest) (*dmiv1.DescribeResponse, error) {
	return &dmiv1.DescribeResponse{ReadsInPieces: p.pieces}, nil
}

func (p *fixedPlugin) Read(context.Context, *dmiv1.ReadRequest) (*dmiv1.ReadResponse, error) {
	return &dmiv1.ReadResponse{Answer: p.answer()}, nil
}

func (p *fixedPlugin) Write(context.Context, *dmiv1.WriteRequest) (*dmiv1.WriteResponse, error) {
	return &dmiv1.WriteResponse{Answer: p.answer()}, nil
}

func (p *fixedPlugin) ReadInPieces(_ *dmiv1.ReadInPiecesRequest, stream dmiv1.Dmi_ReadInPiecesServer) error {
	for piece := range slices.Chunk(p.answer().GetBody(), pieceBytes) {
		if err := stream.Send(&dmiv1.ReadInPiecesResponse{Piece: &dmiv1.Answer{Body: piece}}); err != nil {
			return err
		}
	}
	return nil
}

func (p *fixedPlugin) ServeHTTP(w http.ResponseWriter, _ *http.Request) {
	w.Header().Set("Content-Type", "application/json")
	_, _ = w.Write(p.answer().GetBody())
}

func serveGRPC(t *testing.T, plugin dmiv1.DmiServer) (url string) {
	listener, err := net.Listen("tcp", "127.0.0.1:0")
	require.NoError(t, err)
	server := grpc.NewServer()
	dmiv1.RegisterDmiServer(server, plugin)
	go func() { _ = server.Serve(listener) }()
	t.Cleanup(server.Stop)
	return "grpc://" + listener.Addr().String()
}

func overEachTransport(t *testing.T, size int, timeout time.Duration, test func(*testing.T, Client, *fixedPlugin)) {
	for _, transport := range []string{"REST", "gRPC", "gRPC in pieces"} {
		t.Run(transport, func(t *testing.T) {
			t.Parallel()
			plugin := &fixedPlugin{body: []byte(`"` + strings.Repeat("x", size-2) + `"`), pieces: transport == "gRPC in pieces"}
			url := serveGRPC(t, plugin)
			if transport == "REST" {
				server := httptest.NewServer(plugin)
				t.Cleanup(server.Close)
				url = server.URL
			}
			plugins, err := NewPlugins(Settings{Timeout: timeout, MaxCalls: 4, MaxAnswerBytes: 8 << 20}, zerolog.Nop())
			require.NoError(t, err)
			t.Cleanup(func() { assert.NoError(t, plugins.Close()) })
			client, err := plugins.At(url)
			require.NoError(t, err)
			test(t, client, plugin)
		})
	}
}

// slowReceiver waits once before it takes a body.
type slowReceiver struct {
	wait  time.Duration
	err   error
	calls int
}

func (r *slowReceiver) Reserve(context.Context, int64) error {
	if r.calls++; r.calls == 1 {
		time.Sleep(r.wait)
	}
	return r.err
}

func (r *slowReceiver) Receive(ctx context.Context, body io.Reader, atMost int64, pause func() func()) ([]byte, error) {
	resume := pause()
	err := r.Reserve(ctx, atMost)
	resume()
	if err != nil {
		return nil, err
	}
	return io.ReadAll(body)
}

func TestAReceiversWaitIsOutsideTheTimeout(t *testing.T) {
	const timeout = 6 * time.Second
	overEachTransport(t, 5<<20, timeout, func(t *testing.T, client Client, plugin *fixedPlugin) {
		receiver := &slowReceiver{wait: timeout + 100*time.Millisecond}
		answer, err := client.ReadInPieces(WithReceiver(t.Context(), receiver), &dmiv1.ReadRequest{}, nil)
		require.NoError(t, err)
		assert.True(t, bytes.Equal(plugin.body, answer.Body))
		assert.Positive(t, receiver.calls)
	})
}

func TestAReceiversFailureIsNotThePlugins(t *testing.T) {
	overEachTransport(t, 3<<20, time.Minute, func(t *testing.T, client Client, _ *fixedPlugin) {
		full := errors.New("full")
		ctx := WithReceiver(t.Context(), &slowReceiver{err: full})
		_, readErr := client.ReadInPieces(ctx, &dmiv1.ReadRequest{}, nil)
		_, writeErr := client.Write(ctx, &dmiv1.WriteRequest{})
		for _, err := range []error{readErr, writeErr} {
			require.ErrorIs(t, err, full)
			assert.Equal(t, NotHeld, AsError(err).Kind)
		}
	})
}

func TestTheLimitOnAnswersHoldsWithAReceiver(t *testing.T) {
	overEachTransport(t, 8<<20+1, time.Minute, func(t *testing.T, client Client, plugin *fixedPlugin) {
		_, err := client.ReadInPieces(WithReceiver(t.Context(), &slowReceiver{}), &dmiv1.ReadRequest{}, nil)
		assert.Equal(t, TooLarge, AsError(err).Kind)
		assert.EqualValues(t, 1, plugin.calls.Load())
	})
}

func TestAWritesAnswerCanBeDiscarded(t *testing.T) {
	overEachTransport(t, 20_000, time.Minute, func(t *testing.T, client Client, plugin *fixedPlugin) {
		answer, err := client.Write(DiscardingAbove(t.Context(), 4096), &dmiv1.WriteRequest{})
		require.NoError(t, err)
		assert.True(t, answer.Discarded)
		assert.Empty(t, answer.Body)
		answer, err = client.Write(DiscardingAbove(t.Context(), 20_000), &dmiv1.WriteRequest{})
		require.NoError(t, err)
		assert.Equal(t, plugin.body, answer.Body)
		assert.EqualValues(t, 2, plugin.calls.Load(), "a write is never sent twice")
	})
}
