package rest

import (
	"cmp"
	"net/http"

	"github.com/labstack/echo/v4"
	"github.com/rs/zerolog"

	"example.com/ncmp/pkg/service"
	"example.com/ncmp/services/ncmp-gateway/internal/access"
	"example.com/ncmp/services/ncmp-gateway/internal/inventory"
	"example.com/ncmp/services/ncmp-gateway/internal/problem"
)

func (a *API) putDataSync(c echo.Context) error {
	query, err := queryOf(c)
	if err != nil {
		return err
	}
	if query.Get("dataSyncEnabled") == "" {
		return missingParameter("dataSyncEnabled")
	}
	enabled, err := flagOf(query, "dataSyncEnabled")
	if err != nil {
		return err
	}
	if err := a.Inventory.SetDataSync(c.Request().Context(), service.PathParam(c, "ref"), enabled); err != nil {
		return err
	}
	return c.NoContent(http.StatusOK)
}

func (a *API) putAlternateID(c echo.Context) error {
	body, err := readJSON(c)
	if err != nil {
		return err
	}
	var written struct {
		AlternateID *text `json:"alternateId"`
	}
	if err := decodeBody(body, &written); err != nil {
		return err
	}
	if written.AlternateID == nil {
		return unreadable(`It needs an alternateId, which is "" to take the present one away.`)
	}
	ctx := c.Request().Context()
	if err := a.Inventory.SetAlternateID(ctx, service.PathParam(c, "ref"), written.AlternateID.trimmed(), access.From(ctx).Scope()); err != nil {
		return err
	}
	return c.NoContent(http.StatusOK)
}

func (a *API) movePlugin(c echo.Context) error {
	body, err := readJSON(c)
	if err != nil {
		return err
	}
	move, err := parseMove(body, a.Limits.Targets)
	if err != nil {
		return err
	}
	audit(c, func(line *zerolog.Event) {
		line.Str("from", move.From).Str("to", move.To).Dict("only", someOf(move.Only, itself))
	})
	if move.Scope = access.From(c.Request().Context()).Scope(); !move.Scope.Covers(inventory.Plugins{Common: move.From, Data: move.To}) {
		return foreignURL()
	}
	if err := a.checkAllowed("to", move.To); err != nil {
		return err
	}
	moved, err := a.Inventory.MovePlugin(c.Request().Context(), move)
	if err != nil {
		return err
	}
	return c.JSON(http.StatusOK, map[string]int{"moved": moved})
}

func parseMove(body []byte, maxHandles int) (move inventory.Move, err error) {
	var written struct {
		From    text       `json:"from"`
		To      text       `json:"to"`
		Handles list[text] `json:"cmHandles"`
	}
	// A misspelt cmHandles would move them all.
	if err := cmp.Or(decodeBody(body, &written), onlyMembers(body, "from", "to", "cmHandles")); err != nil {
		return move, err
	}
	move = inventory.Move{From: written.From.trimmed(), To: written.To.trimmed()}
	if err := cmp.Or(checkPluginURL("from", move.From), checkPluginURL("to", move.To)); err != nil {
		return move, err
	}
	if written.Handles.RawMessage != nil {
		move.Only = []string{}
	}
	err = written.Handles.each("cmHandles", func(reference text) error {
		if move.Only = append(move.Only, string(reference)); len(move.Only) > maxHandles {
			return problem.TooLarge("The move names too many cm handles", "It takes at most %d (NCMP_MAX_TARGETS).", maxHandles)
		}
		return nil
	})
	return move, err
}
