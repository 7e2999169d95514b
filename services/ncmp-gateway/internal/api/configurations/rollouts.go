package configurations

import (
	"net/http"
	"strings"

	"github.com/labstack/echo/v4"
	"github.com/rs/zerolog"

	"example.com/ncmp/internal/problem"
	"example.com/ncmp/pkg/service"
	ncmpv1 "example.com/ncmp/proto/ncmp/v1"
	"example.com/ncmp/services/ncmp-gateway/internal/access"
	"example.com/ncmp/services/ncmp-gateway/internal/api/httpx"
	"example.com/ncmp/services/ncmp-gateway/internal/audit"
)

const rolloutsPath = "/ncmp/v1/rollouts"

func (a API) mountRollouts(add func(string, httpx.Rule, echo.HandlerFunc)) {
	read, private := httpx.Rule{Roles: access.Read}, httpx.Rule{Roles: access.Read, Private: true}
	plan, write := httpx.Rule{Roles: access.Read, Changes: true}, httpx.Rule{Roles: access.Write, Changes: true}
	add("POST "+rolloutsPath, write, a.createRollout(false))
	add("POST "+rolloutsPath+"/plan", plan, a.createRollout(true))
	add("GET "+rolloutsPath, read, a.listRollouts)
	add("GET "+rolloutsPath+"/:id", read, a.getRollout)
	add("DELETE "+rolloutsPath+"/:id", plan, a.deleteRollout)
	add("GET "+rolloutsPath+"/:id/groups", private, a.groupDevices)
	add("GET "+rolloutsPath+"/:id/devices", private, a.listDevices)
	for _, command := range []string{"start", "pause", "resume", "approve", "abort", "retry", "undo"} {
		add("POST "+rolloutsPath+"/:id/"+command, write, a.controlRollout(command))
	}
}

func rolloutID(c echo.Context) string {
	return strings.ToValidUTF8(service.PathParam(c, "id"), "")
}

func (a API) createRollout(planOnly bool) echo.HandlerFunc {
	return func(c echo.Context) error {
		ctx := c.Request().Context()
		body, err := httpx.ReadJSON(c)
		if err != nil {
			return err
		}
		key := httpx.Header(c, "Idempotency-Key")
		created, err := ask(c, a.Rollouts.CreateRollout, &ncmpv1.CreateRolloutRequest{Body: body, PlanOnly: planOnly, Actor: access.From(ctx).Actor(), Key: key})
		if p := problem.Of(err); p != nil && p.Status == http.StatusGatewayTimeout && key == "" {
			p.Details = "config-manager did not confirm it. Look for it in the list of roll-outs. With an Idempotency-Key, it is safe to send again."
		}
		if err != nil {
			return err
		}
		location := rolloutsPath + "/" + created.GetRolloutId()
		audit.Note(ctx, func(line *zerolog.Event) { line.Str("location", location) })
		c.Response().Header().Set(echo.HeaderLocation, location)
		return c.JSONBlob(http.StatusCreated, created.GetStatus())
	}
}

func (a API) controlRollout(command string) echo.HandlerFunc {
	return func(c echo.Context) error {
		ctx, query := c.Request().Context(), httpx.Query(c)
		control := &ncmpv1.ControlRolloutRequest{RolloutId: rolloutID(c), Command: command, Force: query.Flag("force"), Actor: access.From(ctx).Actor()}
		if query.Has("revision") {
			control.Revision = new(int32(query.Number("revision", 0, 1<<30)))
		}
		if err := query.Err(); err != nil {
			return err
		}
		audit.Note(ctx, func(line *zerolog.Event) { line.Bool("force", control.GetForce()) })
		controlled, err := ask(c, a.Rollouts.ControlRollout, control)
		if p := problem.Of(err); p != nil && p.Status == http.StatusGatewayTimeout {
			p.Details = "config-manager did not confirm it. The roll-out's state shows whether it took the command."
		}
		if err != nil {
			return err
		}
		return c.JSONBlob(http.StatusOK, controlled.GetStatus())
	}
}

func (a API) deleteRollout(c echo.Context) error {
	deletion := &ncmpv1.DeleteRolloutRequest{RolloutId: rolloutID(c), PlansOnly: !access.From(c.Request().Context()).Has(access.Write)}
	if _, err := ask(c, a.Rollouts.DeleteRollout, deletion); err != nil {
		return err
	}
	return c.NoContent(http.StatusNoContent)
}

func (a API) listRollouts(c echo.Context) error {
	page := httpx.PageOf(c, 100, 1000)
	if err := page.Err(); err != nil {
		return err
	}
	return relay(c, mediaJSON, a.Rollouts.ListRollouts, &ncmpv1.ListRolloutsRequest{State: page.Values["state"], Limit: int32(page.Limit), After: page.Cursor})
}

func (a API) getRollout(c echo.Context) error {
	return relay(c, mediaJSON, a.Rollouts.GetRollout, &ncmpv1.GetRolloutRequest{RolloutId: rolloutID(c)})
}

func (a API) groupDevices(c echo.Context) error {
	return relay(c, mediaJSON, a.Rollouts.GroupRolloutDevices, &ncmpv1.GroupRolloutDevicesRequest{RolloutId: rolloutID(c)})
}

func (a API) listDevices(c echo.Context) error {
	query := httpx.Query(c)
	if err := query.Err(); err != nil {
		return err
	}
	return relay(c, mediaLines, a.Rollouts.ListRolloutDevices, &ncmpv1.ListRolloutDevicesRequest{RolloutId: rolloutID(c), State: query.Values["state"]})
}
