package serve

import (
	"context"
	"net/http"
	"slices"

	"github.com/labstack/echo/v4"

	"example.com/ncmp/pkg/dmi/restapi"
	"example.com/ncmp/pkg/service"
	dmiv1 "example.com/ncmp/proto/dmi/v1"
	"example.com/ncmp/services/dmi-plugin-stub/internal/device"
	"example.com/ncmp/services/dmi-plugin-stub/internal/tree"
)

// ListModules implements dmiv1.DmiServer.
func (p *Plugin) ListModules(ctx context.Context, request *dmiv1.ListModulesRequest) (*dmiv1.ListModulesResponse, error) {
	if _, err := p.reach(ctx, request.GetHandle(), device.ModuleCalls); err != nil {
		return nil, failed(ctx, err)
	}
	response := &dmiv1.ListModulesResponse{}
	for _, m := range p.fleet.ModulesOf(request.GetHandle().GetModuleSetTag()) {
		response.Modules = append(response.Modules, m.Module)
	}
	return response, nil
}

// GetModuleSources implements dmiv1.DmiServer.
func (p *Plugin) GetModuleSources(ctx context.Context, request *dmiv1.GetModuleSourcesRequest) (*dmiv1.GetModuleSourcesResponse, error) {
	if _, err := p.reach(ctx, request.GetHandle(), device.ModuleCalls); err != nil {
		return nil, failed(ctx, err)
	}
	response, modules := &dmiv1.GetModuleSourcesResponse{}, p.fleet.ModulesOf(request.GetHandle().GetModuleSetTag())
	for _, wanted := range request.GetModules() {
		i := slices.IndexFunc(modules, func(m device.Module) bool {
			return m.GetName() == wanted.GetName() && m.GetRevision() == wanted.GetRevision()
		})
		if i < 0 {
			return nil, failed(ctx, &tree.Error{Status: http.StatusNotFound, Message: "there is no module " + wanted.GetName() + "@" + wanted.GetRevision()})
		}
		response.Sources = append(response.Sources, &dmiv1.ModuleSource{Name: wanted.GetName(), Revision: wanted.GetRevision(), Yang: modules[i].YANG()})
	}
	return response, nil
}

func (p *Plugin) postModules(c echo.Context) error {
	var body restapi.Device
	if err := decode(bodyOf(c), &body); err != nil {
		return err
	}
	response, err := p.ListModules(c.Request().Context(), &dmiv1.ListModulesRequest{Handle: handleOf(service.PathParam(c, "id"), body)})
	if err != nil {
		return err
	}
	var list restapi.ModuleList
	for _, m := range response.GetModules() {
		list.Schemas = append(list.Schemas, restapi.Module{Name: m.GetName(), Revision: m.GetRevision(), Namespace: m.GetNamespace()})
	}
	return c.JSON(http.StatusOK, list)
}

func (p *Plugin) postModuleResources(c echo.Context) error {
	var body restapi.SourcesRequest
	if err := decode(bodyOf(c), &body); err != nil {
		return err
	}
	request := &dmiv1.GetModuleSourcesRequest{
		Handle: handleOf(service.PathParam(c, "id"), restapi.Device{Properties: body.Properties, ModuleSetTag: body.ModuleSetTag}),
	}
	for _, m := range body.Data.Modules {
		request.Modules = append(request.Modules, &dmiv1.Module{Name: m.Name, Revision: m.Revision})
	}
	response, err := p.GetModuleSources(c.Request().Context(), request)
	if err != nil {
		return err
	}
	sources := []restapi.ModuleSource{}
	for _, s := range response.GetSources() {
		sources = append(sources, restapi.ModuleSource{Name: s.GetName(), Revision: s.GetRevision(), Yang: s.GetYang()})
	}
	return c.JSON(http.StatusOK, sources)
}
