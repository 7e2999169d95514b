// Package intake accepts or refuses requests.
package intake

import (
	"context"
	"errors"
	"fmt"
	"net/http"
	"time"

	"github.com/prometheus/client_golang/prometheus"
	"github.com/prometheus/client_golang/prometheus/promauto"
	"github.com/rs/zerolog"
	"google.golang.org/grpc/codes"
	"google.golang.org/grpc/status"

	"example.com/ncmp/internal/problem"
	"example.com/ncmp/pkg/events"
	"example.com/ncmp/pkg/kafka"
	"example.com/ncmp/pkg/sqldb"
	"example.com/ncmp/pkg/tracing"
	ncmpv1 "example.com/ncmp/proto/ncmp/v1"
	"example.com/ncmp/services/response-forwarder/internal/requests/ledger"
	"example.com/ncmp/services/response-forwarder/internal/requests/reads"
	"example.com/ncmp/services/response-forwarder/internal/requests/request"
)

// Settings say what is accepted.
type Settings struct {
	ClientTopics   string        `envconfig:"NCMP_CLIENT_TOPICS" default:"existing" oneof:"existing create"`
	RequestTimeout time.Duration `envconfig:"NCMP_REQUEST_TIMEOUT" default:"1h"`
}

// Config holds an Intake's collaborators.
type Config struct {
	Settings   Settings
	Limits     ledger.Limits
	Topics     kafka.Topics
	ChunkSize  int
	Ledger     *ledger.Ledger
	Catalog    *kafka.Catalog
	Metrics    promauto.Factory
	Dispatcher *reads.Dispatcher
	// Queued is told of each chunk that waits for a plugin, or for NCMP's own verdict, and whether its request is small.
	Queued func(chunk request.Chunk, queue string, small bool)
}

// Intake serves the calls of ncmp.v1.Requests that accept. Run must be running.
type Intake struct {
	ncmpv1.UnimplementedRequestsServer
	Config
	*recorder
	accepted prometheus.Counter
}

// New returns an Intake.
func New(config Config) *Intake {
	return &Intake{
		Config:   config,
		recorder: newRecorder(config.Ledger, config.Limits.OpenTargets),
		accepted: config.Metrics.NewCounter(prometheus.CounterOpts{
			Name: "ncmp_targets_accepted_total", Help: "Targets of the requests that were accepted.",
		}),
	}
}

// Submit implements ncmpv1.RequestsServer.
func (in *Intake) Submit(ctx context.Context, submit *ncmpv1.SubmitRequest) (*ncmpv1.SubmitResponse, error) {
	if err := validate(submit); err != nil {
		return nil, problem.Invalid("Invalid request", "%v", err)
	}
	if err := in.checkAge(submit, time.Now()); err != nil {
		return nil, err
	}
	topic, err := in.clientTopic(ctx, submit.GetTopic(), in.Settings.ClientTopics == "create")
	if err != nil {
		return nil, err
	}
	plan := request.NewPlan(submit, in.terms(submit, topic))
	plan.Request.Trace = tracing.Of(ctx)
	var lease *ledger.Lease
	if only := plan.Chunks[0]; len(plan.Chunks) == 1 && !only.Refused && !only.Writes {
		lease = in.Dispatcher.Bypass(only.Plugin, len(only.Handles))
	}
	entry, err := in.accept(ctx, plan, lease)
	switch {
	case err != nil:
		return nil, err
	case !entry.Fresh:
		return &ncmpv1.SubmitResponse{RequestId: entry.RecordedAs}, nil
	case lease != nil:
		in.Dispatcher.Send(ctx, entry.Work)
	default:
		for _, chunk := range plan.Chunks {
			in.Queued(chunk, plan.Request.Queue(chunk.Plugin), !plan.Request.IsBulk())
		}
	}
	in.accepted.Add(float64(plan.Request.Expected))
	zerolog.Ctx(ctx).Info().Str("topic", submit.GetTopic()).Int("targets", plan.Request.Expected).Msg("accepted")
	return &ncmpv1.SubmitResponse{RequestId: entry.RecordedAs}, nil
}

func (in *Intake) terms(submit *ncmpv1.SubmitRequest, topic kafka.TopicInfo) request.Terms {
	terms := request.Terms{Now: time.Now(), Timeout: in.Settings.RequestTimeout, MaxRecordBytes: topic.MaxRecordBytes, ChunkSize: in.ChunkSize}
	if submit.GetTimeout() != nil {
		terms.Timeout = submit.GetTimeout().AsDuration()
	}
	return terms
}

// RecordWrites implements ncmpv1.RequestsServer.
func (in *Intake) RecordWrites(ctx context.Context, call *ncmpv1.RecordWritesRequest) (*ncmpv1.RecordWritesResponse, error) {
	for _, write := range call.GetWrites() {
		if _, isCode := events.Code(write.GetCode()).Number(); !isCode || !isRequestID(write.GetRequestId()) {
			return nil, problem.Invalid("Invalid request", "Each write needs a request_id and a code.")
		}
	}
	return &ncmpv1.RecordWritesResponse{}, in.refusalOf(ctx, in.Ledger.RecordWrites(ctx, call.GetWrites()))
}

// FindRequest implements ncmpv1.RequestsServer.
func (in *Intake) FindRequest(ctx context.Context, find *ncmpv1.FindRequestRequest) (*ncmpv1.FindRequestResponse, error) {
	id, err := in.Ledger.Find(ctx, find.GetIdempotency())
	return &ncmpv1.FindRequestResponse{RequestId: id}, in.refusalOf(ctx, err)
}

func (in *Intake) accept(ctx context.Context, plan request.Plan, lease *ledger.Lease) (*ledger.Entry, error) {
	if targets, limit := plan.Request.Expected, in.Limits.OpenTargets; targets > limit {
		return nil, problem.TooLarge(fmt.Sprintf("Request has too many (%d) targets", targets), "NCMP_MAX_OPEN_TARGETS is %d.", limit)
	}
	entry, err := ledger.NewEntry(plan, lease)
	if err != nil {
		return nil, problem.Invalid("Invalid request", "%v", err)
	}
	if limit := min(in.Limits.RequestBytes, in.Limits.StoredBytes); entry.StoredBytes() > int64(limit) {
		return nil, problem.TooLarge("The request's data is too large",
			"NCMP_MAX_STORED_BYTES and NCMP_MAX_STORED_BYTES_PER_REQUEST allow %s.", limit)
	}
	if err := in.record(ctx, entry); err != nil {
		return nil, in.refusalOf(ctx, err)
	}
	return entry, nil
}

func (in *Intake) refusalOf(ctx context.Context, err error) error {
	switch {
	case err == nil:
		return nil
	case errors.Is(err, ledger.ErrKeyReused):
		return problem.New(http.StatusUnprocessableEntity, "The idempotency key was used for another request", "Send the same request again, or use a new key.")
	case errors.Is(err, ledger.ErrTooManyOpen):
		return problem.New(http.StatusTooManyRequests, "Too many open targets",
			"The request would exceed NCMP_MAX_OPEN_TARGETS (%d), or its share of that. Send it again later.", in.Limits.OpenTargets)
	case errors.Is(err, ledger.ErrStorageFull):
		return problem.New(http.StatusTooManyRequests, "The storage for results and writes is full",
			"The request would exceed NCMP_MAX_STORED_BYTES (%s), or its client's share of that. Delete finished requests, or send it again later.", in.Limits.StoredBytes)
	case errors.Is(err, errQueueFull):
		return problem.New(http.StatusTooManyRequests, "Too many requests are waiting to be recorded", "Send it again later.")
	}
	zerolog.Ctx(ctx).Warn().Err(err).Msg("cannot record the request")
	if errors.Is(err, sqldb.ErrRejected) {
		return problem.New(http.StatusInternalServerError, "The request cannot be stored", "The request was not accepted. The forwarder's log has the cause.")
	}
	if errors.Is(err, sqldb.ErrUnavailable) && !errors.Is(err, sqldb.ErrCommitUnknown) {
		return problem.Unavailable("The request store is unavailable", "The request was not accepted.")
	}
	return status.Error(codes.Unknown, "the request may have been recorded")
}
