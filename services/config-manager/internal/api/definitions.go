package api

import (
	"context"
	"slices"

	"google.golang.org/protobuf/types/known/timestamppb"

	"example.com/ncmp/internal/problem"
	ncmpv1 "example.com/ncmp/proto/ncmp/v1"
	"example.com/ncmp/services/config-manager/internal/audit"
	"example.com/ncmp/services/config-manager/internal/store"
)

const maxQueryBytes = 64 << 10

func definitionOf(d store.Definition) *ncmpv1.Definition {
	return &ncmpv1.Definition{Kind: d.Kind, Name: d.Name, Query: d.Query, Checks: d.Checks, Owner: d.Owner, Updated: timestamppb.New(d.UpdatedAt.Time())}
}

// PutDefinition implements ncmpv1.ConfigurationsServer. The gateway has checked the name and the query.
func (s *Server) PutDefinition(ctx context.Context, call *ncmpv1.PutDefinitionRequest) (*ncmpv1.PutDefinitionResponse, error) {
	given := call.GetDefinition()
	d := store.Definition{Kind: given.GetKind(), Name: given.GetName(), Query: given.GetQuery(), Checks: given.GetChecks()}
	if len(d.Query) > maxQueryBytes {
		return nil, problem.TooLarge("The targetQuery is too large", "One that is stored takes at most %d bytes.", maxQueryBytes)
	}
	if d.Kind == store.Baseline {
		if _, err := audit.Parse(d.Checks); err != nil {
			return nil, err
		}
	}
	created, err := s.Store.PutDefinition(ctx, &d)
	return &ncmpv1.PutDefinitionResponse{Definition: definitionOf(d), Created: created}, failed(ctx, err)
}

// ListDefinitions implements ncmpv1.ConfigurationsServer.
func (s *Server) ListDefinitions(ctx context.Context, call *ncmpv1.ListDefinitionsRequest) (*ncmpv1.ListDefinitionsResponse, error) {
	found, err := s.definitions(ctx, call)
	list := &ncmpv1.ListDefinitionsResponse{}
	for _, d := range found {
		definition := definitionOf(d)
		var samples []store.Sample
		if err == nil && call.GetSamples() > 0 && d.Kind == store.Baseline {
			samples, err = s.Store.Samples(ctx, d.Name, int(call.GetSamples()))
		}
		for _, sample := range samples {
			definition.Counts = append(definition.Counts, &ncmpv1.BaselineCounts{
				Time: timestamppb.New(sample.Minute.Time()), Compliant: int32(sample.Compliant), Deviating: int32(sample.Deviating), Unchecked: int32(sample.Unchecked),
			})
		}
		list.Definitions = append(list.Definitions, definition)
	}
	return list, failed(ctx, err)
}

func (s *Server) definitions(ctx context.Context, call *ncmpv1.ListDefinitionsRequest) ([]store.Definition, error) {
	if call.GetName() != "" {
		d, err := s.Store.Definition(ctx, call.GetKind(), call.GetName())
		return []store.Definition{d}, err
	}
	all, err := s.Store.Definitions(ctx, call.GetKind())
	if err != nil || call.GetDeviatingHandleId() == "" {
		return all, err
	}
	names, err := s.Store.BaselinesDeviatedFromBy(ctx, call.GetDeviatingHandleId())
	return slices.DeleteFunc(all, func(d store.Definition) bool { return !slices.Contains(names, d.Name) }), err
}

// DeleteDefinition implements ncmpv1.ConfigurationsServer.
func (s *Server) DeleteDefinition(ctx context.Context, call *ncmpv1.DeleteDefinitionRequest) (*ncmpv1.DeleteDefinitionResponse, error) {
	return &ncmpv1.DeleteDefinitionResponse{}, failed(ctx, s.Store.DeleteDefinition(ctx, call.GetKind(), call.GetName()))
}
