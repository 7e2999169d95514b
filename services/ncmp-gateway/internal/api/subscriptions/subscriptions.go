// Package subscriptions serves the routes that subscription-coordinator stands behind.
package subscriptions

import (
	"bytes"
	"cmp"
	"net/http"
	"net/url"
	"unicode/utf8"

	"github.com/labstack/echo/v4"
	"github.com/rs/zerolog"

	"example.com/ncmp/internal/jsonbody"
	"example.com/ncmp/internal/problem"
	"example.com/ncmp/pkg/service"
	ncmpv1 "example.com/ncmp/proto/ncmp/v1"
	"example.com/ncmp/services/ncmp-gateway/internal/access"
	"example.com/ncmp/services/ncmp-gateway/internal/api/httpx"
	"example.com/ncmp/services/ncmp-gateway/internal/audit"
	"example.com/ncmp/services/ncmp-gateway/internal/changestream"
	"example.com/ncmp/services/ncmp-gateway/internal/inventory"
	"example.com/ncmp/services/ncmp-gateway/internal/pathcheck"
)

// API holds the handlers' collaborators.
type API struct {
	// Coordinator's errors must be fit for clients.
	Coordinator ncmpv1.SubscriptionsClient
	Inventory   *inventory.Store
	Paths       *pathcheck.Checker
	Changes     *changestream.Hub
	// Draining ends the streams of changes, which would hold a shutdown up.
	Draining <-chan struct{}
}

// Mount adds the routes. The coordinator shows a client only its own subscriptions.
func (a API) Mount(r *httpx.Router) {
	read, change := httpx.Rule{Roles: access.Read}, httpx.Rule{Roles: access.Read, Changes: true}
	r.Add("POST /ncmp/v1/subscriptions", change, a.create)
	r.Add("GET /ncmp/v1/subscriptions", read, a.list)
	r.Add("GET /ncmp/v1/subscriptions/:id", read, a.get)
	r.Add("DELETE /ncmp/v1/subscriptions/:id", change, a.delete)
	r.Add("POST /ncmp/v1/subscriptions/:id/retry", change, a.retry)
	r.Add("GET /ncmp/v1/subscriptions/:id/changes", read, func(c echo.Context) error { return a.changes(c, r.StillAdmits) })
}

func (a API) create(c echo.Context) error {
	body, err := httpx.ReadJSON(c)
	if err != nil {
		return err
	}
	answer, err := a.Coordinator.CreateSubscription(c.Request().Context(), &ncmpv1.CreateSubscriptionRequest{Body: body})
	if err != nil {
		return err
	}
	status := http.StatusCreated
	if answer.GetRepeated() {
		status = http.StatusOK
	}
	location := c.Path() + "/" + url.PathEscape(answer.GetSubscription().GetId())
	audit.Note(c.Request().Context(), func(line *zerolog.Event) { line.Str("location", location) })
	c.Response().Header().Set(echo.HeaderLocation, location)
	return c.JSON(status, a.checked(c.Request().Context(), answer.GetSubscription()))
}

func (a API) list(c echo.Context) error {
	page := httpx.PageOf(c, 100, 1000)
	if err := page.Err(); err != nil {
		return err
	}
	answer, err := a.Coordinator.ListSubscriptions(c.Request().Context(), &ncmpv1.ListSubscriptionsRequest{After: page.Cursor, Limit: uint32(page.Limit), HandleId: page.Values["cmHandle"]})
	if err != nil {
		return err
	}
	if page.Values["cmHandle"] != "" && !answer.GetFiltersByHandle() {
		return problem.Unavailable("The subscription coordinator cannot filter by cmHandle", "It is of an earlier release.")
	}
	found, next := answer.GetSubscriptions(), ""
	if answer.GetMore() {
		next = found[len(found)-1].GetId()
	}
	return httpx.WritePage(c, page, "subscriptions", found, subscriptionBodyOf, next)
}

func (a API) get(c echo.Context) error {
	id, err := subscriptionID(c)
	if err != nil {
		return err
	}
	answer, err := a.Coordinator.GetSubscription(c.Request().Context(), &ncmpv1.GetSubscriptionRequest{Id: id})
	if err != nil {
		return err
	}
	return c.JSON(http.StatusOK, a.checked(c.Request().Context(), answer.GetSubscription()))
}

func (a API) retry(c echo.Context) error {
	id, err := subscriptionID(c)
	if err != nil {
		return err
	}
	text, err := httpx.ReadText(c)
	var body struct {
		Targets []string `json:"targets"`
	}
	if err == nil && len(bytes.TrimSpace(text)) > 0 {
		err = cmp.Or(jsonbody.Decode(text, &body), jsonbody.OnlyMembers(text, "targets"))
	}
	if err != nil {
		return err
	}
	answer, err := a.Coordinator.RetrySubscription(c.Request().Context(), &ncmpv1.RetrySubscriptionRequest{Id: id, Targets: body.Targets})
	if err != nil {
		return err
	}
	return c.JSON(http.StatusOK, a.checked(c.Request().Context(), answer.GetSubscription()))
}

func (a API) delete(c echo.Context) error {
	id, err := subscriptionID(c)
	if err != nil {
		return err
	}
	answer, err := a.Coordinator.DeleteSubscription(c.Request().Context(), &ncmpv1.DeleteSubscriptionRequest{Id: id})
	if err != nil {
		return err
	}
	status := http.StatusOK
	if answer.GetSubscription().GetPending() > 0 {
		status = http.StatusAccepted
	}
	return c.JSON(status, subscriptionBodyOf(answer.GetSubscription()))
}

// subscriptionID refuses what a protobuf string cannot carry.
func subscriptionID(c echo.Context) (string, error) {
	id := service.PathParam(c, "id")
	if !utf8.ValidString(id) {
		return "", problem.Invalid("Invalid subscription request", "The id is not UTF-8.")
	}
	return id, nil
}
