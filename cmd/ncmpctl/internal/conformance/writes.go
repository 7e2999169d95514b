package conformance

import (
	"context"

	"github.com/google/uuid"

	"example.com/ncmp/pkg/dmi"
	dmiv1 "example.com/ncmp/proto/dmi/v1"
)

const noWrites = skip("give --write to allow writes")

func (s *session) update(key string) *dmiv1.WriteRequest {
	return &dmiv1.WriteRequest{
		Handle: s.handle, Operation: dmiv1.WriteOperation_WRITE_OPERATION_UPDATE, ResourceIdentifier: s.Resource,
		DataType: "application/json", Data: s.body, IdempotencyKey: key,
	}
}

func (s *session) hopelessDelete(key string) *dmiv1.WriteRequest {
	return &dmiv1.WriteRequest{Handle: s.handle, Operation: dmiv1.WriteOperation_WRITE_OPERATION_DELETE, ResourceIdentifier: s.Missing, IdempotencyKey: key}
}

// write looks for the body's values, since devices differ in how they wrap and complete what they return.
func (s *session) write(ctx context.Context) error {
	if s.body == nil {
		return noWrites
	}
	if _, err := s.plugin.Write(ctx, s.update("")); err != nil {
		return succeeded("a success", err)
	}
	answer, err := s.plainAnswer(ctx)
	if err == nil && answer.IsJSON() && !holdsValues(answer.Body, s.body) {
		return expected("a read to give the values just written: "+string(s.body), "%s", answer.Body)
	}
	return err
}

func (s *session) deleteMissing(ctx context.Context) error {
	if s.body == nil {
		return noWrites
	}
	answer, err := s.plugin.Write(ctx, s.hopelessDelete(""))
	if !isRefusal(err) {
		return expected("a refusal such as 404 or NOT_FOUND, by which NCMP knows that nothing has changed", "%s", outcome(answer, err))
	}
	return requireErrorTags(err)
}

// repeatKey sends a write that would fail under the key of one that worked. Only a plugin that does not apply it can succeed.
func (s *session) repeatKey(ctx context.Context) error {
	if !s.able.GetIdempotentWrites() {
		return skip("the plugin does not declare idempotent_writes")
	}
	if s.body == nil {
		return noWrites
	}
	key := uuid.NewString()
	if _, err := s.plugin.Write(ctx, s.update(key)); err != nil {
		return succeeded("a success", err)
	}
	_, err := s.plugin.Write(ctx, s.hopelessDelete(key))
	return succeeded("the success of the first write with this key, and nothing applied", err)
}

func (s *session) rpc(ctx context.Context) error {
	if s.RPC == "" {
		return skip("give --rpc to allow one")
	}
	answer, err := s.plugin.Write(ctx, &dmiv1.WriteRequest{
		Handle: s.handle, Operation: dmiv1.WriteOperation_WRITE_OPERATION_CREATE, ResourceIdentifier: s.RPC, DataType: "application/json", Data: []byte(s.RPCInput),
	})
	switch {
	case err != nil:
		return succeeded("a success", err)
	case !answer.Output:
		return expected("an answer marked as output, without which the client gets 201 and no body", "%s", outcome(answer, nil))
	case len(answer.Body) > 0 && answer.IsJSON() && !dmi.ValidJSON(answer.Body):
		return expected("output that is valid JSON, unless it has another content type", "%s", answer.Body)
	}
	return nil
}
