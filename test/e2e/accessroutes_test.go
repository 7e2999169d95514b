package e2e

import (
	"net/http"
	"regexp"
	"slices"
	"strings"
	"testing"

	"github.com/stretchr/testify/assert"
	"github.com/stretchr/testify/require"

	"example.com/ncmp/test/stack"
)

// testRoutes walks the route table of a running gateway, which logs it at level debug.
func (l *locked) testRoutes(t *testing.T) {
	type route struct {
		Method, Path string
		Roles        []string
	}
	gateway := l.Gateways[:1]
	stack.Await(t, "the route table", func() bool { return len(logged[route](t, gateway, "end of routes")) > 0 })
	assert.Empty(t, logged[route](t, gateway, "route without a rule"), "add them with Router.Add")

	document, err := stack.APIDocument()
	require.NoError(t, err)
	parameter := regexp.MustCompile(`:\w+|\{\w+\}|\*`)
	var served, described []string
	for path, item := range document.Paths.Map() {
		for method := range item.Operations() {
			described = append(described, method+" "+parameter.ReplaceAllString(path, "x"))
		}
	}
	openToAll := regexp.MustCompile(`^/($|ui|actuator|swagger-ui|api/v1/time-skew|services/spike)`)
	rolesOf := map[string][]string{"none": nil, "read": {"read"}, "write": {"read", "write"}, "acme": {"plugin"}, "admin": {"read", "write", "plugin", "admin"}}
	rules := map[string][]string{}
	for _, r := range logged[route](t, gateway, "route") {
		path := parameter.ReplaceAllString(r.Path, "x")
		name := r.Method + " " + path
		assert.Equal(t, openToAll.MatchString(path), len(r.Roles) == 0, "whether %s needs no login", name)
		// The file leaves out the page that shows it, the console, and the HEAD that each of ONAP's routes has beside its GET.
		if path == "/" || strings.HasPrefix(path, "/swagger-ui") || strings.HasPrefix(path, "/ui") || r.Method == http.MethodHead && !slices.Contains(described, name) {
			continue
		}
		served, rules[name] = append(served, name), r.Roles
		assert.Equal(t, len(r.Roles) > 0, l.Do(t, r.Method, path, nil).Status == 401, "%s without a login", name)
		for client, has := range rolesOf {
			allowed := len(r.Roles) == 0 || slices.ContainsFunc(has, func(role string) bool { return slices.Contains(r.Roles, role) })
			assert.Equal(t, allowed, l.as(t, client, r.Method, path, nil).Status != 403, "%s as %s", name, client)
		}
	}
	assert.ElementsMatch(t, described, served, "the OpenAPI file, and the routes")

	for name, roles := range rules {
		switch isGet := strings.HasPrefix(name, get); {
		case strings.Contains(name, "/dead-letters"), strings.Contains(name, "/import/"), strings.HasSuffix(name, "v1/export"):
			assert.Equal(t, []string{"admin"}, roles, name)
		case strings.HasSuffix(name, "/data-sync"):
			assert.Equal(t, []string{"write", "plugin"}, roles, name)
		case regexp.MustCompile(`/ncmp/v1/ch/x/data|/ProvMnS/|/actions/|/write$`).MatchString(name) && !isGet:
			assert.Equal(t, []string{"write"}, roles, name)
		case strings.Contains(name, "/ncmpInventory/") && !isGet && !strings.Contains(name, "search"):
			assert.Equal(t, []string{"plugin"}, roles, name)
		case strings.Contains(name, "/ds/"), strings.Contains(name, "/ProvMnS/"), strings.Contains(name, "/requests"), strings.Contains(name, "/subscriptions"):
			assert.Equal(t, []string{"read"}, roles, name)
		}
	}
}

func (l *locked) testCopies(t *testing.T) {
	const selection = stack.Configurations + "/selections/mine"
	assert.Equal(t, 1, l.as(t, "read", post, stack.Configurations+"/sync", object{"targetIds": []string{"device-7"}}).Report().Count("copied"))
	l.as(t, "write", patch, stack.DataPath("device-7", "radio:node/cell=1"), powerBody(1)).Expect(200)
	changes := stack.AwaitValue(t, "the change", func() ([]stack.ChangedLeaf, bool) {
		changes := l.Diff(t, "device-7", "", "Authorization", basic("read", clientPassword))
		return changes, len(changes) > 0
	})
	assert.Equal(t, "write", changes[0].Cause.Client)

	body := object{"targetQuery": atSite("nowhere")}
	l.as(t, "read", put, selection, body).Expect(403)
	assert.Contains(t, l.as(t, "write", put, selection, body).Expect(201).Body, `"owner":"write"`)
	l.as(t, "other", del, selection, nil).Expect(403)
	l.as(t, "admin", del, selection, nil).Expect(204)
}
