package main

import (
	"context"
	"fmt"

	"example.com/ncmp/internal/budget"
	"example.com/ncmp/internal/changes"
	"example.com/ncmp/internal/policy"
	"example.com/ncmp/pkg/dmi"
	"example.com/ncmp/pkg/preview"
	"example.com/ncmp/pkg/service"
	dmiv1 "example.com/ncmp/proto/dmi/v1"
	ncmpv1 "example.com/ncmp/proto/ncmp/v1"
	"example.com/ncmp/services/response-forwarder/internal/previews"
	"example.com/ncmp/services/response-forwarder/internal/requests/intake"
	"example.com/ncmp/services/response-forwarder/internal/streams/graph"
	"example.com/ncmp/services/response-forwarder/internal/streams/stream"
)

// wirePreviews is all that previews get of the forwarder, and none of it writes.
func (s *settings) wirePreviews(rt *service.Runtime, requests *intake.Intake, plugins *dmi.Plugins, executor *policy.Executor, memory *budget.Memory) error {
	coordinator, err := rt.DialReplicas(s.Streams.Coordinators)
	if err != nil {
		return fmt.Errorf("NCMP_COORDINATOR_ADDR: %w", err)
	}
	rt.Close("previews' coordinator", coordinator)
	operations := previews.Operations{
		Plan: requests.Plan, AsCaller: plugins.WithSealedToken, PlainCalls: s.Dispatch.WantsPlainCalls, Calls: s.Plugins, Storage: int64(s.Ledger.RequestBytes),
		Memory: memory, Policy: executor,
		Read: func(ctx context.Context, plugin string, read *dmiv1.ReadRequest) (dmi.Answer, error) {
			client, err := plugins.At(plugin)
			if err != nil {
				return dmi.Answer{}, err
			}
			return client.ReadInPieces(ctx, read, nil)
		},
	}
	deviceChanges := previews.Stream[changes.Change]{
		Topic: s.Topics.ChangesIn, Window: s.Streams.window(s.Streams.ChangesHold),
		Stages: previews.Changes{
			Topic: s.Topics.ChangesOut, Mode: s.Streams.ChangesMode, Routes: ncmpv1.NewRoutesClient(coordinator), List: ncmpv1.NewSubscriptionsClient(coordinator).ListSubscriptions,
		}.Stages,
	}
	spike, badRules := s.spike()
	graphEvents := previews.Stream[graph.Notification]{
		Topic: s.Topics.GraphIn, Window: s.Streams.window(s.Streams.GraphHold),
		Stages: func(_ context.Context, run *preview.Run) (stream.Stages[graph.Notification], error) {
			if !s.Streams.Graph {
				run.Warnf("the real graph stream is off; NCMP_GRAPH_STREAM turns it on")
			}
			if badRules != nil { // it stops the service only where the stream is on
				return spike.Stages(), preview.Outage("NCMP_GRAPH_RULES_FILE cannot be read.")
			}
			return spike.Stages(), nil
		},
	}
	ncmpv1.RegisterPreviewsServer(rt.GRPC, preview.Server{Draining: rt.Draining(), Programs: map[string]preview.Program{
		preview.DataOperation: operations.Run, preview.Changes: deviceChanges.Run, preview.Graph: graphEvents.Run,
	}})
	return nil
}
