package rest

import (
	"encoding/json"
	"net/http"
	"regexp"
	"time"

	"github.com/google/uuid"
	"github.com/labstack/echo/v4"

	"example.com/ncmp/pkg/preview"
	"example.com/ncmp/pkg/service"
	"example.com/ncmp/services/ncmp-gateway/internal/access"
	"example.com/ncmp/services/ncmp-gateway/internal/previews"
	"example.com/ncmp/services/ncmp-gateway/internal/problem"
)

const previewsPath = "/v3/namespaces/:namespace/previews"

var legalNamespace = regexp.MustCompile(`^[A-Za-z0-9_.-]{1,100}$`)

// Previews serves the routes of previews. All but a start go to the store, so any replica will do.
type Previews struct {
	Runner *previews.Runner
	// Draining ends waits, which would hold a shutdown up.
	Draining <-chan struct{}
}

// Mount adds the routes.
func (p Previews) Mount(e *echo.Echo) {
	e.GET("/v3/preview-programs", func(c echo.Context) error {
		return c.JSON(http.StatusOK, map[string]any{"programs": preview.Programs()})
	})
	e.POST(previewsPath, p.start)
	e.GET(previewsPath, p.list)
	e.GET(previewsPath+"/:id/status", p.status)
	e.POST(previewsPath+"/:id/stop", p.stop)
	e.GET(previewsPath+"/:id/loggers", p.loggers)
	e.GET(previewsPath+"/:id/loggers/:name", p.logger)
	e.GET(previewsPath+"/:id/logs", p.logs)
	e.GET(previewsPath+"/:id/metrics", p.metrics)
}

func previewScope(c echo.Context) (previews.Scope, error) {
	caller := access.From(c.Request().Context())
	scope := previews.Scope{Namespace: service.PathParam(c, "namespace"), Owner: caller.Name(), Everyones: caller.Has(access.Admin)}
	if !legalNamespace.MatchString(scope.Namespace) {
		return scope, problem.Invalid("Invalid namespace", "It has 1 to 100 letters, digits, dots, dashes or underscores.")
	}
	return scope, nil
}

func (p Previews) find(c echo.Context) (previews.Preview, error) {
	scope, err := previewScope(c)
	if err != nil {
		return previews.Preview{}, err
	}
	id, _ := uuid.Parse(service.PathParam(c, "id")) // no preview has the zero id
	return p.Runner.Get(c.Request().Context(), scope, id.String())
}

func (p Previews) start(c echo.Context) error {
	scope, err := previewScope(c)
	if err != nil {
		return err
	}
	var request previews.Request
	if request.Body, err = readJSON(c); err != nil {
		return err
	}
	if err := decodeBody(request.Body, &request); err != nil {
		return err
	}
	if request.Preview == nil {
		return unreadable(`It has no preview, such as {"programId":"data-operation"}.`)
	}
	id, err := p.Runner.Start(c.Request().Context(), scope, request)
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
	State     previews.State  `json:"previewStatus"`
	Failure   *string         `json:"failureMessage"`
	Submitted int64           `json:"submitTime"`
	Ended     int64           `json:"endTime,omitempty"`
	Request   json.RawMessage `json:"request,omitempty"`
}

func previewBodyOf(p previews.Preview) previewBody {
	body := previewBody{Namespace: p.Namespace, ID: p.ID, Program: p.Program, State: p.State, Submitted: p.Submitted, Ended: p.Ended}
	if p.Failure != "" {
		body.Failure = &p.Failure
	}
	return body
}

func (p Previews) list(c echo.Context) error {
	scope, err := previewScope(c)
	if err != nil {
		return err
	}
	page, err := pageOf(c, 1000)
	if err != nil {
		return err
	}
	found, err := p.Runner.List(c.Request().Context(), scope, page.cursor, page.limit+1)
	if err != nil {
		return err
	}
	var next string
	if len(found) > page.limit {
		found, next = found[:page.limit], found[page.limit-1].ID
	}
	return writePage(c, page, "previews", found, previewBodyOf, next)
}

func (p Previews) status(c echo.Context) error {
	wait, err := waitOf(c)
	if err != nil {
		return err
	}
	until := time.Now().Add(wait)
	found, err := p.find(c)
	for turn := 1; err == nil && found.State == previews.Running && time.Now().Before(until); turn++ {
		if !(Progress{Draining: p.Draining}).pause(c, turn, time.Until(until)) {
			break
		}
		found, err = p.find(c)
	}
	if err != nil {
		return err
	}
	body := previewBodyOf(found)
	if body.Request, err = p.Runner.Request(c.Request().Context(), found); err != nil {
		return err
	}
	return c.JSON(http.StatusOK, body)
}

func (p Previews) stop(c echo.Context) error {
	found, err := p.find(c)
	if err == nil {
		err = p.Runner.Stop(c.Request().Context(), found)
	}
	if err != nil {
		return err
	}
	return c.NoContent(http.StatusOK)
}
