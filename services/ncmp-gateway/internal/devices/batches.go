package devices

import (
	"context"
	"strconv"
	"strings"

	"github.com/google/uuid"
	"google.golang.org/grpc/codes"
	"google.golang.org/grpc/status"

	"example.com/ncmp/internal/budget"
	"example.com/ncmp/internal/problem"
	"example.com/ncmp/pkg/dmi"
	ncmpv1 "example.com/ncmp/proto/ncmp/v1"
	"example.com/ncmp/services/ncmp-gateway/internal/access"
	"example.com/ncmp/services/ncmp-gateway/internal/operation"
)

// SubmitBatch implements ncmpv1.DevicesServer.
func (s Server) SubmitBatch(ctx context.Context, call *ncmpv1.SubmitBatchRequest) (*ncmpv1.SubmitBatchResponse, error) {
	caller := s.Gate.Recall(call.GetActor())
	r := operation.Request{
		ID: uuid.NewString(), Form: ncmpv1.Form_FORM_BATCH, KeyAlone: true, Memory: s.Operations.Memory.NewBuffer(budget.Owner{Client: caller.Name()}),
		Batch:   operation.Batch{Operations: operationsOf(call.GetOperations()), MaxFailures: int(call.GetMaxFailures())},
		Options: operation.Options{Async: true, Keep: true, Timeout: call.GetTimeout().AsDuration(), Comment: call.GetComment()},
	}
	defer r.Memory.Release()
	if call.GetKey() != "" {
		r.Key = []string{client, call.GetKey()}
	}
	id, err := s.Operations.Submit(access.With(ctx, caller), r)
	if p := problem.Of(err); p != nil && p.RequestID != "" {
		return nil, status.Error(codes.Unknown, p.Error()) // no refusal, since it may have been accepted
	}
	return &ncmpv1.SubmitBatchResponse{RequestId: id}, err
}

func operationsOf(batch []*ncmpv1.BatchOperation) (operations []operation.Operation) {
	for i, given := range batch {
		o := operation.Operation{
			Name: "read", ID: strconv.Itoa(i), Targets: given.GetHandleIds(),
			Datastore: given.GetResource().GetDatastore(), Identifier: given.GetResource().GetIdentifier(), Options: given.GetResource().GetOptions(),
		}
		if write := given.GetWrite(); write != nil {
			o.Name, o.DataType, o.Data = dmi.OperationName(write.GetOperation()), write.GetDataType(), write.GetData()
		}
		operations = append(operations, o)
	}
	return operations
}

// CheckWrites implements ncmpv1.DevicesServer.
func (s Server) CheckWrites(ctx context.Context, call *ncmpv1.CheckWritesRequest) (*ncmpv1.CheckWritesResponse, error) {
	r := operation.Request{ID: uuid.NewString(), Batch: operation.Batch{Operations: operationsOf(call.GetOperations())}}
	vetoes, err := s.Operations.Vetoes(access.With(ctx, s.Gate.Recall(call.GetActor())), r)
	response := &ncmpv1.CheckWritesResponse{Refusals: map[string]string{}}
	for id, veto := range vetoes {
		response.Refusals[id] = veto.Error()
	}
	return response, err
}

// DescribePlugin implements ncmpv1.DevicesServer.
func (s Server) DescribePlugin(ctx context.Context, call *ncmpv1.DescribePluginRequest) (*ncmpv1.DescribePluginResponse, error) {
	h, err := s.Operations.Inventory.Get(ctx, call.GetHandleId())
	if err != nil && problem.IsTemporary(err) {
		return nil, err
	} else if err != nil {
		return &ncmpv1.DescribePluginResponse{Failure: problem.Of(err).Details}, nil
	}
	takes, err := s.Operations.Plugins.TakesYANGPatch(ctx, h.Plugins.ForData())
	if err != nil {
		return &ncmpv1.DescribePluginResponse{Failure: strings.ToValidUTF8(dmi.AsError(err).Summary(), "")}, nil
	}
	return &ncmpv1.DescribePluginResponse{YangPatch: takes}, nil
}
