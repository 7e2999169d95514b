package rest

import (
	"cmp"
	"maps"
	"net/url"
	"strconv"

	"github.com/labstack/echo/v4"

	"example.com/ncmp/services/ncmp-gateway/internal/access"
	"example.com/ncmp/services/ncmp-gateway/internal/inventory"
	"example.com/ncmp/services/ncmp-gateway/internal/problem"
)

// A listing is what a search route was asked for.
type listing struct {
	query                     inventory.Query
	page                      inventory.Page
	alternateIDs, withPrivate bool
	// owned are the handles whose private properties the caller may know.
	owned inventory.Scope
}

// A listFormat adds the handles that were found to the answer.
type listFormat func(*arrayAnswer, []*inventory.Handle, listing, inventory.Trust) error

func (a *API) search(api audience, format listFormat) echo.HandlerFunc {
	return func(c echo.Context) error {
		query, err := queryOf(c)
		if err != nil {
			return err
		}
		l, err := parseListing(query, api)
		if err != nil {
			return err
		}
		if l.query, err = readSearch(c, api); err != nil {
			return err
		}
		return a.list(c, query, l, format)
	}
}

func (a *API) listOfPlugin(c echo.Context) error {
	query, err := queryOf(c)
	if err != nil {
		return err
	}
	plugin := query.Get("dmi-plugin-identifier")
	if plugin == "" {
		return missingParameter("dmi-plugin-identifier")
	}
	l, err := parseListing(query, forPlugins)
	if err != nil {
		return err
	}
	l.query.Plugins = []string{plugin}
	return a.list(c, query, l, references)
}

func parseListing(query url.Values, api audience) (l listing, err error) {
	if l.alternateIDs, err = flagOf(query, "outputAlternateId"); err != nil {
		return l, err
	}
	if api == forPlugins {
		if l.withPrivate, err = flagOf(query, "outputDmiProperties"); err != nil {
			return l, err
		}
	}
	limit, err := strconv.ParseUint(cmp.Or(query.Get("limit"), "0"), 10, 30)
	if err != nil || limit == 0 && query.Has("limit") {
		return l, problem.Invalid("The query cannot be read", "limit must be a whole number from 1 to a billion.")
	}
	after, err := strconv.ParseUint(cmp.Or(query.Get("cursor"), "0"), 10, 62)
	if err != nil {
		return l, problem.Invalid("The query cannot be read", "cursor must be as the Link header of the last page gave it.")
	}
	l.page = inventory.Page{After: int64(after), Limit: int(limit)}
	return l, nil
}

func (a *API) list(c echo.Context, query url.Values, l listing, format listFormat) error {
	if l.withPrivate || len(l.query.Private) > 0 {
		if err := askForPrivate(c); err != nil {
			return err
		}
		// A condition must not be a way to guess those of others.
		if l.owned = access.From(c.Request().Context()).Scope(); len(l.query.Private) > 0 {
			l.query.Scope = l.owned
		}
	}
	page := l.page
	if page.Limit > 0 {
		page.Limit++ // to see whether another page follows
	}
	handles, err := a.Inventory.Search(c.Request().Context(), l.query, page)
	if err != nil {
		return err
	}
	if page.Limit > 0 && len(handles) == page.Limit {
		handles = handles[:l.page.Limit]
		next := maps.Clone(query)
		next.Set("cursor", strconv.FormatInt(handles[len(handles)-1].Serial, 10))
		c.Response().Header().Set("Link", "<"+c.Path()+"?"+next.Encode()+`>; rel="next"`)
	}
	answer := newArrayAnswer(c)
	if err := format(answer, handles, l, a.Inventory.Trust()); err != nil {
		return err
	}
	return answer.end()
}

func handlesAs(format handleFormat) listFormat {
	return func(answer *arrayAnswer, handles []*inventory.Handle, l listing, trust inventory.Trust) error {
		for _, h := range handles {
			if err := answer.add(func(to []byte) []byte { return format(to, h, trust, l.withPrivate && l.owned.Covers(h.Plugins)) }); err != nil {
				return err
			}
		}
		return nil
	}
}

// references follows upstream, where one "" stands for all handles without an
// alternate id, and a search by modules leaves them out.
func references(answer *arrayAnswer, handles []*inventory.Handle, l listing, _ inventory.Trust) error {
	skipBlank := len(l.query.Modules) > 0
	for _, h := range handles {
		reference := h.ID
		if l.alternateIDs {
			reference = h.AlternateID
		}
		if reference == "" && skipBlank {
			continue
		}
		skipBlank = skipBlank || reference == ""
		if err := answer.add(func(to []byte) []byte { return appendAfter(to, "", reference) }); err != nil {
			return err
		}
	}
	return nil
}
