// Package previews serves the routes of previews. All but a start go to the store, so any replica will do.
package previews

import (
	"encoding/json"
	"net/http"
	"regexp"

	"github.com/google/uuid"
	"github.com/labstack/echo/v4"

	"example.com/ncmp/internal/jsonbody"
	"example.com/ncmp/internal/problem"
	"example.com/ncmp/pkg/preview"
	"example.com/ncmp/pkg/service"
	"example.com/ncmp/services/ncmp-gateway/internal/access"
	"example.com/ncmp/services/ncmp-gateway/internal/api/httpx"
	"example.com/ncmp/services/ncmp-gateway/internal/previews"
)

var legalNamespace = regexp.MustCompile(`^[A-Za-z0-9_.-]{1,100}$`)

// API holds the handlers' collaborators.
type API struct {
	Runner *previews.Runner
	Poller httpx.Poller
}

// Mount adds the routes.
func (a API) Mount(r *httpx.Router) {
	const path = "/v3/namespaces/:namespace/previews"
	read := httpx.Rule{Roles: access.Read}
	r.Add("GET /v3/preview-programs", read, func(c echo.Context) error {
		return c.JSON(http.StatusOK, map[string]any{"programs": preview.Programs()})
	})
	r.Add("POST "+path, read, a.start)
	r.Add("GET "+path, read, a.list)
	r.Add("GET "+path+"/:id/status", read, a.status)
	r.Add("POST "+path+"/:id/stop", read, a.stop)
	r.Add("GET "+path+"/:id/loggers", read, a.loggers)
	r.Add("GET "+path+"/:id/loggers/:name", read, a.logger)
	r.Add("GET "+path+"/:id/logs", read, a.logs)
	r.Add("GET "+path+"/:id/metrics", read, a.metrics)
}

func previewScope(c echo.Context) (previews.Scope, error) {
	caller := access.From(c.Request().Context())
	scope := previews.Scope{Namespace: service.PathParam(c, "namespace"), Owner: caller.Name(), AllOwners: caller.Has(access.Admin)}
	if !legalNamespace.MatchString(scope.Namespace) {
		return scope, problem.Invalid("Invalid namespace", "It has 1 to 100 letters, digits, dots, dashes or underscores.")
	}
	return scope, nil
}

func (a API) find(c echo.Context) (previews.Preview, error) {
	scope, err := previewScope(c)
	if err != nil {
		return previews.Preview{}, err
	}
	id, _ := uuid.Parse(service.PathParam(c, "id")) // no preview has the zero id
	return a.Runner.Get(c.Request().Context(), scope, id.String())
}

func (a API) start(c echo.Context) error {
	scope, err := previewScope(c)
	if err != nil {
		return err
	}
	var request previews.Request
	if request.Body, err = httpx.ReadJSON(c); err != nil {
		return err
	}
	if err := jsonbody.Decode(request.Body, &request); err != nil {
		return err
	}
	if request.Preview == nil {
		return jsonbody.Invalid(`It has no preview, such as {"programId":"data-operation"}.`)
	}
	id, err := a.Runner.Start(c.Request().Context(), scope, request)
	if err != nil {
		return err
	}
	c.Response().Header().Set(echo.HeaderLocation, "/v3/namespaces/"+scope.Namespace+"/previews/"+id+"/status")
	return c.JSON(http.StatusOK, map[string]string{"namespace": scope.Namespace, "application": id})
}

type previewBody struct {
	Namespace string          `json:"namespace"`
	ID        string          `json:"application"`
	Program   string          `json:"programId,omitempty"`
	Summary   string          `json:"summary,omitempty"`
	State     previews.State  `json:"previewStatus"`
	Failure   *string         `json:"failureMessage"`
	Submitted int64           `json:"submitTime"`
	Ended     int64           `json:"endTime,omitempty"`
	Request   json.RawMessage `json:"request,omitempty"`
}

func previewBodyOf(p previews.Preview) previewBody {
	body := previewBody{Namespace: p.Namespace, ID: p.ID, Program: p.Program, Summary: p.Summary, State: p.State, Submitted: p.Submitted, Ended: p.Ended}
	if p.Failure != "" {
		body.Failure = &p.Failure
	}
	return body
}

func (a API) list(c echo.Context) error {
	scope, err := previewScope(c)
	if err != nil {
		return err
	}
	page := httpx.PageOf(c, 100, 1000)
	if err := page.Err(); err != nil {
		return err
	}
	found, err := a.Runner.List(c.Request().Context(), scope, page.Cursor, page.Limit+1)
	if err != nil {
		return err
	}
	var next string
	if len(found) > page.Limit {
		found, next = found[:page.Limit], found[page.Limit-1].ID
	}
	return httpx.WritePage(c, page, "previews", found, previewBodyOf, next)
}

func (a API) status(c echo.Context) error {
	var found previews.Preview
	err := a.Poller.Until(c, func() (done bool, err error) {
		found, err = a.find(c)
		return found.State != previews.Running, err
	})
	if err != nil {
		return err
	}
	body := previewBodyOf(found)
	if body.Request, err = a.Runner.Request(c.Request().Context(), found); err != nil {
		return err
	}
	return c.JSON(http.StatusOK, body)
}

func (a API) stop(c echo.Context) error {
	found, err := a.find(c)
	if err == nil {
		err = a.Runner.Stop(c.Request().Context(), found)
	}
	if err != nil {
		return err
	}
	return c.NoContent(http.StatusOK)
}
