// Package operation is the one way to a device. REST, Kafka messages and previews all hand their requests to Service,
// which takes each through the same steps: authorise, validate, resolve, act, record.
package operation

import (
	"cmp"
	"context"
	"errors"

	"example.com/ncmp/internal/budget"
	"example.com/ncmp/internal/calls"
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
	Forwarder   *forwarder.Client
	Records     *forwarder.Records
	// AwaitRecords holds a synchronous write's answer until it is recorded, so that its client then finds the device's copy stale on any gateway.
	AwaitRecords bool
}

// Do runs a single operation, and returns the plugin's answer. A plugin's failure is a *dmi.Error.
func (s *Service) Do(ctx context.Context, r Request) (dmi.Answer, error) {
	defer auditWrites(ctx, r, "")
	if err := s.Check(ctx, r); err != nil {
		return dmi.Answer{}, err
	}
	h, err := s.readyHandle(ctx, r)
	if err != nil {
		return dmi.Answer{}, err
	}
	if s.AwaitRecords && r.Writes() {
		defer s.Records.Flush(ctx)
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
	caller := access.From(ctx)
	if r.Writes() && !r.Preview && !caller.Has(access.Write) {
		return caller.Require(access.Write)
	}
	return cmp.Or(r.validate(s.Topics), caller.CheckTopic(r.Topic))
}

// Location is the REST path of a request.
func Location(id string) string {
	return "/ncmp/v1/requests/" + id
}
