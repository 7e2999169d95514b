package console

import (
	"fmt"
	"net/http"
	"net/http/httptest"
	"os"
	"path/filepath"
	"slices"
	"testing"
	"time"

	"github.com/stretchr/testify/assert"
	"github.com/stretchr/testify/require"
	"golang.org/x/crypto/bcrypt"

	"example.com/ncmp/test/stack"
)

func startGuarded(t *testing.T, env ...string) (gateway *stack.Process) {
	s := stack.New(t, stack.Options{Env: env})
	slices.Concat(s.Gateways, s.Forwarders).Start()
	return s.Gateways[0]
}

func TestSigningIn(t *testing.T) {
	authority, certs, key := stack.NewAuthority(t), t.TempDir(), stack.NewKey(t)
	authority.Save(certs, "ncmp")
	issuer := stack.NewIssuer(t, authority)
	issuer.Key.Store(key)
	gateway := startGuarded(t, append(stack.TLSFiles(certs, "NCMP_OIDC", "CA"),
		"NCMP_AUTH=oidc", "NCMP_OIDC_ISSUER="+issuer.URL, "NCMP_OIDC_AUDIENCE=ncmp", "NCMP_OIDC_CLIENT_CLAIM=azp", "NCMP_OIDC_ROLES_CLAIM=realm.roles",
		"NCMP_OIDC_CONSOLE_CLIENT_ID=console", "NCMP_RATE_LIMIT=1")...)
	b := newBrowser(t, gateway.URL())

	b.open("/ui/requests")
	b.looks("sign-in")
	b.press("a.button")
	b.enter("[name=name]", "ada")
	b.sees(`Previews ada read Sign out .* Requests You see only those of ada`)
	b.open("/ui/requests/00000000-0000-4000-8000-000000000000")
	b.sees(`It is another client's`)
	b.open("/ui")
	b.sees(`0 handles .* No async request`) // three calls, at a rate of one a second
	b.press("header button")
	b.sees(`Or paste an access token`)
	b.open("/ui/callback?code=stolen&state=")
	b.sees(`was not started in this browser`)

	b.open("/ui/requests")
	b.enter("[name=token]", issuer.Token(t, key, object{"exp": time.Now().Add(-time.Hour).Unix()}))
	b.sees(`Sign in .*expired`)
	b.enter("[name=token]", " "+issuer.Token(t, key, object{"realm": object{"roles": []string{"ncmp-read"}}})+" ")
	b.sees(`Sign out .* Requests .* No request matches`)
	assert.Empty(t, b.evaluate("document.cookie"))
	b.open("/ncmp/v1/requests")
	b.sees(`401 UNAUTHORIZED`)
	b.open("/ui/dead-letters")
	b.sees(`role admin`)
	b.press("header button")
	b.sees(`Or paste an access token`)
	b.enter("[name=token]", `{"access_token":"a"}`)
	b.sees(`Paste the access token alone`)
}

func TestAnotherSiteCannotUseARememberedPassword(t *testing.T) {
	hash, err := bcrypt.GenerateFromPassword([]byte("secret"), bcrypt.MinCost)
	require.NoError(t, err)
	clients := filepath.Join(t.TempDir(), "clients.yaml")
	require.NoError(t, os.WriteFile(clients, fmt.Appendf(nil, "clients: [{name: root, passwordHash: %q, roles: [admin]}]", hash), 0o600))
	gateway := startGuarded(t, "NCMP_AUTH=basic", "NCMP_AUTH_CLIENTS_FILE="+clients)
	b := newBrowser(t, "http://root:secret@"+gateway.HTTP)
	b.open("/ui")
	b.sees(`0 handles`)
	gateway.Do(t, http.MethodPost, "/ncmpInventory/v1/ch", object{"dmiPlugin": "http://" + stack.FreeAddress(), "createdCmHandles": []object{{"cmHandle": "a"}}},
		"Authorization", "Basic cm9vdDpzZWNyZXQ=").Expect(200)
	b.sees(`1 handles`)

	other := httptest.NewServer(http.HandlerFunc(func(w http.ResponseWriter, r *http.Request) {
		fmt.Fprintf(w, `<!DOCTYPE html><form method="post" action="%s%s"><button>Win a prize</button></form>`, gateway.URL(), r.URL.Path)
	}))
	defer other.Close()
	b.origin = other.URL
	for _, path := range []string{"/ui/dead-letters/0-0/replay", "/ui/sign-in", "/ncmp/v1/dead-letters/0-0/replay"} {
		b.open(path)
		b.press("button")
		b.sees(`Cross-site request refused`)
	}
}
