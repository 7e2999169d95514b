// Package requests serves what becomes of requests: their status, targets and results.
package requests

import (
	"net/http"
	"strings"
	"time"

	"github.com/labstack/echo/v4"
	"google.golang.org/protobuf/types/known/timestamppb"

	"example.com/ncmp/internal/budget"
	"example.com/ncmp/internal/problem"
	"example.com/ncmp/pkg/service"
	ncmpv1 "example.com/ncmp/proto/ncmp/v1"
	"example.com/ncmp/services/ncmp-gateway/internal/access"
	"example.com/ncmp/services/ncmp-gateway/internal/api/httpx"
	"example.com/ncmp/services/ncmp-gateway/internal/forwarder"
	"example.com/ncmp/services/ncmp-gateway/internal/inventory"
)

// API holds the handlers' collaborators.
type API struct {
	Forwarder *forwarder.Client
	Inventory *inventory.Store
	Memory    *budget.Memory
	Poller    httpx.Poller
}

// Mount adds the routes. The forwarder shows a client only its own requests.
func (a API) Mount(r *httpx.Router) {
	read, change := httpx.Rule{Roles: access.Read}, httpx.Rule{Roles: access.Read, Changes: true}
	r.Add("GET /ncmp/v1/requests", read, a.list)
	r.Add("GET /ncmp/v1/requests/:id", read, a.status)
	r.Add("DELETE /ncmp/v1/requests/:id", change, a.delete)
	r.Add("POST /ncmp/v1/requests/:id/cancel", change, a.cancel)
	r.Add("GET /ncmp/v1/requests/:id/targets", read, a.targets)
	r.Add("GET /ncmp/v1/requests/:id/failures", read, a.failures)
	r.Add("GET /ncmp/v1/requests/:id/results", read, a.results)
	r.Add("GET /ncmp/v1/requests/:id/results/:sha256", read, a.largeResult)
	r.Add("HEAD /ncmp/v1/requests/:id/results/:sha256", read, a.largeResult)
}

// pathText is a path parameter in lower case, and in the valid UTF-8 that gRPC needs.
func pathText(c echo.Context, name string) string {
	return strings.ToLower(strings.ToValidUTF8(service.PathParam(c, name), "?"))
}

func (a API) status(c echo.Context) error {
	var got *ncmpv1.GetRequestResponse
	if err := a.Poller.Until(c, func() (done bool, err error) {
		got, err = forwarder.Ask(c.Request().Context(), a.Forwarder.GetRequest, &ncmpv1.GetRequestRequest{RequestId: pathText(c, "id")})
		return got.GetStatus().GetFinished() != nil, err
	}); err != nil {
		return err
	}
	return c.JSON(http.StatusOK, statusOf(got.GetStatus()))
}

func (a API) cancel(c echo.Context) error {
	got, err := forwarder.Ask(c.Request().Context(), a.Forwarder.CancelRequest, &ncmpv1.CancelRequestRequest{RequestId: pathText(c, "id")})
	if err != nil {
		return err
	}
	return c.JSON(http.StatusOK, statusOf(got.GetStatus()))
}

func (a API) delete(c echo.Context) error {
	if _, err := forwarder.Ask(c.Request().Context(), a.Forwarder.DeleteRequest, &ncmpv1.DeleteRequestRequest{RequestId: pathText(c, "id")}); err != nil {
		return err
	}
	return c.NoContent(http.StatusNoContent)
}

func (a API) list(c echo.Context) error {
	page := httpx.PageOf(c, 100, 1000)
	list := &ncmpv1.ListRequestsRequest{
		State: page.Choice("state", "running", "completed", "cancelled"), Topic: page.Values["topic"], CorrelationId: page.Values["correlationId"],
		Since: timeOf(page, "since"), Until: timeOf(page, "until"), Limit: int32(page.Limit), After: page.Cursor,
		HandleId: page.Values["cmHandle"], Owner: page.Values["client"],
	}
	if err := page.Err(); err != nil {
		return err
	}
	// A handle that has been removed is still found by its id.
	if list.GetHandleId() != "" {
		if h, err := a.Inventory.Get(c.Request().Context(), list.GetHandleId()); err == nil {
			list.HandleId = h.ID
		}
	}
	got, err := forwarder.Ask(c.Request().Context(), a.Forwarder.ListRequests, list)
	if err != nil {
		return err
	}
	if list.GetHandleId()+list.GetOwner() != "" && !got.GetFiltersByHandleAndOwner() {
		return problem.Unavailable("The response forwarder cannot filter by cmHandle or client", "It is of an earlier release.")
	}
	return httpx.WritePage(c, page, "requests", got.GetRequests(), statusOf, got.GetNext())
}

func timeOf(page httpx.Page, name string) *timestamppb.Timestamp {
	if !page.Has(name) {
		return nil
	}
	// An unescaped + in an offset arrives as a space.
	at, err := time.Parse(time.RFC3339, strings.ReplaceAll(page.Values[name], " ", "+"))
	if err != nil {
		page.Failf("%s must be a time such as 2026-03-01T10:15:30Z.", name)
	}
	return timestamppb.New(at)
}
