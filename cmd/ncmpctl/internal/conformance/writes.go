package conformance

import (
	"context"

	"github.com/google/uuid"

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
	if answer, err := s.plugin.Write(ctx, s.hopelessDelete("")); !isRefusal(err) {
		return expected("a refusal such as 404 or NOT_FOUND, by which NCMP knows that nothing has changed", "%s", outcome(answer, err))
	}
	return nil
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
