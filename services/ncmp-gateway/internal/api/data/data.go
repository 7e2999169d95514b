// Package data serves the routes that read and write devices. Each hands its request to operation.Service.
package data

import (
	"bytes"
	"cmp"
	"encoding/json"
	"net/http"
	"strings"

	"github.com/labstack/echo/v4"

	"example.com/ncmp/internal/jsonbody"
	"example.com/ncmp/pkg/dmi"
	"example.com/ncmp/pkg/service"
	ncmpv1 "example.com/ncmp/proto/ncmp/v1"
	"example.com/ncmp/services/ncmp-gateway/internal/access"
	"example.com/ncmp/services/ncmp-gateway/internal/api/httpx"
	"example.com/ncmp/services/ncmp-gateway/internal/operation"
)

// Settings choose between the answers of ONAP's releases.
type Settings struct {
	PatchWrapper string `envconfig:"NCMP_PATCH_WRAPPER" default:"classic" oneof:"classic onap-3.8"`
}

// API holds the handlers' collaborators.
type API struct {
	Operations *operation.Service
	Settings   Settings
	// ReadCache serves the reads that reach no device.
	ReadCache echo.HandlerFunc
}

// Mount adds the routes.
func (a API) Mount(r *httpx.Router) {
	const resource = "/ncmp/v1/ch/:ref/data/ds/:datastore"
	read := httpx.Rule{Roles: access.Read, Device: true}
	write := httpx.Rule{Roles: access.Write, Device: true, Changes: true}
	r.Add("GET "+resource, read, a.single("read", ""))
	r.Add("POST "+resource, write, a.single("create", ""))
	r.Add("PUT "+resource, write, a.single("update", ""))
	r.Add("PATCH "+resource, write, a.single("patch", ""))
	r.Add("DELETE "+resource, write, a.single("delete", ""))
	r.Add("GET /ncmp/v1/data/ch/:ref/ds/:datastore", read, a.single("read", "/"))
	// operation.Service asks for the role write if the batch writes.
	r.Add("POST /ncmp/v1/data", httpx.Rule{Roles: access.Read}, a.batch)
}

// single serves one operation on one handle. Without a defaultResource, the client must name one.
func (a API) single(name, defaultResource string) echo.HandlerFunc {
	return func(c echo.Context) (err error) {
		query := httpx.Query(c)
		o := operation.Operation{
			Name: name, Datastore: service.PathParam(c, "datastore"), Identifier: defaultResource,
			Options: query.Values["options"], Targets: []string{service.PathParam(c, "ref")},
		}
		if defaultResource == "" || query.Has("resourceIdentifier") {
			o.Identifier = query.Required("resourceIdentifier")
		}
		r := requestOf(c, ncmpv1.Form_FORM_SINGLE)
		if r.Options, err = operation.ParseOptions(query, r.Form); err != nil {
			return err
		}
		if o.IsWrite() {
			o.DataType = cmp.Or(httpx.Header(c, echo.HeaderContentType), echo.MIMEApplicationJSON)
			if o.Data, err = readData(c); err != nil {
				return err
			}
		}
		r.Operations = []operation.Operation{o}
		if r.Async {
			return a.submit(c, r)
		}
		if o.Datastore == operation.CachedDatastore && !o.IsWrite() {
			return a.ReadCache(c)
		}
		answer, err := a.Operations.Do(c.Request().Context(), r)
		if err != nil {
			return pluginProblem(o, err)
		}
		return a.writeAnswer(c, answer, r.Accept)
	}
}

// readData returns a write's body as compact JSON. A patch may give it any content type.
func readData(c echo.Context) ([]byte, error) {
	read := httpx.ReadJSON
	switch c.Request().Method {
	case http.MethodDelete:
		_, err := httpx.ReadBytes(c) // only to check its digest
		return nil, err
	case http.MethodPatch:
		read = httpx.ReadText
	}
	body, err := read(c)
	if err != nil {
		return nil, err
	}
	var compact bytes.Buffer
	if json.Compact(&compact, body) != nil {
		if strings.HasSuffix(dmi.MediaType(httpx.Header(c, echo.HeaderContentType)), "xml") {
			return xmlToJSON(body)
		}
		return nil, jsonbody.Decode(body, new(json.RawMessage)) // which knows the line and column
	}
	return compact.Bytes(), nil
}

func (a API) batch(c echo.Context) (err error) {
	r := requestOf(c, ncmpv1.Form_FORM_BATCH)
	if r.Options, err = operation.ParseOptions(httpx.Query(c), r.Form); err != nil {
		return err
	}
	body, err := httpx.ReadJSON(c)
	if err != nil {
		return err
	}
	if r.Batch, err = a.Operations.Limits.ParseBatch(body); err != nil {
		return err
	}
	r.Unhonoured = httpx.Unhonoured(c)
	return a.submit(c, r)
}

// requestOf reads what the headers say of a request.
func requestOf(c echo.Context, form ncmpv1.Form) operation.Request {
	ctx := c.Request().Context()
	r := operation.Request{ID: service.RequestID(ctx), Form: form, Memory: httpx.Memory(c)}
	// Without one, plugins are asked for JSON.
	if accept := httpx.Header(c, echo.HeaderAccept); accept != "*/*" {
		r.Accept = accept
	}
	if scheme := c.Scheme(); scheme == "http" || scheme == "https" {
		r.GatewayURL = scheme + "://" + c.Request().Host
	}
	if key := httpx.Header(c, "Idempotency-Key"); key != "" {
		r.Key = []string{"header", key}
		if caller := access.From(ctx); caller != nil {
			r.Key = append(r.Key, caller.Name())
		}
	}
	return r
}

func (a API) submit(c echo.Context, r operation.Request) error {
	id, err := a.Operations.Submit(c.Request().Context(), r)
	if err != nil {
		return err
	}
	c.Response().Header().Set(echo.HeaderLocation, operation.Location(id))
	return c.JSON(http.StatusOK, map[string]string{"requestId": id})
}
