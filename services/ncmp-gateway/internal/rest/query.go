package rest

import (
	"net/url"
	"strings"
	"unicode/utf8"

	"github.com/labstack/echo/v4"

	"example.com/ncmp/services/ncmp-gateway/internal/problem"
)

// parseQuery takes a raw ";" as text, as the options syntax needs. net/url alone refuses it.
func parseQuery(raw string) (url.Values, error) {
	query, err := url.ParseQuery(strings.ReplaceAll(raw, ";", "%3B"))
	if err != nil {
		return nil, problem.Invalid("The query cannot be read", "%v. A percent sign must be written %%25.", err)
	}
	for name, values := range query {
		if len(values) > 1 {
			return nil, problem.Invalid("The query cannot be read", "It gives %q more than once.", name)
		}
		if !utf8.ValidString(values[0]) {
			return nil, problem.Invalid("The query cannot be read", "The value of %q is not UTF-8.", name)
		}
	}
	return query, nil
}

func queryOf(c echo.Context) (url.Values, error) {
	return parseQuery(c.Request().URL.RawQuery)
}

func missingParameter(name string) error {
	return problem.Invalid("Required parameter '"+name+"' is missing", "Add it to the query.")
}

// flagOf takes the words for true and false that Spring does. An absent or empty flag is false.
func flagOf(query url.Values, name string) (bool, error) {
	switch strings.ToLower(strings.TrimSpace(query.Get(name))) {
	case "true", "on", "yes", "1":
		return true, nil
	case "false", "off", "no", "0", "":
		return false, nil
	}
	return false, problem.Invalid("The query cannot be read", "%s must be true or false.", name)
}

// headerOf returns a header that is passed on to plugins, with its lines joined.
func headerOf(c echo.Context, name string) string {
	return strings.ToValidUTF8(strings.Join(c.Request().Header.Values(name), ", "), "")
}
