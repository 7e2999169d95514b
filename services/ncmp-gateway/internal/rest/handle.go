package rest

import (
	"net/http"

	"github.com/labstack/echo/v4"

	"example.com/ncmp/pkg/service"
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
	return a.showNearest(c, query.Get("distinguishedName"), appendHandle, withPrivate)
}

func (a *API) showNearest(c echo.Context, name string, format handleFormat, withPrivate bool) error {
	h, err := a.Inventory.Nearest(c.Request().Context(), name)
	if err != nil {
		return err
	}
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
