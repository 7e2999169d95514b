package configurations

import (
	"net/http"

	"github.com/labstack/echo/v4"

	"example.com/ncmp/internal/problem"
	"example.com/ncmp/pkg/service"
	ncmpv1 "example.com/ncmp/proto/ncmp/v1"
	"example.com/ncmp/services/ncmp-gateway/internal/api/httpx"
	"example.com/ncmp/services/ncmp-gateway/internal/operation"
)

// ReadCache serves a synchronous read of operation.CachedDatastore.
func (a API) ReadCache(c echo.Context) error {
	return a.needing(func(c echo.Context) error {
		lookup, err := a.lookup(c, "resourceIdentifier")
		if err != nil {
			return err
		}
		return relay(c, mediaJSON, a.Manager.ReadCache, &ncmpv1.ReadCacheRequest{Lookup: lookup})
	})(c)
}

func (a API) queryCache(c echo.Context) error {
	if datastore := service.PathParam(c, "datastore"); datastore != operation.CachedDatastore {
		return problem.Invalid(datastore+" is not supported", "Only %s can be queried here.", operation.CachedDatastore)
	}
	lookup, err := a.lookup(c, "cps-path")
	if err != nil {
		return err
	}
	return relay(c, mediaJSON, a.Manager.QueryCache, &ncmpv1.QueryCacheRequest{Lookup: lookup})
}

func (a API) lookup(c echo.Context, pathParameter string) (*ncmpv1.CacheLookup, error) {
	query := httpx.Query(c)
	lookup := &ncmpv1.CacheLookup{CpsPath: query.Values[pathParameter], Descendants: query.Flag("include-descendants")}
	if err := query.Err(); err != nil {
		return nil, err
	}
	// Latest, since the client may have seen SYNCHRONIZED on another replica.
	h, err := a.Inventory.Latest(c.Request().Context(), service.PathParam(c, "ref"))
	if err != nil {
		return nil, err
	}
	if h.ModuleSet == "" {
		return nil, problem.New(http.StatusInternalServerError, "Anchor not found", "%s has never been READY.", h.ID)
	}
	lookup.HandleId, lookup.Empty = h.ID, !h.Synchronized()
	return lookup, nil
}
