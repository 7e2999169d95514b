// Package api serves ncmp.v1.Configurations and ncmp.v1.Rollouts.
package api

import (
	"context"
	"errors"
	"net/http"
	"time"

	"github.com/google/uuid"
	"github.com/rs/zerolog"
	"google.golang.org/grpc"

	"example.com/ncmp/internal/budget"
	"example.com/ncmp/internal/problem"
	"example.com/ncmp/pkg/service"
	"example.com/ncmp/pkg/sqldb"
	ncmpv1 "example.com/ncmp/proto/ncmp/v1"
	"example.com/ncmp/services/config-manager/internal/fleet"
	"example.com/ncmp/services/config-manager/internal/history"
	"example.com/ncmp/services/config-manager/internal/refresh"
	"example.com/ncmp/services/config-manager/internal/store"
)

// catchUpTimeout lets copies be read while the forwarder is down. Its writes are then not known yet.
const catchUpTimeout = 2 * time.Second

// Server holds the handlers' collaborators.
type Server struct {
	ncmpv1.UnimplementedConfigurationsServer
	fleet.Scanner
	History history.History
	Changes *refresh.Changes
	// Due is woken when a copy has become so.
	Due service.Signal
	// Draining ends the calls that wait, which would hold a shutdown up.
	Draining <-chan struct{}
}

type pieces = grpc.ServerStreamingServer[ncmpv1.AnswerPiece]

// respond streams what write writes, once the writes that have ended are known.
func (s *Server) respond(stream pieces, write func(context.Context, *answer) error) error {
	catchingUp, cancel := context.WithTimeout(stream.Context(), catchUpTimeout)
	_ = s.Changes.CatchUp(catchingUp) // the leader's loop reports a failure
	cancel()
	return respond(stream, write)
}

func respond(stream pieces, write func(context.Context, *answer) error) error {
	ctx := stream.Context()
	a := newAnswer(stream, budget.Owner{Client: service.ClientOf(ctx).Name(), Request: uuid.NewString()})
	err := write(ctx, a)
	if err == nil {
		err = a.Flush()
	}
	return failed(ctx, err)
}

func failed(ctx context.Context, err error) error {
	switch refusal := problem.Of(err); {
	case err == nil:
		return nil
	case refusal != nil:
		return refusal
	case errors.Is(err, store.ErrPurged):
		return problem.New(http.StatusNotFound, "No such version", "It has just passed NCMP_CONFIG_RETENTION.")
	case errors.Is(err, sqldb.ErrRejected):
		return problem.Invalid("Invalid request", "It has a text that config-manager's store cannot take.")
	case errors.Is(err, sqldb.ErrCommitUnknown):
		return err // no refusal, since something may have been done
	case ctx.Err() == nil:
		zerolog.Ctx(ctx).Warn().Err(err).Msg("cannot answer")
	}
	return problem.Unavailable("config-manager cannot reach its store or the gateway", "Ask again later.")
}
