// Package intake accepts or refuses requests.
package intake

import (
	"context"
	"errors"
	"fmt"
	"time"

	"github.com/google/uuid"
	"github.com/prometheus/client_golang/prometheus"
	"github.com/prometheus/client_golang/prometheus/promauto"
	"github.com/rs/zerolog"
	"google.golang.org/grpc/codes"
	"google.golang.org/grpc/status"

	"example.com/ncmp/pkg/kafka"
	"example.com/ncmp/pkg/service"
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
	// Queued is told of each chunk that waits for a plugin, or for NCMP's own verdict.
	Queued func(request.Chunk)
}

// Intake serves the calls of ncmp.v1.Requests that accept. Run must be running.
type Intake struct {
	ncmpv1.UnimplementedRequestsServer
	Config
	*gate
	accepted prometheus.Counter
}

// New returns an Intake.
func New(config Config) *Intake {
	return &Intake{
		Config: config,
		gate:   newGate(config.Ledger, config.Limits.OpenTargets),
		accepted: config.Metrics.NewCounter(prometheus.CounterOpts{
			Name: "ncmp_targets_accepted_total", Help: "Targets of the requests that were accepted.",
		}),
	}
}

// Submit implements ncmpv1.RequestsServer.
func (in *Intake) Submit(ctx context.Context, submit *ncmpv1.SubmitRequest) (*ncmpv1.SubmitResponse, error) {
	if err := validate(submit); err != nil {
		return nil, service.Refuse(codes.InvalidArgument, "Invalid request", err.Error())
	}
	topic, err := in.clientTopic(ctx, submit.GetTopic())
	if err != nil {
		return nil, err
	}
	plan := request.NewPlan(submit, in.terms(submit, topic))
	plan.Request.Trace = tracing.Of(ctx)
	var lease *ledger.Lease
	if only := plan.Chunks[0]; len(plan.Chunks) == 1 && !only.Refused && !only.Writes {
		lease = in.Dispatcher.Bypass(only.Plugin, len(only.Handles))
	}
	entry, err := in.record(ctx, plan, lease)
	switch {
	case err != nil:
		return nil, err
	case !entry.Fresh:
		return &ncmpv1.SubmitResponse{RequestId: entry.RecordedAs}, nil
	case lease != nil:
		in.Dispatcher.Send(ctx, entry.Work)
	default:
		for _, chunk := range plan.Chunks {
			in.Queued(chunk)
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

// FindRequest implements ncmpv1.RequestsServer.
func (in *Intake) FindRequest(ctx context.Context, find *ncmpv1.FindRequestRequest) (*ncmpv1.FindRequestResponse, error) {
	id, err := in.Ledger.Find(ctx, find.GetIdempotency())
	return &ncmpv1.FindRequestResponse{RequestId: id}, in.refusalOf(ctx, err)
}

func validate(submit *ncmpv1.SubmitRequest) error {
	if id, err := uuid.Parse(submit.GetRequestId()); err != nil || id.String() != submit.GetRequestId() {
		return errors.New("request_id is not a UUID in lower case")
	}
	if submit.GetTimeout() != nil && submit.GetTimeout().AsDuration() <= 0 {
		return errors.New("timeout is not above zero")
	}
	if submit.GetTopic() == "" && (!submit.GetKeep() || submit.GetCompletion()) {
		return errors.New("only a request with keep, and without completion, needs no topic")
	}
	ready, all := 0, 0
	for _, operation := range submit.GetOperations() {
		for _, target := range operation.GetTargets() {
			if all++; target.GetResolution() != ncmpv1.Resolution_RESOLUTION_READY {
				continue
			}
			if ready++; int(target.GetHandle()) >= len(submit.GetHandles()) || submit.GetHandles()[target.GetHandle()].GetHandle() == nil {
				return fmt.Errorf("target %q points to no handle", target.GetReference())
			}
		}
	}
	if submit.GetForm() == ncmpv1.Form_FORM_SINGLE && (all != 1 || ready != 1) {
		return errors.New("a single request has one target, which is ready")
	}
	return nil
}

func (in *Intake) clientTopic(ctx context.Context, name string) (kafka.TopicInfo, error) {
	if name == "" {
		// Kept results are stored in line up to the size that Kafka takes by default.
		return kafka.TopicInfo{MaxRecordBytes: 1 << 20}, nil
	}
	if bad, ok := errors.AsType[*kafka.ClientTopicError](in.Topics.CheckClientTopic(name)); ok {
		return kafka.TopicInfo{}, service.Refuse(codes.InvalidArgument, bad.Error(), bad.Reason)
	}
	// During a broker outage the ledger holds requests for the topics that it has seen.
	known, seen := in.Catalog.LastKnown(name)
	patience := 5 * time.Second
	if seen {
		patience = 500 * time.Millisecond
	}
	ctx, cancel := context.WithTimeout(ctx, patience)
	defer cancel()

	info, err := in.Catalog.Describe(ctx, name)
	if errors.Is(err, kafka.ErrUnknownTopic) && in.Settings.ClientTopics == "create" {
		if _, err = in.Catalog.Ensure(ctx, kafka.TopicSpec{Name: name}); err == nil {
			info, err = in.Catalog.Describe(ctx, name)
		}
	}
	switch {
	case err == nil:
		return info, nil
	case !errors.Is(err, kafka.ErrUnreachable):
		invalid := &kafka.ClientTopicError{Topic: name}
		return info, service.Refuse(codes.InvalidArgument, invalid.Error(), err.Error())
	case seen:
		return known, nil
	default:
		zerolog.Ctx(ctx).Warn().Err(err).Msg("cannot check the client's topic")
		return info, service.Refuse(codes.Unavailable, "Kafka is unavailable", "The topic cannot be checked, so the request was not accepted.")
	}
}

func (in *Intake) record(ctx context.Context, plan request.Plan, lease *ledger.Lease) (*ledger.Entry, error) {
	if targets, limit := plan.Request.Expected, in.Limits.OpenTargets; targets > limit {
		return nil, service.Refuse(codes.OutOfRange, fmt.Sprintf("Request has too many (%d) targets", targets), fmt.Sprintf("NCMP_MAX_OPEN_TARGETS is %d.", limit))
	}
	entry, err := ledger.NewEntry(plan, lease)
	if err != nil {
		return nil, service.Refuse(codes.InvalidArgument, "Invalid request", err.Error())
	}
	if limit := min(in.Limits.RequestBytes, in.Limits.StoredBytes); entry.BodyBytes > int64(limit) {
		return nil, service.Refuse(codes.OutOfRange, "The request's data is too large",
			fmt.Sprintf("NCMP_MAX_STORED_BYTES and NCMP_MAX_STORED_BYTES_PER_REQUEST allow %s.", limit))
	}
	if err := in.pass(ctx, entry); err != nil {
		return nil, in.refusalOf(ctx, err)
	}
	return entry, nil
}

func (in *Intake) refusalOf(ctx context.Context, err error) error {
	switch {
	case err == nil:
		return nil
	case errors.Is(err, ledger.ErrKeyReused):
		return service.Refuse(codes.AlreadyExists, "The idempotency key was used for another request", "Send the same request again, or use a new key.")
	case errors.Is(err, ledger.ErrTooManyOpen):
		return service.Refuse(codes.ResourceExhausted, "Too many open targets",
			fmt.Sprintf("The request would exceed NCMP_MAX_OPEN_TARGETS (%d). Send it again later.", in.Limits.OpenTargets))
	case errors.Is(err, ledger.ErrStorageFull):
		return service.Refuse(codes.ResourceExhausted, "The storage for results and writes is full",
			fmt.Sprintf("The request would exceed NCMP_MAX_STORED_BYTES (%s). Send it again later.", in.Limits.StoredBytes))
	case errors.Is(err, errCrowded):
		return service.Refuse(codes.ResourceExhausted, "Too many requests are waiting to be recorded", "Send it again later.")
	}
	zerolog.Ctx(ctx).Warn().Err(err).Msg("cannot record the request")
	if errors.Is(err, sqldb.ErrRejected) {
		return service.Refuse(codes.Internal, "The request cannot be stored", "The request was not accepted. The forwarder's log has the cause.")
	}
	if errors.Is(err, sqldb.ErrUnavailable) && !errors.Is(err, sqldb.ErrCommitUnknown) {
		return service.Refuse(codes.Unavailable, "The request store is unavailable", "The request was not accepted.")
	}
	return status.Error(codes.Unknown, "the request may have been recorded")
}
