package api

import (
	"context"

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
	if call.GetName() != "" {
		d, err := s.Store.Definition(ctx, call.GetKind(), call.GetName())
		return &ncmpv1.ListDefinitionsResponse{Definitions: []*ncmpv1.Definition{definitionOf(d)}}, failed(ctx, err)
	}
	found, err := s.Store.Definitions(ctx, call.GetKind())
	list := &ncmpv1.ListDefinitionsResponse{}
	for _, d := range found {
		list.Definitions = append(list.Definitions, definitionOf(d))
	}
	return list, failed(ctx, err)
}

// DeleteDefinition implements ncmpv1.ConfigurationsServer.
func (s *Server) DeleteDefinition(ctx context.Context, call *ncmpv1.DeleteDefinitionRequest) (*ncmpv1.DeleteDefinitionResponse, error) {
	return &ncmpv1.DeleteDefinitionResponse{}, failed(ctx, s.Store.DeleteDefinition(ctx, call.GetKind(), call.GetName()))
}
