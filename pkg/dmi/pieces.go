package dmi

import (
	"context"
	"errors"
	"io"
	"net/http"
	"slices"

	"google.golang.org/grpc"

	"example.com/ncmp/pkg/settings"
	dmiv1 "example.com/ncmp/proto/dmi/v1"
)

const pieceBytes = 1 << 20

// answerBuffer gathers the pieces of an answer, up to a limit.
type answerBuffer struct {
	limit    settings.Bytes
	makeRoom func(context.Context) error // nil once it has been called
	pieces   [][]byte
	size     int
}

func (b *answerBuffer) add(ctx context.Context, piece []byte) error {
	if b.size += len(piece); b.size > int(b.limit) {
		return tooLarge(b.limit)
	}
	if makeRoom := b.makeRoom; makeRoom != nil && b.size >= pieceBytes {
		b.makeRoom = nil
		if err := makeRoom(ctx); err != nil {
			return &Error{Kind: TimedOut, cause: err}
		}
	}
	if len(piece) > 0 {
		b.pieces = append(b.pieces, piece)
	}
	return nil
}

func (b *answerBuffer) joined() []byte {
	if len(b.pieces) == 1 {
		return b.pieces[0]
	}
	return slices.Concat(b.pieces...)
}

func (c *grpcClient) ReadInPieces(ctx context.Context, read *dmiv1.ReadRequest, makeRoom func(context.Context) error) (Answer, error) {
	if able, err := c.Describe(ctx); err != nil || !able.GetReadsInPieces() {
		return c.Read(ctx, read)
	}
	answer, body := Answer{Status: http.StatusOK}, &answerBuffer{limit: c.settings.MaxAnswerBytes, makeRoom: makeRoom}
	err := c.call(ctx, func(ctx context.Context, notePeer grpc.CallOption) error {
		request := &dmiv1.ReadInPiecesRequest{Read: read}
		witnessGRPC(ctx, dmiv1.Dmi_ReadInPieces_FullMethodName, request)
		stream, err := c.plugin.ReadInPieces(ctx, request, notePeer)
		for first := true; err == nil; first = false {
			var next *dmiv1.ReadInPiecesResponse
			if next, err = stream.Recv(); errors.Is(err, io.EOF) {
				return nil
			} else if err != nil {
				break
			}
			if first {
				answer.ContentType = next.GetPiece().GetContentType()
			}
			err = body.add(ctx, next.GetPiece().GetBody())
		}
		return err
	})
	if err != nil {
		return Answer{}, err
	}
	answer.Body = body.joined()
	return checked(answer, nil)
}
