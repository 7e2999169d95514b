// Package objects serves ProvMnS, 3GPP's API for managed objects. Each route hands its request to operation.Service.
package objects

import (
	"net/http"
	"slices"
	"strings"

	"github.com/labstack/echo/v4"

	"example.com/ncmp/internal/problem"
	"example.com/ncmp/pkg/dmi"
	"example.com/ncmp/services/ncmp-gateway/internal/access"
	"example.com/ncmp/services/ncmp-gateway/internal/api/httpx"
	"example.com/ncmp/services/ncmp-gateway/internal/operation"
	"example.com/ncmp/services/ncmp-gateway/internal/provmns"
)

const (
	objectsPrefix = "/ProvMnS/v1"
	actionsPrefix = "/prov-mns-extensions/v1alpha1/actions"
)

// Limits bound what clients send.
type Limits struct {
	PatchItems int `envconfig:"NCMP_PROVMNS_MAX_PATCH_ITEMS" default:"10"`
}

// API holds the handlers' collaborators.
type API struct {
	Operations *operation.Service
	Limits     Limits
}

// A reader completes a request from the call, whose escaped path follows the route's prefix.
type reader func(c echo.Context, path string, r *provmns.Request) error

// Mount adds the routes.
func (a API) Mount(r *httpx.Router) {
	write := httpx.Rule{Roles: access.Write, Device: true, Changes: true}
	add := func(method, prefix string, rule httpx.Rule, read reader) {
		r.Add(method+" "+prefix+"/*", rule, func(c echo.Context) error { return a.serve(c, method, prefix, read) })
	}
	add(http.MethodGet, objectsPrefix, httpx.Rule{Roles: access.Read, Device: true}, readGet)
	add(http.MethodPut, objectsPrefix, write, readPut)
	add(http.MethodPatch, objectsPrefix, write, a.readPatch)
	add(http.MethodDelete, objectsPrefix, write, readName)
	add(http.MethodPost, actionsPrefix, write, readAction)
}

func (a API) serve(c echo.Context, method, prefix string, read reader) error {
	r := provmns.Request{Method: method, Target: c.Request().URL.EscapedPath()}
	if err := read(c, strings.TrimPrefix(r.Target, prefix), &r); err != nil {
		return problemOf(method, err)
	}
	answer, err := a.Operations.DoProvMnS(c.Request().Context(), r, httpx.Memory(c))
	if err != nil {
		return problemOf(method, err)
	}
	return httpx.Relay(c, answer)
}

func readName(_ echo.Context, path string, r *provmns.Request) (err error) {
	r.Name, err = provmns.ObjectName(path)
	return err
}

func readGet(c echo.Context, path string, r *provmns.Request) error {
	query, err := provmns.ReadQuery(c.Request().URL.RawQuery)
	if err != nil {
		return err
	}
	r.Target += query
	return readName(c, path, r)
}

func readPut(c echo.Context, path string, r *provmns.Request) (err error) {
	if r.Body, err = httpx.ReadJSON(c); err != nil {
		return err
	}
	return readName(c, path, r)
}

func (a API) readPatch(c echo.Context, path string, r *provmns.Request) error {
	types := []string{"application/json-patch+json", "application/3gpp-json-patch+json"}
	if r.ContentType = dmi.MediaType(httpx.Header(c, echo.HeaderContentType)); !slices.Contains(types, r.ContentType) {
		return problem.New(http.StatusUnsupportedMediaType, "Content-Type "+r.ContentType+" is not supported", "Send %s.", strings.Join(types, " or "))
	}
	body, err := httpx.ReadText(c)
	if err == nil {
		err = r.SetPatch(body, a.Limits.PatchItems)
	}
	if err != nil {
		return err
	}
	return readName(c, path, r)
}

func readAction(c echo.Context, path string, r *provmns.Request) error {
	body, err := httpx.ReadJSON(c)
	if err == nil {
		err = r.SetAction(body)
	}
	if err == nil {
		r.Name, err = provmns.ActionOwner(path)
	}
	return err
}
