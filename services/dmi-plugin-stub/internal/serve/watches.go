package serve

import (
	"net/http"

	"github.com/labstack/echo/v4"

	"example.com/ncmp/pkg/service"
)

func (p *Plugin) getWatches(c echo.Context) error {
	ctx := c.Request().Context()
	watches, err := p.watcher.Watches(ctx, service.PathParam(c, "id"))
	if err != nil {
		return failed(ctx, err)
	}
	return c.JSON(http.StatusOK, watches)
}
