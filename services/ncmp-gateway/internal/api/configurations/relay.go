package configurations

import (
	"context"
	"errors"
	"io"
	"net/http"
	"strconv"
	"time"

	"github.com/labstack/echo/v4"
	"github.com/rs/zerolog"
	"google.golang.org/grpc"
	"google.golang.org/grpc/peer"

	"example.com/ncmp/internal/problem"
	ncmpv1 "example.com/ncmp/proto/ncmp/v1"
	"example.com/ncmp/services/ncmp-gateway/internal/api/httpx"
)

const (
	mediaJSON  = echo.MIMEApplicationJSON
	mediaLines = "application/x-ndjson"
	mediaCSV   = "text/csv; charset=utf-8"

	callTimeout = 30 * time.Second
)

type streamingCall[In any] func(context.Context, In, ...grpc.CallOption) (grpc.ServerStreamingClient[ncmpv1.AnswerPiece], error)

// relay sends config-manager's answer on as it comes.
func relay[In any](c echo.Context, mediaType string, call streamingCall[In], in In) error {
	ctx, response := c.Request().Context(), c.Response()
	stream, err := call(ctx, in)
	for err == nil {
		var piece *ncmpv1.AnswerPiece
		if piece, err = stream.Recv(); err != nil {
			break
		}
		if !response.Committed {
			describe(c, mediaType, piece)
		}
		if _, err = response.Write(piece.GetData()); err == nil {
			response.Flush()
		}
	}
	if errors.Is(err, io.EOF) {
		return nil
	}
	httpx.BreakOff(response)
	return failure(ctx, err)
}

func describe(c echo.Context, mediaType string, first *ncmpv1.AnswerPiece) {
	if first.GetNext() != "" {
		httpx.Page{Set: httpx.Query(c)}.LinkNext(c, first.GetNext())
	}
	header := c.Response().Header()
	header.Set(echo.HeaderContentType, mediaType)
	if first.GetRead() != nil {
		header.Set("NCMP-Read-At", first.GetRead().AsTime().Format("2006-01-02T15:04:05.000Z"))
		header.Set("NCMP-Stale", strconv.FormatBool(first.GetStale()))
	}
}

// ask makes a call that is safe to repeat.
func ask[In, Out any](c echo.Context, call func(context.Context, In, ...grpc.CallOption) (Out, error), in In) (Out, error) {
	ctx, cancel := context.WithTimeout(c.Request().Context(), callTimeout)
	defer cancel()
	var reached peer.Peer
	out, err := call(ctx, in, grpc.Peer(&reached))
	if err != nil && problem.Of(err) == nil && reached.Addr != nil && c.Request().Method != http.MethodGet {
		return out, problem.New(http.StatusGatewayTimeout, "The change may have been made", "config-manager did not confirm it. It is safe to send the request again.")
	}
	return out, failure(ctx, err)
}

func failure(ctx context.Context, err error) error {
	if err == nil {
		return nil
	}
	if refusal := problem.Of(err); refusal != nil {
		return refusal
	}
	zerolog.Ctx(ctx).Warn().Err(err).Msg("cannot call config-manager")
	return problem.Unavailable("config-manager is unavailable", "Send the request again later.")
}
