package request

import (
	"context"

	"github.com/rs/zerolog"

	"example.com/ncmp/internal/policy"
	dmiv1 "example.com/ncmp/proto/dmi/v1"
)

// ReadCall is the plain call that reads the target at a position.
func (r *Request) ReadCall(position int, handle *dmiv1.Handle) *dmiv1.ReadRequest {
	return &dmiv1.ReadRequest{Handle: handle, Resource: r.OperationAt(position).Resource(), Accept: r.Accept}
}

// BatchCall asks a plugin to publish the results of some targets, given the handle of each.
func (r *Request) BatchCall(positions []int, handles []*dmiv1.Handle) *dmiv1.StartBatchRequest {
	batch := &dmiv1.StartBatchRequest{RequestId: r.ID, Topic: r.PluginsTopic(), Accept: r.Accept}
	var current *dmiv1.BatchRead
	for i, position := range positions {
		if operation := r.OperationAt(position); current == nil || current.GetOperationId() != operation.WireID {
			current = &dmiv1.BatchRead{OperationId: operation.WireID, Resource: operation.Resource()}
			batch.Reads = append(batch.Reads, current)
		}
		current.Handles = append(current.Handles, handles[i])
	}
	return batch
}

// WriteCall is the call that writes the target at a position.
func (r *Request) WriteCall(position int, handle *dmiv1.Handle, body []byte) *dmiv1.WriteRequest {
	o := r.OperationAt(position)
	return &dmiv1.WriteRequest{
		Handle: handle, Operation: o.Write, ResourceIdentifier: o.Identifier, Options: o.Options, DataType: o.DataType, Data: body, Accept: r.Accept,
	}
}

// PolicyChange is the write at a position, as the policy executor is asked about it.
func (r *Request) PolicyChange(position int, body []byte) policy.Change {
	target, o := r.Targets.At(position), r.OperationAt(position)
	return policy.Change{Operation: o.Kind(), HandleID: target.Name, AlternateID: target.AlternateID(), Resource: o.Identifier, Data: body}
}

// PluginsTopic is what plugins are told of the topic. They only echo it, but take a call without one as synchronous.
func (r *Request) PluginsTopic() string {
	if r.Topic == "" {
		return "none"
	}
	return r.Topic
}

// LogFailure warns, but not of one target among a batch's 100,000.
func (r *Request) LogFailure(ctx context.Context, targets int) *zerolog.Event {
	if targets <= 1 && !r.Single {
		return zerolog.Ctx(ctx).Debug()
	}
	return zerolog.Ctx(ctx).Warn()
}
