package inventory

import (
	"cmp"
	"errors"
	"maps"
	"net/http"
	"slices"

	"github.com/labstack/echo/v4"

	"example.com/ncmp/internal/problem"
	"example.com/ncmp/services/ncmp-gateway/internal/access"
	"example.com/ncmp/services/ncmp-gateway/internal/api/httpx"
	"example.com/ncmp/services/ncmp-gateway/internal/inventory"
	"example.com/ncmp/services/ncmp-gateway/internal/search"
)

// sourcesAtOnce bounds the YANG text that one answer holds in memory.
const sourcesAtOnce = 32

// modulesOf gives none for an unknown handle, as ONAP's clients expect.
func (a API) modulesOf(c echo.Context) ([]inventory.Module, error) {
	h, err := a.latestHandle(c)
	if p, ok := errors.AsType[*problem.Problem](err); ok && p.Status == http.StatusNotFound {
		return nil, nil
	}
	if err != nil {
		return nil, err
	}
	return a.Inventory.ModulesOf(c.Request().Context(), h)
}

// appendModule leaves its object open.
func appendModule(to []byte, m inventory.Module) []byte {
	return appendAfter(appendAfter(to, `{"moduleName":`, m.Name), `,"revision":`, m.Revision)
}

func (a API) getModules(c echo.Context) error {
	modules, err := a.modulesOf(c)
	if err != nil {
		return err
	}
	return httpx.WriteArray(c, modules, func(to []byte, m inventory.Module) []byte { return append(appendModule(to, m), '}') })
}

func (a API) getDefinitions(c echo.Context) error {
	query := httpx.Query(c)
	modules, err := a.modulesOf(c)
	if err := cmp.Or(query.Err(), err); err != nil {
		return err
	}
	if name, revision := query.Values["module-name"], query.Values["revision"]; name != "" {
		modules = slices.DeleteFunc(modules, func(m inventory.Module) bool { return m.Name != name || revision != "" && m.Revision != revision })
	}
	answer := httpx.NewArray(c)
	for some := range slices.Chunk(modules, sourcesAtOnce) {
		sources, err := a.Inventory.Sources(c.Request().Context(), some)
		if err != nil {
			return err
		}
		for _, m := range some {
			if err := answer.Add(func(to []byte) []byte {
				return append(appendAfter(appendModule(to, m), `,"content":`, sources[m.Key()]), '}')
			}); err != nil {
				return err
			}
		}
	}
	return answer.End()
}

func (a API) refreshModules(c echo.Context) error {
	q, err := readSearch(c, search.ForPlugins)
	if err != nil {
		return err
	}
	q.Scope = access.From(c.Request().Context()).Scope()
	handles, err := a.Inventory.Search(c.Request().Context(), q, inventory.Page{})
	if err != nil {
		return err
	}
	if err := a.Inventory.RefreshModules(c.Request().Context(), handles); err != nil {
		return err
	}
	type group struct {
		Tag     string   `json:"moduleSetTag"`
		Handles []string `json:"cmHandles"`
	}
	byTag, groups := map[string][]string{}, []group{}
	for _, h := range handles {
		byTag[h.ModuleSetTag] = append(byTag[h.ModuleSetTag], cmp.Or(h.AlternateID, h.ID))
	}
	for _, tag := range slices.Sorted(maps.Keys(byTag)) {
		groups = append(groups, group{tag, byTag[tag]})
	}
	return c.JSON(http.StatusOK, map[string][]group{"cmHandlesByModuleSetTag": groups})
}

func (a API) listModuleNames(c echo.Context) error {
	page := httpx.PageOf(c, 100, 100)
	if err := page.Err(); err != nil {
		return err
	}
	names, err := a.Inventory.ModuleNames(c.Request().Context(), page.Values["text"], page.Limit)
	if err != nil {
		return err
	}
	return c.JSON(http.StatusOK, append([]string{}, names...))
}
