// Package configurations serves the routes that config-manager stands behind.
package configurations

import (
	"net/http"

	"github.com/labstack/echo/v4"

	"example.com/ncmp/internal/problem"
	ncmpv1 "example.com/ncmp/proto/ncmp/v1"
	"example.com/ncmp/services/ncmp-gateway/internal/access"
	"example.com/ncmp/services/ncmp-gateway/internal/api/httpx"
	"example.com/ncmp/services/ncmp-gateway/internal/inventory"
)

// Settings say where config-manager is, if there is one.
type Settings struct {
	Addresses []string `envconfig:"NCMP_CONFIG_MANAGER_ADDR"`
}

// API holds the handlers' collaborators.
type API struct {
	// Manager and Rollouts are nil without config-manager.
	Manager    ncmpv1.ConfigurationsClient
	Rollouts   ncmpv1.RolloutsClient
	Inventory  *inventory.Store
	MaxTargets int
}

// Mount adds the routes.
func (a API) Mount(r *httpx.Router) {
	const fleet, device = "/ncmp/v1/configurations", "/ncmp/v1/ch/:ref/configuration"
	// Copies hold whatever the devices do, secrets included.
	read, change := httpx.Rule{Roles: access.Read, Private: true}, httpx.Rule{Roles: access.Write, Changes: true}
	add := func(pattern string, rule httpx.Rule, handler echo.HandlerFunc) {
		r.Add(pattern, rule, a.needing(handler))
	}

	add("POST "+fleet+"/sync", httpx.Rule{Roles: access.Read, Changes: true}, a.sync)
	add("POST "+fleet+"/query", read, a.query)
	add("POST "+fleet+"/audit", read, a.audit)
	add("POST "+fleet+"/export", read, a.export)
	add("GET "+fleet+"/changes", read, a.changes)

	add("GET "+device, read, a.show)
	add("DELETE "+device, change, a.release)
	add("GET "+device+"/versions", read, a.versions)
	add("GET "+device+"/diff", read, a.diff)
	add("GET /ncmp/v1/ch/:ref/data/ds/:datastore/query", httpx.Rule{Roles: access.Read}, a.queryCache)

	for _, kind := range []string{selection, baseline} {
		d := definitions{a, kind}
		add("GET "+fleet+"/"+kind+"s", httpx.Rule{Roles: access.Read}, d.list)
		add("GET "+fleet+"/"+kind+"s/:name", httpx.Rule{Roles: access.Read}, d.get)
		add("PUT "+fleet+"/"+kind+"s/:name", change, d.put)
		add("DELETE "+fleet+"/"+kind+"s/:name", change, d.delete)
	}
	add("GET "+fleet+"/baselines/:name/report", read, a.report)
	a.mountRollouts(add)
}

// needing answers 501 without config-manager. ONAP's clients would take a 404 for "no such device".
func (a API) needing(handler echo.HandlerFunc) echo.HandlerFunc {
	return func(c echo.Context) error {
		if a.Manager == nil {
			return problem.New(http.StatusNotImplemented, "This NCMP keeps no copy of device data",
				"Use the passthrough datastores, or run config-manager and set NCMP_CONFIG_MANAGER_ADDR for copies and roll-outs.")
		}
		return handler(c)
	}
}
