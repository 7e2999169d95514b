package e2e

import (
	"io"
	"net/http"
	"testing"

	"github.com/stretchr/testify/assert"
	"github.com/stretchr/testify/require"

	"example.com/ncmp/test/stack"
)

// test/console has the tests that need a browser.
func (l *locked) testConsole(t *testing.T) {
	gateway := l.Gateways[0]
	visit := func(client, method, path string, headers ...string) (int, string) {
		request, err := http.NewRequest(method, gateway.URL()+path, nil)
		require.NoError(t, err)
		if client != "" {
			request.SetBasicAuth(client, clientPassword)
		}
		if len(headers) > 0 {
			request.Header.Set(headers[0], headers[1])
		}
		response, err := gateway.HTTPS.RoundTrip(request)
		require.NoError(t, err)
		defer response.Body.Close()
		page, err := io.ReadAll(response.Body)
		require.NoError(t, err)
		if response.StatusCode == http.StatusOK {
			assert.Contains(t, response.Header.Get("Content-Security-Policy"), "frame-ancestors 'none'")
		}
		assert.Equal(t, response.StatusCode == 401, response.Header.Get("WWW-Authenticate") != "")
		return response.StatusCode, string(page)
	}
	id := l.as(t, "write", get, stack.DataPath("device-1", "/")+"&keep=true", nil).RequestID()
	request := "/ui/requests/" + id

	for _, c := range []struct {
		method, path                     string
		nobody, plugin, other, own, root int
	}{
		{get, "/ui", 401, 200, 200, 200, 200},
		{get, "/ui/inventory?text=device", 401, 200, 200, 200, 200},
		{get, "/ui/handle?id=device-1", 401, 200, 200, 200, 200},
		{get, "/ui/requests", 401, 403, 200, 200, 200},
		{get, request, 401, 403, 404, 200, 200},
		{get, request + "/targets", 401, 403, 404, 200, 200},
		{post, request + "/cancel", 401, 403, 404, 303, 303},
		{get, "/ui/subscriptions", 401, 403, 200, 200, 200},
		{get, "/ui/subscription?id=absent", 401, 403, 404, 404, 404},
		{get, "/ui/previews", 401, 403, 200, 200, 200},
		{get, "/ui/previews/default/absent", 401, 403, 404, 404, 404},
		{get, "/ui/dead-letters", 401, 403, 403, 403, 200},
		{get, "/ui/dead-letters/0-999", 401, 403, 403, 403, 404},
		{post, "/ui/dead-letters/0-999/replay", 401, 403, 403, 403, 404},
		{get, request + "/results/1", 401, 403, 404, 200, 200},
		{get, "/ui/rollouts", 401, 403, 200, 200, 200},
		{get, "/ui/queries?path=//cell", 401, 403, 200, 200, 200},
		{get, "/ui/audits", 401, 403, 200, 200, 200},
		{get, "/ui/absent", 404, 404, 404, 404, 404},
	} {
		for client, expected := range map[string]int{"": c.nobody, "acme": c.plugin, "other": c.other, "write": c.own, "admin": c.root} {
			status, page := visit(client, c.method, c.path)
			assert.Equal(t, expected, status, "%s %s as %q: %s", c.method, c.path, client, page)
			if client == "other" && c.path != request+"/cancel" {
				assert.NotContains(t, page, id, c.path)
			}
		}
	}
	_, overview := visit("write", get, "/ui")
	assert.Contains(t, overview, id)

	for _, from := range [][]string{{"Sec-Fetch-Site", "cross-site"}, {"Sec-Fetch-Site", "same-site"}, {"Origin", "https://other.example"}} {
		for path, method := range map[string]string{request + "/cancel": post, stack.RequestPath(id) + "/cancel": post, stack.DataPath("device-1", "/"): get} {
			status, page := visit("admin", method, path, from...)
			assert.Equal(t, 403, status, "%s with %v", path, from)
			assert.Contains(t, page, "NCMP_TRUSTED_ORIGINS")
		}
		if from[0] != "Origin" { // a link has none
			_, page := visit("admin", get, "/ui/handle?id=device-1&live=running", from...)
			assert.Contains(t, page, "Cross-site request refused")
		}
		status, _ := visit("admin", get, request, from...)
		assert.Equal(t, 200, status, "a link to a page works from anywhere")
	}
	l.as(t, "admin", post, stack.RequestPath(id)+"/cancel", nil, "Sec-Fetch-Site", "cross-site", "Origin", "https://portal.example").Expect(200)
}
