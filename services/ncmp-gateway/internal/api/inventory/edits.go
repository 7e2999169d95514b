package inventory

import (
	"cmp"
	"net/http"

	"github.com/labstack/echo/v4"
	"github.com/rs/zerolog"

	"example.com/ncmp/internal/jsonbody"
	"example.com/ncmp/internal/problem"
	"example.com/ncmp/pkg/service"
	"example.com/ncmp/services/ncmp-gateway/internal/access"
	"example.com/ncmp/services/ncmp-gateway/internal/api/httpx"
	"example.com/ncmp/services/ncmp-gateway/internal/audit"
	"example.com/ncmp/services/ncmp-gateway/internal/inventory"
)

func (a API) putDataSync(c echo.Context) error {
	query := httpx.Query(c)
	query.NonEmpty("dataSyncEnabled")
	enabled := query.Flag("dataSyncEnabled")
	if err := query.Err(); err != nil {
		return err
	}
	var scope inventory.Scope
	if caller := access.From(c.Request().Context()); !caller.Has(access.Write) {
		scope = caller.Scope()
	}
	if err := a.Inventory.SetDataSync(c.Request().Context(), service.PathParam(c, "ref"), enabled, scope); err != nil {
		return err
	}
	return c.NoContent(http.StatusOK)
}

func (a API) putAlternateID(c echo.Context) error {
	body, err := httpx.ReadJSON(c)
	if err != nil {
		return err
	}
	var written struct {
		AlternateID *jsonbody.Text `json:"alternateId"`
	}
	if err := jsonbody.Decode(body, &written); err != nil {
		return err
	}
	if written.AlternateID == nil {
		return jsonbody.Invalid(`It needs an alternateId, which is "" to take the present one away.`)
	}
	ctx := c.Request().Context()
	if err := a.Inventory.SetAlternateID(ctx, service.PathParam(c, "ref"), written.AlternateID.Trimmed(), access.From(ctx).Scope()); err != nil {
		return err
	}
	return c.NoContent(http.StatusOK)
}

func (a API) movePlugin(c echo.Context) error {
	body, err := httpx.ReadJSON(c)
	if err != nil {
		return err
	}
	move, err := parseMove(body, a.MaxHandles)
	if err != nil {
		return err
	}
	audit.Note(c.Request().Context(), func(line *zerolog.Event) {
		line.Str("from", move.From).Str("to", move.To).Dict("only", audit.List(move.Only, audit.Text))
	})
	move.Scope = access.From(c.Request().Context()).Scope()
	if !move.Scope.Covers(inventory.Plugins{Common: move.From, Data: move.To}) {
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
		From    jsonbody.Text                `json:"from"`
		To      jsonbody.Text                `json:"to"`
		Handles jsonbody.List[jsonbody.Text] `json:"cmHandles"`
	}
	// A misspelt cmHandles would move them all.
	if err := cmp.Or(jsonbody.Decode(body, &written), jsonbody.OnlyMembers(body, "from", "to", "cmHandles")); err != nil {
		return move, err
	}
	move = inventory.Move{From: written.From.Trimmed(), To: written.To.Trimmed()}
	if err := cmp.Or(checkPluginURL("from", move.From), checkPluginURL("to", move.To)); err != nil {
		return move, err
	}
	if written.Handles.RawMessage != nil {
		move.Only = []string{}
	}
	err = written.Handles.Each("cmHandles", func(reference jsonbody.Text) error {
		move.Only = append(move.Only, string(reference))
		if len(move.Only) > maxHandles {
			return problem.TooLarge("The move names too many cm handles", "It takes at most %d (NCMP_MAX_TARGETS).", maxHandles)
		}
		return nil
	})
	return move, err
}
