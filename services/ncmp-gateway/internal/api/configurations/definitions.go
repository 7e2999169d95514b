package configurations

import (
	"encoding/json"
	"net/http"
	"regexp"
	"time"

	"github.com/labstack/echo/v4"

	"example.com/ncmp/internal/jsonbody"
	"example.com/ncmp/internal/problem"
	"example.com/ncmp/pkg/service"
	ncmpv1 "example.com/ncmp/proto/ncmp/v1"
	"example.com/ncmp/services/ncmp-gateway/internal/api/httpx"
)

// The kinds of definition.
const (
	selection = "selection"
	baseline  = "baseline"
)

var legalName = regexp.MustCompile(`^[A-Za-z0-9][A-Za-z0-9._-]{0,63}$`)

// definitions serves the routes of one kind.
type definitions struct {
	API
	kind string
}

type definitionBody struct {
	Name  string          `json:"name"`
	Query json.RawMessage `json:"targetQuery"`
	checks
	Owner   string       `json:"owner,omitempty"`
	Updated time.Time    `json:"updated"`
	Counts  []countsBody `json:"counts,omitempty"`
}

type countsBody struct {
	Time      time.Time `json:"time"`
	Compliant int32     `json:"compliant"`
	Deviating int32     `json:"deviating"`
	Unchecked int32     `json:"unchecked"`
}

func bodyOf(d *ncmpv1.Definition) definitionBody {
	body := definitionBody{Name: d.GetName(), Query: d.GetQuery(), Owner: d.GetOwner(), Updated: d.GetUpdated().AsTime()}
	_ = json.Unmarshal(d.GetChecks(), &body.checks) // a selection has none
	for _, c := range d.GetCounts() {
		body.Counts = append(body.Counts, countsBody{c.GetTime().AsTime(), c.GetCompliant(), c.GetDeviating(), c.GetUnchecked()})
	}
	return body
}

func nameOf(c echo.Context) (string, error) {
	name := service.PathParam(c, "name")
	if !legalName.MatchString(name) {
		return "", problem.Invalid("The name is invalid", "It takes up to 64 letters, digits, dots, hyphens and underscores, and starts with a letter or digit.")
	}
	return name, nil
}

// find takes "" for all.
func (d definitions) find(c echo.Context, name string) (*ncmpv1.ListDefinitionsResponse, error) {
	query := httpx.PageOf(c, 0, 1000)
	list := &ncmpv1.ListDefinitionsRequest{Kind: d.kind, Name: name, Samples: int32(query.Number("samples", 0, 1000)), DeviatingHandleId: query.Values["deviatingDevice"]}
	if err := query.Err(); err != nil {
		return nil, err
	}
	return ask(c, d.Manager.ListDefinitions, list)
}

func (d definitions) list(c echo.Context) error {
	found, err := d.find(c, "")
	if err != nil {
		return err
	}
	bodies := []definitionBody{}
	for _, definition := range found.GetDefinitions() {
		bodies = append(bodies, bodyOf(definition))
	}
	return c.JSON(http.StatusOK, map[string]any{d.kind + "s": bodies})
}

func (d definitions) get(c echo.Context) error {
	name, err := nameOf(c)
	if err != nil {
		return err
	}
	found, err := d.find(c, name)
	if err != nil {
		return err
	}
	return c.JSON(http.StatusOK, bodyOf(found.GetDefinitions()[0]))
}

func (d definitions) put(c echo.Context) error {
	name, err := nameOf(c)
	if err != nil {
		return err
	}
	// What a GET returns can be sent back.
	members := []string{"name", "owner", "updated"}
	if d.kind == baseline {
		members = append(members, "rules", "ignore", "counts")
	}
	var body checks
	choice, err := d.readBody(c, &body, members...)
	if err != nil {
		return err
	}
	if choice.GetQuery() == nil {
		return jsonbody.Invalid("A %s needs a targetQuery; {} is every device.", d.kind)
	}
	definition := &ncmpv1.Definition{Kind: d.kind, Name: name, Query: choice.GetQuery(), Checks: body.encode()}
	stored, err := ask(c, d.Manager.PutDefinition, &ncmpv1.PutDefinitionRequest{Definition: definition})
	if err != nil {
		return err
	}
	if stored.GetCreated() {
		return c.JSON(http.StatusCreated, bodyOf(stored.GetDefinition()))
	}
	return c.JSON(http.StatusOK, bodyOf(stored.GetDefinition()))
}

func (d definitions) delete(c echo.Context) error {
	name, err := nameOf(c)
	if err == nil {
		_, err = ask(c, d.Manager.DeleteDefinition, &ncmpv1.DeleteDefinitionRequest{Kind: d.kind, Name: name})
	}
	if err != nil {
		return err
	}
	return c.NoContent(http.StatusNoContent)
}
