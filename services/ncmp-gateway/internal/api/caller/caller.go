// Package caller serves the route that tells a client who it is, and what it may do.
package caller

import (
	"net/http"

	"github.com/labstack/echo/v4"

	"example.com/ncmp/internal/apitypes"
	"example.com/ncmp/services/ncmp-gateway/internal/access"
	"example.com/ncmp/services/ncmp-gateway/internal/api/httpx"
)

// API says what this NCMP has.
type API struct {
	ConfigManager bool
}

// Mount adds the route.
func (a API) Mount(r *httpx.Router) {
	r.Add("GET /ncmp/v1/caller", httpx.Rule{Roles: access.Read | access.Plugin}, func(c echo.Context) error {
		caller := access.From(c.Request().Context())
		return c.JSON(http.StatusOK, apitypes.Caller{Client: caller.Name(), Roles: caller.Roles().Names(), ConfigManager: a.ConfigManager})
	})
}
