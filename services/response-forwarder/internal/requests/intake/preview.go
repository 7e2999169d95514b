package intake

import (
	"context"
	"errors"

	"example.com/ncmp/pkg/kafka"
	ncmpv1 "example.com/ncmp/proto/ncmp/v1"
	"example.com/ncmp/services/response-forwarder/internal/requests/request"
)

// Plan checks and plans a request for a preview, and records nothing. It creates no topic:
// one that Submit would create, or that is to be assumed, gets Kafka's default size.
func (in *Intake) Plan(ctx context.Context, submit *ncmpv1.SubmitRequest, assumeTopic bool) (request.Plan, error) {
	if err := validate(submit); err != nil {
		return request.Plan{}, err
	}
	name := submit.GetTopic()
	if !assumeTopic && name != "" && in.Settings.ClientTopics == "create" {
		_, err := in.Catalog.Describe(ctx, name)
		assumeTopic = errors.Is(err, kafka.ErrUnknownTopic)
	}
	if assumeTopic {
		name = ""
	}
	topic, err := in.clientTopic(ctx, name, false)
	if err != nil {
		return request.Plan{}, err
	}
	return request.NewPlan(submit, in.terms(submit, topic)), nil
}
