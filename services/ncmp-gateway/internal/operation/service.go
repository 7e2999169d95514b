// Package operation is the one way to a device. REST, ProvMnS, data jobs, Kafka messages and previews all hand their requests to Service,
// which takes each through the same steps: authorise, validate, resolve, ask the policy executor, act, record.
package operation

import (
	"cmp"
	"context"
	"errors"

	"example.com/ncmp/internal/budget"
	"example.com/ncmp/internal/calls"
	"example.com/ncmp/internal/policy"
	"example.com/ncmp/internal/problem"
	"example.com/ncmp/pkg/dmi"
	"example.com/ncmp/pkg/kafka"
	"example.com/ncmp/pkg/settings"
	ncmpv1 "example.com/ncmp/proto/ncmp/v1"
	"example.com/ncmp/services/ncmp-gateway/internal/access"
	"example.com/ncmp/services/ncmp-gateway/internal/forwarder"
	"example.com/ncmp/services/ncmp-gateway/internal/inventory"
)

// Limits bound what clients send.
type Limits struct {
	BodyBytes     settings.Bytes `envconfig:"NCMP_MAX_BODY_BYTES" default:"32MiB"`
	BufferedBytes settings.Bytes `envconfig:"NCMP_MAX_BUFFERED_BYTES" default:"128MiB"`
	Targets       int            `envconfig:"NCMP_MAX_TARGETS" default:"100000"`
}

// Validate refuses a body limit that no request could reach.
func (l Limits) Validate() error {
	if l.BodyBytes > l.BufferedBytes {
		return errors.New("NCMP_MAX_BODY_BYTES is above NCMP_MAX_BUFFERED_BYTES")
	}
	return nil
}

// Service runs requests for the client of their context. It refuses one with a *problem.Problem.
type Service struct {
	Limits      Limits
	Topics      kafka.Topics
	Inventory   *inventory.Store
	Plugins     *dmi.Plugins
	PluginCalls dmi.Settings
	Calls       *calls.Plugins
	Memory      *budget.Memory
	// Policy is nil without an executor.
	Policy    *policy.Executor
	Forwarder *forwarder.Client
	Records   *forwarder.Records
	// AwaitRecords holds a synchronous write's answer until it is recorded, so that its client then finds the device's copy stale on any gateway.
	AwaitRecords bool
	// Standby refuses every request.
	Standby bool
}

// Do runs a single operation, and returns the plugin's answer. A plugin's failure is a *dmi.Error, and a veto a *policy.Veto.
func (s *Service) Do(ctx context.Context, r Request) (dmi.Answer, error) {
	defer auditWrites(ctx, r, "")
	if err := s.Check(ctx, r); err != nil {
		return dmi.Answer{}, err
	}
	h, err := s.Inventory.Get(ctx, r.Operations[0].Targets[0])
	if err != nil {
		return dmi.Answer{}, err
	}
	if o := r.Operations[0]; o.IsWrite() {
		if s.AwaitRecords {
			defer s.Records.Flush(ctx)
		}
		if err := s.permit(ctx, r, h, policy.Change{Operation: dmi.OperationName(o.Write()), Resource: o.Identifier, Data: o.Data}); err != nil {
			return dmi.Answer{}, err
		}
	}
	if err := requireReady(h); err != nil {
		return dmi.Answer{}, err
	}
	return s.call(ctx, h, r)
}

// Submit hands an async request to the forwarder, and returns the id under which the ledger holds it.
func (s *Service) Submit(ctx context.Context, r Request) (id string, err error) {
	defer func() { auditWrites(ctx, r, id) }()
	if err := s.Check(ctx, r); err != nil {
		return "", err
	}
	idempotency := r.Idempotency()
	// A repeat gets its first answer, even if its handles or its topic have gone since.
	if idempotency != nil {
		found, err := forwarder.Ask(ctx, s.Forwarder.FindRequest, &ncmpv1.FindRequestRequest{Idempotency: idempotency})
		if err != nil || found.GetRequestId() != "" {
			return found.GetRequestId(), err
		}
	}
	submit, err := s.Resolve(ctx, r, s.Inventory)
	if err != nil {
		return "", err
	}
	submit.Idempotency = idempotency
	return s.Forwarder.Submit(ctx, submit)
}

// Check authorises and validates a request. A preview calls it and Resolve, and so stops short of acting.
func (s *Service) Check(ctx context.Context, r Request) error {
	return cmp.Or(s.authorise(ctx, r.Writes() && !r.Preview), r.validate(s.Topics), access.From(ctx).CheckTopic(r.Topic))
}

var errStandby = problem.Unavailable("This NCMP is on standby", "It calls no plugin until it is started without NCMP_STANDBY.")

func (s *Service) authorise(ctx context.Context, writes bool) error {
	switch {
	case s.Standby:
		return errStandby
	case writes:
		return access.From(ctx).Require(access.Write)
	}
	return nil
}

// Location is the REST path of a request.
func Location(id string) string {
	return "/ncmp/v1/requests/" + id
}
