// Package inventory serves the routes that register, find and show CM handles.
package inventory

import (
	"example.com/ncmp/pkg/dmi"
	"example.com/ncmp/services/ncmp-gateway/internal/access"
	"example.com/ncmp/services/ncmp-gateway/internal/api/httpx"
	"example.com/ncmp/services/ncmp-gateway/internal/inventory"
	"example.com/ncmp/services/ncmp-gateway/internal/search"
)

// API holds the handlers' collaborators.
type API struct {
	Inventory *inventory.Store
	// PluginCalls say which plugins may be registered.
	PluginCalls dmi.Settings
	// MaxHandles bounds the handles that one call names.
	MaxHandles int
}

// Mount adds the routes.
func (a API) Mount(r *httpx.Router) {
	lookUp := httpx.Rule{Roles: access.Read | access.Plugin}
	r.Add("GET /ncmp/v1/ch/:ref", lookUp, a.getHandle(appendHandle))
	r.Add("GET /ncmp/v2/ch/:ref", lookUp, a.getHandle(appendLightHandle))
	r.Add("GET /ncmp/v1/ch/:ref/properties", lookUp, a.getProperties)
	r.Add("GET /ncmp/v1/ch/:ref/state", lookUp, a.getState)
	r.Add("GET /ncmp/v1/ch/:ref/modules", lookUp, a.getModules)
	r.Add("GET /ncmp/v1/ch/:ref/modules/definitions", lookUp, a.getDefinitions)
	r.Add("POST /ncmp/v1/ch/searches", lookUp, a.search(search.ForClients, appendHandle))
	r.Add("POST /ncmp/v2/ch/searches", lookUp, a.search(search.ForClients, appendLightHandle))
	r.Add("POST /ncmp/v1/ch/id-searches", lookUp, a.search(search.ForClients, nil))
	r.Add("GET /ncmpInventory/v1/ch", lookUp, a.getByDistinguishedName)
	r.Add("GET /ncmpInventory/v1/ch/cmHandles", lookUp, a.listOfPlugin)
	r.Add("POST /ncmpInventory/v1/ch/searches", lookUp, a.search(search.ForPlugins, nil))
	r.Add("POST /ncmpInventory/v1/ch/searchCmHandles", lookUp, a.search(search.ForPlugins, appendHandle))
	r.Add("POST /ncmpInventory/v2/ch/searches", lookUp, a.search(search.ForPlugins, appendLightHandle))
	r.Add("GET /ncmpInventory/v1/summary", lookUp, a.getSummary)
	r.Add("GET /ncmpInventory/v1/modules", lookUp, a.listModuleNames)

	r.Add("PUT /ncmp/v1/ch/:ref/data-sync", httpx.Rule{Roles: access.Write | access.Plugin, Changes: true, OnPluginPort: true}, a.putDataSync)
	register := httpx.Rule{Roles: access.Plugin, Changes: true}
	r.Add("POST /ncmpInventory/v1/ch", httpx.Rule{Roles: access.Plugin, Changes: true, OnPluginPort: true}, a.register)
	r.Add("POST /ncmpInventory/v1/ch/module/refresh", register, a.refreshModules)
	r.Add("PUT /ncmpInventory/v1/ch/:ref/alternate-id", register, a.putAlternateID)
	r.Add("POST /ncmpInventory/v1/plugins/move", register, a.movePlugin)
}
