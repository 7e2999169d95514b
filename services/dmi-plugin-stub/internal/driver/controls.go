package driver

import (
	"context"
	"encoding/json"
	"errors"
	"io"
	"net/http"

	"github.com/labstack/echo/v4"

	"example.com/ncmp/pkg/plugin"
	"example.com/ncmp/pkg/service"
	"example.com/ncmp/services/dmi-plugin-stub/internal/device"
)

// MountControls adds the routes that show watches and set behaviours. Where one has no id, the parameter is empty, which is device.All.
func (d Driver) MountControls(e *echo.Echo) {
	for _, prefix := range []string{"/stub/v1", "/stub/v1/devices/:id"} {
		e.GET(prefix+"/subscriptions", d.getWatches)
		e.GET(prefix+"/behaviour", d.getBehaviour)
		e.PUT(prefix+"/behaviour", d.putBehaviour)
		e.DELETE(prefix+"/behaviour", func(c echo.Context) error { return d.setBehaviour(c, nil) })
	}
}

func (d Driver) getWatches(c echo.Context) error {
	watches, err := d.Watches.Watches(c.Request().Context(), service.PathParam(c, "id"))
	if err != nil {
		return err
	}
	return c.JSON(http.StatusOK, watches)
}

func (d Driver) getBehaviour(c echo.Context) error {
	devices, err := d.Fleet.Devices(c.Request().Context(), service.PathParam(c, "id"))
	if err != nil {
		return err
	}
	return c.JSON(http.StatusOK, devices[0].Behaviour)
}

func (d Driver) putBehaviour(c echo.Context) error {
	var behaviour device.Behaviour
	body := json.NewDecoder(http.MaxBytesReader(c.Response(), c.Request().Body, service.MaxMessageBytes))
	body.DisallowUnknownFields()
	if err := body.Decode(&behaviour); err != nil {
		return plugin.Errorf(http.StatusBadRequest, "the body cannot be read: %v", err)
	}
	if _, err := body.Token(); !errors.Is(err, io.EOF) {
		return plugin.Errorf(http.StatusBadRequest, "the body cannot be read: it goes on after its JSON value")
	}
	if err := behaviour.Validate(); err != nil {
		return plugin.Errorf(http.StatusBadRequest, "%v", err)
	}
	return d.setBehaviour(c, &behaviour)
}

func (d Driver) setBehaviour(c echo.Context, behaviour *device.Behaviour) error {
	ctx, id := c.Request().Context(), service.PathParam(c, "id")
	before, err := d.Fleet.Devices(ctx, id)
	if err != nil {
		return err
	}
	if err := d.Fleet.SetBehaviour(ctx, id, behaviour); err != nil {
		return err
	}
	after, err := d.Fleet.Devices(ctx, id)
	if err != nil {
		return err
	}
	if down := after[0].Behaviour.Unreachable; id != device.All && down != before[0].Behaviour.Unreachable {
		if err := d.announce(ctx, id, !down); err != nil {
			return err
		}
	}
	return c.NoContent(http.StatusNoContent)
}

// announce does what a plugin does that sees a device go or come back.
func (d Driver) announce(ctx context.Context, id string, reachable bool) error {
	if err := d.Kit.Heartbeat(ctx, id, reachable); err != nil {
		return err
	}
	if reachable {
		return d.Kit.WatchRestored(ctx, id)
	}
	if watches, err := d.Watches.Watches(ctx, id); len(watches) == 0 {
		return err
	}
	return d.Kit.WatchLost(ctx, id, device.UnreachableReason)
}
