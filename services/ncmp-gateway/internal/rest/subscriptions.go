package rest

import (
	"net/http"
	"net/url"
	"strconv"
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
	query, err := queryOf(c)
	if err != nil {
		return err
	}
	limit := uint64(100)
	if query.Has("limit") {
		limit, _ = strconv.ParseUint(query.Get("limit"), 10, 32)
	}
	answer, err := s.Coordinator.ListSubscriptions(c.Request().Context(), &ncmpv1.ListSubscriptionsRequest{After: query.Get("after"), Limit: uint32(limit)})
	if err != nil {
		return err
	}
	page := subscriptionPage{Subscriptions: []subscriptionBody{}}
	for _, subscription := range answer.GetSubscriptions() {
		if page.Subscriptions = append(page.Subscriptions, subscriptionBodyOf(subscription)); answer.GetMore() {
			page.Next = subscription.GetId()
		}
	}
	return c.JSON(http.StatusOK, page)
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
