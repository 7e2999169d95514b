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
	Owner   string    `json:"owner,omitempty"`
	Updated time.Time `json:"updated"`
}

func bodyOf(d *ncmpv1.Definition) definitionBody {
	body := definitionBody{Name: d.GetName(), Query: d.GetQuery(), Owner: d.GetOwner(), Updated: d.GetUpdated().AsTime()}
	_ = json.Unmarshal(d.GetChecks(), &body.checks) // a selection has none
	return body
}

func nameOf(c echo.Context) (string, error) {
	name := service.PathParam(c, "name")
	if !legalName.MatchString(name) {
		return "", problem.Invalid("The name is invalid", "It takes up to 64 letters, digits, dots, hyphens and underscores, and starts with a letter or digit.")
	}
	return name, nil
}

func (d definitions) list(c echo.Context) error {
	found, err := ask(c, d.Manager.ListDefinitions, &ncmpv1.ListDefinitionsRequest{Kind: d.kind})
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
	found, err := ask(c, d.Manager.ListDefinitions, &ncmpv1.ListDefinitionsRequest{Kind: d.kind, Name: name})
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
		members = append(members, "rules", "ignore")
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
