package rest

import (
	"net/http"
	"net/url"

	"github.com/labstack/echo/v4"

	"example.com/ncmp/pkg/service"
	ncmpv1 "example.com/ncmp/proto/ncmp/v1"
	"example.com/ncmp/services/ncmp-gateway/internal/inventory"
	"example.com/ncmp/services/ncmp-gateway/internal/operation"
)

// asyncRequest checks what all async requests share. The forwarder checks that the topic exists.
func (a *API) asyncRequest(c echo.Context, query url.Values, form ncmpv1.Form) (r operation.Request, err error) {
	if !query.Has("topic") {
		return r, missingParameter("topic")
	}
	r = operation.Request{ID: service.RequestID(c.Request().Context()), Form: form, Topic: query.Get("topic"), Accept: acceptOf(c)}
	if err := a.Topics.CheckClientTopic(r.Topic); err != nil {
		return r, err
	}
	r.Timeout, err = operation.ParseTimeout(query.Get("timeout"))
	return r, err
}

func (a *API) submitSingle(c echo.Context, query url.Values, o operation.Operation) error {
	r, err := a.asyncRequest(c, query, ncmpv1.Form_FORM_SINGLE)
	if err != nil {
		return err
	}
	h, err := a.readyHandle(c)
	if err != nil {
		return err
	}
	r.Operations = []operation.Operation{o}
	return a.submit(c, r.Resolve(inventory.Index{o.Targets[0]: h}))
}

func (a *API) batch(c echo.Context) error {
	query, err := queryOf(c)
	if err != nil {
		return err
	}
	r, err := a.asyncRequest(c, query, ncmpv1.Form_FORM_BATCH)
	if err != nil {
		return err
	}
	body, err := readJSON(c)
	if err != nil {
		return err
	}
	if r.Operations, err = parseBatch(body, a.Limits.Targets); err != nil {
		return err
	}
	handles, err := a.Inventory.Resolve(c.Request().Context(), r.References())
	if err != nil {
		return err
	}
	return a.submit(c, r.Resolve(handles))
}

func (a *API) submit(c echo.Context, submit *ncmpv1.SubmitRequest) error {
	if err := a.Forwarder.Submit(c.Request().Context(), submit); err != nil {
		return err
	}
	return c.JSON(http.StatusOK, map[string]string{"requestId": submit.GetRequestId()})
}
