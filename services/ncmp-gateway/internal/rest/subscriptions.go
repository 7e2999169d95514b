package rest

import (
	"net/http"
	"net/url"
	"unicode/utf8"

	"github.com/labstack/echo/v4"

	"example.com/ncmp/pkg/service"
	ncmpv1 "example.com/ncmp/proto/ncmp/v1"
	"example.com/ncmp/services/ncmp-gateway/internal/problem"
)

const subscriptionsPath = "/ncmp/v1/subscriptions"

// Subscriptions are the routes that subscription-coordinator stands behind.
type Subscriptions struct {
	// Coordinator's errors must be fit for clients.
	Coordinator ncmpv1.SubscriptionsClient
}

// Mount adds the routes.
func (s Subscriptions) Mount(e *echo.Echo) {
	e.POST(subscriptionsPath, s.create)
	e.GET(subscriptionsPath, s.list)
	e.GET(subscriptionsPath+"/:id", s.get)
	e.DELETE(subscriptionsPath+"/:id", s.delete)
}

func (s Subscriptions) create(c echo.Context) error {
	body, err := readJSON(c)
	if err != nil {
		return err
	}
	answer, err := s.Coordinator.CreateSubscription(c.Request().Context(), &ncmpv1.CreateSubscriptionRequest{Body: body})
	if err != nil {
		return err
	}
	status := http.StatusCreated
	if answer.GetRepeated() {
		status = http.StatusOK
	}
	c.Response().Header().Set(echo.HeaderLocation, subscriptionsPath+"/"+url.PathEscape(answer.GetSubscription().GetId()))
	return c.JSON(status, subscriptionBodyOf(answer.GetSubscription()))
}

func (s Subscriptions) list(c echo.Context) error {
	page, err := pageOf(c, 1000)
	if err != nil {
		return err
	}
	answer, err := s.Coordinator.ListSubscriptions(c.Request().Context(), &ncmpv1.ListSubscriptionsRequest{After: page.cursor, Limit: uint32(page.limit)})
	if err != nil {
		return err
	}
	found, next := answer.GetSubscriptions(), ""
	if answer.GetMore() {
		next = found[len(found)-1].GetId()
	}
	return writePage(c, page, "subscriptions", found, subscriptionBodyOf, next)
}

func (s Subscriptions) get(c echo.Context) error {
	id, err := subscriptionID(c)
	if err != nil {
		return err
	}
	answer, err := s.Coordinator.GetSubscription(c.Request().Context(), &ncmpv1.GetSubscriptionRequest{Id: id})
	if err != nil {
		return err
	}
	return c.JSON(http.StatusOK, subscriptionBodyOf(answer.GetSubscription()))
}

func (s Subscriptions) delete(c echo.Context) error {
	id, err := subscriptionID(c)
	if err != nil {
		return err
	}
	answer, err := s.Coordinator.DeleteSubscription(c.Request().Context(), &ncmpv1.DeleteSubscriptionRequest{Id: id})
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
