package rest

import (
	"context"
	"net/http"
	"net/url"
	"strings"

	"github.com/labstack/echo/v4"

	"example.com/ncmp/pkg/dmi"
	"example.com/ncmp/pkg/service"
	dmiv1 "example.com/ncmp/proto/dmi/v1"
	"example.com/ncmp/services/ncmp-gateway/internal/inventory"
	"example.com/ncmp/services/ncmp-gateway/internal/operation"
)

// read serves a single read. Without a defaultResource, the client must name one.
func (a *API) read(defaultResource string) echo.HandlerFunc {
	return func(c echo.Context) error {
		o, query, err := singleOperation(c, defaultResource)
		if err != nil {
			return err
		}
		if err := o.ValidateRead(); err != nil {
			return err
		}
		if async, err := isAsync(query); err != nil {
			return err
		} else if async {
			return a.submitSingle(c, query, o)
		}
		ctx, accept := c.Request().Context(), acceptOf(c)
		h, err := a.readyHandle(ctx, o.Targets[0])
		if err != nil {
			return err
		}
		answer, err := a.Plugins.Call(ctx, h.Plugins.ForData(), "read", func(plugin dmi.Client) (dmi.Answer, error) {
			return plugin.Read(ctx, &dmiv1.ReadRequest{Handle: h.ForPlugin(), Resource: o.Resource(), Accept: accept})
		})
		if err != nil {
			return err
		}
		return writeAnswer(c, answer, accept)
	}
}

func singleOperation(c echo.Context, defaultResource string) (operation.Operation, url.Values, error) {
	query, err := queryOf(c)
	if err != nil {
		return operation.Operation{}, nil, err
	}
	o := operation.Operation{
		Datastore: service.PathParam(c, "datastore"), Identifier: query.Get("resourceIdentifier"), Options: query.Get("options"),
		Targets: []string{service.PathParam(c, "ref")},
	}
	if !query.Has("resourceIdentifier") {
		if o.Identifier = defaultResource; defaultResource == "" {
			err = missingParameter("resourceIdentifier")
		}
	}
	return o, query, err
}

func (a *API) readyHandle(ctx context.Context, reference string) (*inventory.Handle, error) {
	h, err := a.Inventory.Get(ctx, reference)
	if err != nil {
		return nil, err
	}
	return h, operation.RequireReady(h)
}

// acceptOf is empty for a client that takes anything, which asks plugins for JSON.
func acceptOf(c echo.Context) string {
	if accept := headerOf(c, echo.HeaderAccept); accept != "*/*" {
		return accept
	}
	return ""
}

func writeAnswer(c echo.Context, answer dmi.Answer, accept string) error {
	if len(answer.Body) == 0 {
		return c.NoContent(http.StatusOK)
	}
	if mediaType := dmi.MediaType(answer.ContentType); answer.IsJSON() && (mediaType == "" || !strings.Contains(accept, mediaType)) {
		return c.JSONBlob(http.StatusOK, answer.Body)
	}
	keepFromRunning(c.Response().Header())
	return c.Blob(http.StatusOK, answer.ContentType, answer.Body)
}

// keepFromRunning stops a browser from running a device's text as a page of ours.
func keepFromRunning(header http.Header) {
	header.Set(echo.HeaderContentSecurityPolicy, "sandbox; default-src 'none'")
	header.Set(echo.HeaderXContentTypeOptions, "nosniff")
}
