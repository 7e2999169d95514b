package serve

import (
	"net/http"

	"github.com/labstack/echo/v4"

	"example.com/ncmp/pkg/service"
	"example.com/ncmp/services/dmi-plugin-stub/internal/device"
)

// On the route without an id, the parameter is empty, which is device.All.

func (p *Plugin) getBehaviour(c echo.Context) error {
	ctx := c.Request().Context()
	devices, err := p.fleet.Devices(ctx, service.PathParam(c, "id"))
	if err != nil {
		return failed(ctx, err)
	}
	return c.JSON(http.StatusOK, devices[0].Behaviour)
}

func (p *Plugin) putBehaviour(c echo.Context) error {
	var behaviour device.Behaviour
	body := bodyOf(c)
	body.DisallowUnknownFields()
	if err := decode(body, &behaviour); err != nil {
		return err
	}
	if err := behaviour.Validate(); err != nil {
		return &failure{http.StatusBadRequest, err.Error()}
	}
	return p.setBehaviour(c, &behaviour)
}

func (p *Plugin) deleteBehaviour(c echo.Context) error {
	return p.setBehaviour(c, nil)
}

func (p *Plugin) setBehaviour(c echo.Context, behaviour *device.Behaviour) error {
	ctx := c.Request().Context()
	if err := p.fleet.SetBehaviour(ctx, service.PathParam(c, "id"), behaviour); err != nil {
		return failed(ctx, err)
	}
	return c.NoContent(http.StatusNoContent)
}
