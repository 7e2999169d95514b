package rest

import (
	"net/http"

	"github.com/labstack/echo/v4"
	"github.com/rs/zerolog"

	"example.com/ncmp/pkg/service"
	"example.com/ncmp/services/ncmp-gateway/internal/access"
	"example.com/ncmp/services/ncmp-gateway/internal/inventory"
)

func (a *API) getHandle(format handleFormat) echo.HandlerFunc {
	return func(c echo.Context) error {
		return a.showNearest(c, service.PathParam(c, "ref"), format, false)
	}
}

func (a *API) getByDistinguishedName(c echo.Context) error {
	query, err := queryOf(c)
	if err != nil {
		return err
	}
	if !query.Has("distinguishedName") {
		return missingParameter("distinguishedName")
	}
	withPrivate, err := flagOf(query, "outputDmiProperties")
	if err != nil {
		return err
	}
	if withPrivate {
		if err := askForPrivate(c); err != nil {
			return err
		}
	}
	return a.showNearest(c, query.Get("distinguishedName"), appendHandle, withPrivate)
}

// askForPrivate refuses a caller that owns no handle at all, and has any other audited.
func askForPrivate(c echo.Context) error {
	caller := access.From(c.Request().Context())
	if caller != nil {
		audit(c, func(line *zerolog.Event) { line.Bool("private", true) })
	}
	return caller.Require(access.Plugin)
}

func (a *API) showNearest(c echo.Context, name string, format handleFormat, withPrivate bool) error {
	h, err := a.Inventory.Nearest(c.Request().Context(), name)
	if err != nil {
		return err
	}
	withPrivate = withPrivate && access.From(c.Request().Context()).SeesPrivate(h.Plugins)
	return c.JSONBlob(http.StatusOK, format(nil, h, a.Inventory.Trust(), withPrivate))
}

func (a *API) latestHandle(c echo.Context) (*inventory.Handle, error) {
	return a.Inventory.Latest(c.Request().Context(), service.PathParam(c, "ref"))
}

func (a *API) getProperties(c echo.Context) error {
	h, err := a.latestHandle(c)
	if err != nil {
		return err
	}
	return c.JSONBlob(http.StatusOK, []byte(`{"publicCmHandleProperties":[`+h.Public+`]}`))
}

func (a *API) getState(c echo.Context) error {
	h, err := a.latestHandle(c)
	if err != nil {
		return err
	}
	return c.JSONBlob(http.StatusOK, append(appendState([]byte(`{"state":`), h), '}'))
}
