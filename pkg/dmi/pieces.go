package dmi

import (
	"context"
	"net/http"
	"time"

	"google.golang.org/grpc"

	dmiv1 "example.com/ncmp/proto/dmi/v1"
)

// pieceReader joins the pieces of an answer.
type pieceReader struct {
	stream dmiv1.Dmi_ReadInPiecesClient
	// contentType is that of the first piece.
	contentType string
	started     bool
	unread      []byte
}

func (r *pieceReader) Read(p []byte) (int, error) {
	for len(r.unread) == 0 {
		next, err := r.stream.Recv()
		if err != nil {
			return 0, err
		}
		if !r.started {
			r.started, r.contentType = true, next.GetPiece().GetContentType()
		}
		r.unread = next.GetPiece().GetBody()
	}
	n := copy(p, r.unread)
	r.unread = r.unread[n:]
	return n, nil
}

func (c *grpcClient) ReadInPieces(ctx context.Context, read *dmiv1.ReadRequest, makeRoom func(context.Context) error) (Answer, error) {
	if able, err := c.Describe(ctx); err != nil || !able.GetReadsInPieces() {
		return c.Read(ctx, read)
	}
	for {
		answer, paused, err := c.readPieces(ctx, read, makeRoom)
		// The plugin knows the deadline, so that cannot move. A read that our own wait made late is made again.
		if err == nil || AsError(err).Kind != TimedOut || paused < c.settings.Timeout/10 || ctx.Err() != nil {
			return checked(answer, err)
		}
	}
}

func (c *grpcClient) readPieces(caller context.Context, read *dmiv1.ReadRequest, makeRoom func(context.Context) error) (answer Answer, paused time.Duration, err error) {
	pause := func() func() {
		start := time.Now()
		return func() { paused += time.Since(start) }
	}
	err = c.call(caller, func(ctx context.Context, notePeer grpc.CallOption) error {
		request := &dmiv1.ReadInPiecesRequest{Read: read}
		witnessGRPC(ctx, dmiv1.Dmi_ReadInPieces_FullMethodName, request)
		stream, err := c.plugin.ReadInPieces(ctx, request, notePeer)
		if err != nil {
			return err
		}
		pieces := &pieceReader{stream: stream}
		from := &source{body: pieces, failure: func(err error) error { return err }, limit: c.settings.MaxAnswerBytes, makeRoom: bind(ctx, makeRoom)}
		body, err := from.receive(caller, -1, pause)
		answer = Answer{Status: http.StatusOK, ContentType: pieces.contentType, Body: body}
		return err
	})
	if err != nil {
		return Answer{}, paused, err
	}
	return answer, paused, nil
}
