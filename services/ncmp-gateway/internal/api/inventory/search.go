package inventory

import (
	"cmp"
	"slices"
	"strconv"

	"github.com/labstack/echo/v4"

	"example.com/ncmp/services/ncmp-gateway/internal/access"
	"example.com/ncmp/services/ncmp-gateway/internal/api/httpx"
	"example.com/ncmp/services/ncmp-gateway/internal/inventory"
	"example.com/ncmp/services/ncmp-gateway/internal/search"
)

const maxSearchLimit = 1 << 30

// search serves a search route. With a nil format it lists ids.
func (a API) search(audience search.Audience, format handleFormat) echo.HandlerFunc {
	return func(c echo.Context) error {
		query, err := readSearch(c, audience)
		if err != nil {
			return err
		}
		return a.list(c, httpx.PageOf(c, 0, maxSearchLimit), query, audience, format)
	}
}

func readSearch(c echo.Context, audience search.Audience) (inventory.Query, error) {
	body, err := httpx.ReadJSON(c)
	if err != nil {
		return inventory.Query{}, err
	}
	return search.Parse(body, audience)
}

func (a API) listOfPlugin(c echo.Context) error {
	page := httpx.PageOf(c, 0, maxSearchLimit)
	return a.list(c, page, inventory.Query{Plugins: []string{page.Required("dmi-plugin-identifier")}}, search.ForPlugins, nil)
}

func (a API) list(c echo.Context, page httpx.Page, query inventory.Query, audience search.Audience, format handleFormat) error {
	alternateIDs, withPrivate := page.Flag("outputAlternateId"), audience == search.ForPlugins && page.Flag("outputDmiProperties")
	format, counted := format.withPlugins(page.Flag("outputPlugins")), page.Flag("count")
	wanted := inventory.Page{After: int64(page.Number("cursor", 0, 1<<62))}
	if err := cmp.Or(page.Err(), checkPrivate(c, withPrivate || len(query.Private) > 0)); err != nil {
		return err
	}
	owned := access.From(c.Request().Context()).Scope()
	if len(query.Private) > 0 {
		query.Scope = owned // a condition must not be a way to guess the private properties of others
	}
	if page.Limit > 0 {
		wanted.Limit = page.Limit + 1 // to see whether another page follows
	}
	searched := wanted
	if counted {
		searched = inventory.Page{}
	}
	handles, err := a.Inventory.Search(c.Request().Context(), query, searched)
	if err != nil {
		return err
	}
	if counted {
		httpx.SetTotal(c, len(handles))
		handles = slices.DeleteFunc(handles, func(h *inventory.Handle) bool { return h.Serial <= wanted.After })
	}
	if page.Limit > 0 && len(handles) > page.Limit {
		handles = handles[:page.Limit]
		page.LinkNext(c, strconv.FormatInt(handles[page.Limit-1].Serial, 10))
	}
	if format == nil {
		return writeReferences(c, handles, alternateIDs, len(query.Modules) > 0)
	}
	trust := a.Inventory.Trust()
	return httpx.WriteArray(c, handles, func(to []byte, h *inventory.Handle) []byte {
		return format(to, h, trust, withPrivate && owned.Covers(h.Plugins))
	})
}

// writeReferences follows ONAP, where one "" stands for all handles without an
// alternate id, and a search by modules leaves them out.
func writeReferences(c echo.Context, handles []*inventory.Handle, alternateIDs, skipBlank bool) error {
	references := make([]string, 0, len(handles))
	for _, h := range handles {
		switch {
		case !alternateIDs:
			references = append(references, h.ID)
		case h.AlternateID != "" || !skipBlank:
			references, skipBlank = append(references, h.AlternateID), skipBlank || h.AlternateID == ""
		}
	}
	return httpx.WriteArray(c, references, func(to []byte, reference string) []byte { return appendAfter(to, "", reference) })
}
