package inventory

import (
	"cmp"
	"net/http"

	"github.com/labstack/echo/v4"
	"github.com/rs/zerolog"

	"example.com/ncmp/pkg/service"
	"example.com/ncmp/services/ncmp-gateway/internal/access"
	"example.com/ncmp/services/ncmp-gateway/internal/api/httpx"
	"example.com/ncmp/services/ncmp-gateway/internal/audit"
	"example.com/ncmp/services/ncmp-gateway/internal/inventory"
)

func (a API) getHandle(format handleFormat) echo.HandlerFunc {
	return func(c echo.Context) error {
		return a.showNearest(c, service.PathParam(c, "ref"), format.withPlugins(c.QueryParam("outputPlugins") == "true"), false)
	}
}

func (a API) getByDistinguishedName(c echo.Context) error {
	query := httpx.Query(c)
	name, withPrivate := query.Required("distinguishedName"), query.Flag("outputDmiProperties")
	if err := cmp.Or(query.Err(), checkPrivate(c, withPrivate)); err != nil {
		return err
	}
	return a.showNearest(c, name, appendHandle, withPrivate)
}

// checkPrivate audits a call that asks for private properties, and refuses a caller that is no plugin.
func checkPrivate(c echo.Context, asked bool) error {
	caller := access.From(c.Request().Context())
	if !asked || caller == nil {
		return nil
	}
	audit.Note(c.Request().Context(), func(line *zerolog.Event) { line.Bool("private", true) })
	return caller.Require(access.Plugin)
}

func (a API) showNearest(c echo.Context, name string, format handleFormat, withPrivate bool) error {
	h, err := a.Inventory.Nearest(c.Request().Context(), name)
	if err != nil {
		return err
	}
	withPrivate = withPrivate && access.From(c.Request().Context()).SeesPrivate(h.Plugins)
	return c.JSONBlob(http.StatusOK, format(nil, h, a.Inventory.Trust(), withPrivate))
}

func (a API) latestHandle(c echo.Context) (*inventory.Handle, error) {
	return a.Inventory.Latest(c.Request().Context(), service.PathParam(c, "ref"))
}

func (a API) getProperties(c echo.Context) error {
	h, err := a.latestHandle(c)
	if err != nil {
		return err
	}
	return c.JSONBlob(http.StatusOK, []byte(`{"publicCmHandleProperties":[`+h.Public+`]}`))
}

func (a API) getState(c echo.Context) error {
	h, err := a.latestHandle(c)
	if err != nil {
		return err
	}
	return c.JSONBlob(http.StatusOK, append(appendState([]byte(`{"state":`), h), '}'))
}

type pluginSummaryBody struct {
	URL      string `json:"plugin"`
	Handles  int    `json:"cmHandles"`
	Healthy  bool   `json:"healthy"`
	Unproven bool   `json:"unproven,omitempty"`
}

func (a API) getSummary(c echo.Context) error {
	summary, err := a.Inventory.Summary(c.Request().Context())
	if err != nil {
		return err
	}
	total := 0
	for _, count := range summary.States {
		total += count
	}
	body := map[string]any{"cmHandles": total, "states": summary.States, "plugins": pluginBodies(summary.Plugins)}
	if len(summary.ModelPlugins) > 0 {
		body["modelPlugins"] = pluginBodies(summary.ModelPlugins)
	}
	return c.JSON(http.StatusOK, body)
}

func pluginBodies(plugins []inventory.PluginSummary) []pluginSummaryBody {
	bodies := []pluginSummaryBody{}
	for _, plugin := range plugins {
		bodies = append(bodies, pluginSummaryBody{plugin.URL, plugin.Handles, !plugin.Down, plugin.Unproven})
	}
	return bodies
}
