package rest

import (
	"cmp"
	"net/http"
	"net/url"
	"slices"
	"strconv"
	"strings"

	"github.com/labstack/echo/v4"

	"example.com/ncmp/services/ncmp-gateway/internal/problem"
)

// A pageRequest is the query of a route that is always paged.
type pageRequest struct {
	url.Values
	limit  int
	cursor string
}

func pageOf(c echo.Context, maxLimit int) (pageRequest, error) {
	query, err := queryOf(c)
	if err != nil {
		return pageRequest{}, err
	}
	limit, err := strconv.Atoi(cmp.Or(query.Get("limit"), "100"))
	if err != nil || limit < 1 || limit > maxLimit {
		return pageRequest{}, problem.Invalid("The query cannot be read", "limit must be a whole number from 1 to %d.", maxLimit)
	}
	for name := range query {
		if strings.ContainsRune(query.Get(name), 0) {
			return pageRequest{}, problem.Invalid("The query cannot be read", "The value of %q has a NUL character.", name)
		}
	}
	return pageRequest{query, limit, query.Get("cursor")}, nil
}

// choice returns a filter that is absent or one of some words.
func (p pageRequest) choice(name string, words ...string) (string, error) {
	word := strings.ToLower(p.Get(name))
	if word != "" && !slices.Contains(words, word) {
		return "", problem.Invalid("The query cannot be read", "%s must be one of %s.", name, strings.Join(words, ", "))
	}
	return word, nil
}

// writePage answers {"<name>":[...]}, with the cursor of a further page in "next" and in a Link header.
func writePage[T, B any](c echo.Context, page pageRequest, name string, items []T, bodyOf func(T) B, next string) error {
	bodies := make([]B, len(items))
	for i, item := range items {
		bodies[i] = bodyOf(item)
	}
	body := map[string]any{name: bodies}
	if next != "" {
		body["next"] = next
		page.Set("cursor", next)
		c.Response().Header().Set("Link", "<"+c.Request().URL.EscapedPath()+"?"+page.Encode()+`>; rel="next"`)
	}
	return c.JSON(http.StatusOK, body)
}
