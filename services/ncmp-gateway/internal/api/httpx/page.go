package httpx

import (
	"cmp"
	"net/http"
	"net/url"
	"strconv"
	"strings"

	"github.com/labstack/echo/v4"

	"example.com/ncmp/services/ncmp-gateway/internal/params"
)

// Query parses the request's query.
func Query(c echo.Context) *params.Set {
	return params.ParseQuery(c.Request().URL.RawQuery)
}

// Page is the query of a paged route.
type Page struct {
	*params.Set
	Limit  int
	Cursor string
}

// PageOf reads limit and cursor. Check Err once the route's filters are read too.
func PageOf(c echo.Context, defaultLimit, maxLimit int) Page {
	query := Query(c)
	for name, value := range query.Values {
		if strings.ContainsRune(value, 0) {
			query.Failf("The value of %q has a NUL character.", name)
		}
	}
	return Page{query, cmp.Or(query.Number("limit", 1, maxLimit), defaultLimit), query.Values["cursor"]}
}

// LinkNext points the Link header at the page that starts at a cursor.
func (p Page) LinkNext(c echo.Context, cursor string) {
	next := url.Values{}
	for name, value := range p.Values {
		next.Set(name, value)
	}
	next.Set("cursor", cursor)
	c.Response().Header().Set("Link", "<"+c.Request().URL.EscapedPath()+"?"+next.Encode()+`>; rel="next"`)
}

// WritePage answers {"<name>":[...]}, with the cursor of a further page in "next" and in a Link header.
func WritePage[T, B any](c echo.Context, page Page, name string, items []T, bodyOf func(T) B, next string) error {
	bodies := make([]B, len(items))
	for i, item := range items {
		bodies[i] = bodyOf(item)
	}
	body := map[string]any{name: bodies}
	if next != "" {
		body["next"] = next
		page.LinkNext(c, next)
	}
	return c.JSON(http.StatusOK, body)
}

// HeaderTotal has the number of a list's items on all of its pages.
const HeaderTotal = "X-Total-Count"

// SetTotal sets HeaderTotal.
func SetTotal(c echo.Context, total int) {
	c.Response().Header().Set(HeaderTotal, strconv.Itoa(total))
}
