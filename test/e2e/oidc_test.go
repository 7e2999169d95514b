package e2e

import (
	"crypto/hmac"
	"crypto/rand"
	"crypto/sha256"
	"encoding/base64"
	"io"
	"net/http"
	"os"
	"path/filepath"
	"regexp"
	"slices"
	"strings"
	"testing"
	"time"

	"github.com/jackc/pgx/v5"
	"github.com/stretchr/testify/assert"
	"github.com/stretchr/testify/require"

	"example.com/ncmp/test/stack"
)

func TestOIDC(t *testing.T) {
	t.Parallel()
	authority, certs, key := stack.NewAuthority(t), t.TempDir(), stack.NewKey(t)
	authority.Save(certs, "ncmp")
	i := stack.NewIssuer(t, authority)
	s := stack.New(t, stack.Options{Env: append(stack.TLSFiles(certs, "NCMP_OIDC", "CA"),
		"NCMP_LOG_LEVEL=debug", "NCMP_AUTH=oidc", "NCMP_OIDC_ISSUER="+i.URL, "NCMP_OIDC_AUDIENCE=ncmp", "NCMP_OIDC_CLIENT_CLAIM=azp", "NCMP_OIDC_ROLES_CLAIM=realm.roles",
		"NCMP_AUTH_CLIENTS_FILE="+saved(t, "clients: [{name: listed, roles: [read], topics: []}]"), "NCMP_PLUGIN_TOKEN_KEY_FILE="+saved(t, rand.Text()+rand.Text()),
	)})
	services := slices.Concat(s.Gateways, s.Forwarders)
	services.Start()
	const harmless = "/ncmp/v1/requests"
	with := func(token, method, path string, body any) stack.Response {
		return s.Do(t, method, path, body, "Authorization", "bearer "+token)
	}
	becomes := func(token string, status int) {
		for _, gateway := range s.Gateways {
			stack.Await(t, "the issuer's key", func() bool {
				return gateway.Do(t, get, harmless, nil, "Authorization", "Bearer "+token).Status == status
			})
		}
	}
	root := i.Token(t, key, nil)
	assertRefused(t, with(root, get, harmless, nil), 503, "issuer is unavailable")
	i.Key.Store(key)
	becomes(root, 200)

	t.Run("bad tokens", func(t *testing.T) {
		shared, mac := i.Unsigned(t, "HS256", nil), hmac.New(sha256.New, key.N.Bytes())
		mac.Write([]byte(shared))
		for fault, token := range map[string]string{
			"none":                 "",
			"no JWT":               "abc",
			"no signature":         i.Unsigned(t, "none", nil) + ".",
			"the public key's MAC": shared + "." + base64.RawURLEncoding.EncodeToString(mac.Sum(nil)),
			"another key":          i.Token(t, stack.NewKey(t), nil),
			"another issuer":       i.Token(t, key, object{"iss": i.URL + "/other"}),
			"another audience":     i.Token(t, key, object{"aud": "account"}),
			"expired":              i.Token(t, key, object{"exp": time.Now().Add(-time.Minute).Unix()}),
			"no expiry":            i.Token(t, key, object{"exp": nil}),
			"not valid yet":        i.Token(t, key, object{"nbf": time.Now().Add(30 * time.Minute).Unix()}),
			"no name":              i.Token(t, key, object{"azp": ""}),
		} {
			answer := with(token, get, harmless, nil)
			assert.Equal(t, 401, answer.Status, fault)
			assert.Equal(t, `Bearer realm="ncmp"`, answer.Header.Get("WWW-Authenticate"), fault)
		}
	})
	t.Run("roles come from the token and the file", func(t *testing.T) {
		tokenOf := func(name string, roles any) string {
			return i.Token(t, key, object{"azp": name, "realm": object{"roles": roles}})
		}
		assert.Equal(t, 403, with(tokenOf("app", []string{"admin", "read"}), get, harmless, nil).Status, "roles of other applications")
		assert.Equal(t, 200, with(tokenOf("app", "openid ncmp-read"), get, harmless, nil).Status)
		assert.Equal(t, 200, with(tokenOf("listed", "ncmp-admin"), get, "/ncmp/v1/dead-letters", nil).Status)
		assert.Equal(t, 403, with(tokenOf("listed", nil), get, "/ncmp/v1/dead-letters", nil).Status, "an earlier token's role")
		assertRefused(t, with(tokenOf("listed", nil), post, "/ncmp/v1/data?topic=any", object{"operations": []object{}}), 403, "The topic is not allowed")
	})
	t.Run("the caller's token goes to the plugin, and is stored sealed", func(t *testing.T) {
		plugin := stack.NewPlugin(t, func(w http.ResponseWriter, _ *http.Request, _ stack.Call) { _, _ = io.WriteString(w, `{"schemas":[]}`) })
		with(root, post, "/ncmpInventory/v1/ch", object{"dmiPlugin": plugin.URL, "createdCmHandles": []object{{"cmHandle": "n1"}}}).Expect(200)
		stack.Await(t, "the handle", func() bool { return with(root, get, stack.DataPath("n1", "a"), nil).Status == 200 })
		for _, method := range []string{get, del} {
			id := with(root, method, stack.DataPath("n1", "a")+"&keep=true", nil).RequestID()
			assert.Contains(t, with(root, get, stack.RequestPath(id)+"/results", nil).Body, `"statusCode":"0"`)
		}
		var sent []string
		for _, call := range plugin.Calls() {
			if strings.Contains(call.URI, "/data/") {
				sent = append(sent, call.Header.Get("Authorization"))
			} else {
				assert.Empty(t, call.Header.Get("Authorization"), "module sync has no caller")
			}
		}
		assert.Equal(t, slices.Repeat([]string{"Bearer " + root}, 3), sent)

		stored := storedPlans(t, s)
		sealed := regexp.MustCompile(`"sealedToken":"([\w+/=]+)"`).FindStringSubmatch(stored)
		require.NotEmpty(t, sealed)
		decoded, err := base64.StdEncoding.DecodeString(sealed[1])
		require.NoError(t, err)
		for _, p := range services {
			assert.False(t, strings.Contains(stored+string(decoded)+p.Log(), root[len(root)-20:]))
		}
	})
	t.Run("keys outlast an outage, and follow a rotation", func(t *testing.T) {
		i.Key.Store(nil)
		next := stack.NewKey(t)
		assert.Equal(t, 401, with(i.Token(t, next, nil), get, harmless, nil).Status)
		assert.Equal(t, 200, with(root, get, harmless, nil).Status)
		i.Key.Store(next)
		becomes(i.Token(t, next, nil), 200)
		assert.Equal(t, 401, with(root, get, harmless, nil).Status)
	})
}

// storedPlans holds at least what the ledger stores of each request.
func storedPlans(t *testing.T, s *stack.Stack) (stored string) {
	setting := func(name string) (value string) {
		for _, entry := range s.Forwarders[0].Env {
			if rest, found := strings.CutPrefix(entry, name+"="); found {
				value = rest
			}
		}
		return value
	}
	if stack.Real() {
		conn, err := pgx.Connect(t.Context(), setting("NCMP_DATABASE_URL"))
		require.NoError(t, err)
		defer conn.Close(t.Context())
		require.NoError(t, conn.QueryRow(t.Context(), `SELECT string_agg(encode(plan, 'escape'), '') FROM request_plans`).Scan(&stored))
		return stored
	}
	files, err := filepath.Glob(filepath.Join(setting("NCMP_DATA_DIR"), "*"))
	require.NoError(t, err)
	for _, file := range files {
		data, err := os.ReadFile(file)
		require.NoError(t, err)
		stored += string(data)
	}
	return stored
}
