package provmns

import (
	"net/url"
	"slices"
	"strconv"
	"strings"

	"example.com/ncmp/internal/problem"
)

var scopeTypes = []string{"BASE_ONLY", "BASE_NTH_LEVEL", "BASE_SUBTREE", "BASE_ALL"}

// ReadQuery returns the query that a plugin gets for a GET, with its question mark: the parameters that ProvMnS defines, and no others.
func ReadQuery(raw string) (string, error) {
	given, err := url.ParseQuery(strings.ReplaceAll(raw, ";", "%3B"))
	if err != nil {
		return "", problem.Invalid("The query cannot be read", "%v. A percent sign must be written %%25.", err)
	}
	if scope := given.Get("scopeType"); scope != "" && !slices.Contains(scopeTypes, scope) {
		return "", problem.Invalid("The query cannot be read", "scopeType must be one of %s.", strings.Join(scopeTypes, ", "))
	}
	if _, err := strconv.Atoi(given.Get("scopeLevel")); err != nil && given.Get("scopeLevel") != "" {
		return "", problem.Invalid("The query cannot be read", "scopeLevel must be a whole number.")
	}
	var query strings.Builder
	separator := "?"
	for _, name := range []string{"scopeType", "scopeLevel", "filter", "attributes", "fields", "dataNodeSelector"} {
		// An empty list asks for no attributes, which is not the same as none asking for all.
		if value := strings.Join(given[name], ","); value != "" || given.Has(name) && (name == "attributes" || name == "fields") {
			query.WriteString(separator + name + "=" + strings.ReplaceAll(url.QueryEscape(value), "+", "%20"))
			separator = "&"
		}
	}
	return query.String(), nil
}
