package rest

import (
	"net/http"

	"github.com/labstack/echo/v4"
)

type pluginSummaryBody struct {
	URL     string `json:"plugin"`
	Handles int    `json:"cmHandles"`
	Healthy bool   `json:"healthy"`
}

func (a *API) getSummary(c echo.Context) error {
	summary, err := a.Inventory.Summary(c.Request().Context())
	if err != nil {
		return err
	}
	total, plugins := 0, []pluginSummaryBody{}
	for _, count := range summary.States {
		total += count
	}
	for _, plugin := range summary.Plugins {
		plugins = append(plugins, pluginSummaryBody{plugin.URL, plugin.Handles, !plugin.Down})
	}
	return c.JSON(http.StatusOK, map[string]any{"cmHandles": total, "states": summary.States, "plugins": plugins})
}
