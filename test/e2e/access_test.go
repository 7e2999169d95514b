package e2e

import (
	"encoding/base64"
	"encoding/json"
	"fmt"
	"net/http"
	"os"
	"path/filepath"
	"slices"
	"strings"
	"testing"

	"github.com/stretchr/testify/assert"
	"github.com/stretchr/testify/require"
	"golang.org/x/crypto/bcrypt"

	"example.com/ncmp/test/stack"
)

const (
	clientPassword = "pässwörd: of a client"
	pluginPassword = "toward-plugins-3f9a"
	privateValue   = "device-secret-71c2"
)

// A locked stack has every protection on: Basic, HTTPS, mutual TLS inside and to plugins, and secrets in files.
type locked struct {
	*stack.Stack
	authority          *stack.Authority
	certs, clientsFile string
	clients            string
	// topic is the only one that the client confined may use. acme owns the handles of plugin.
	topic  *stack.Topic
	plugin *stack.Plugin
}

func saved(t *testing.T, text string) string {
	path := filepath.Join(t.TempDir(), "file")
	require.NoError(t, os.WriteFile(path, []byte(text), 0o600))
	return path
}

func clientLine(t *testing.T, name, more string) string {
	hash, err := bcrypt.GenerateFromPassword([]byte(clientPassword), bcrypt.MinCost)
	require.NoError(t, err)
	return fmt.Sprintf("  - {name: %s, passwordHash: %q, %s}\n", name, hash, more)
}

func basic(name, password string) string {
	return "Basic " + base64.StdEncoding.EncodeToString([]byte(name+":"+password))
}

func (l *locked) as(t *testing.T, name, method, path string, body any, headers ...string) stack.Response {
	t.Helper()
	return l.Do(t, method, path, body, append(headers, "Authorization", basic(name, clientPassword))...)
}

func (l *locked) services() stack.Replicas {
	return slices.Concat(l.Forwarders, l.Gateways, l.Coordinators, l.ConfigManagers)
}

func startLocked(t *testing.T) *locked {
	l := &locked{authority: stack.NewAuthority(t), certs: t.TempDir(), plugin: stack.NewPlugin(t, stack.Replying(200, `{"a":1}`))}
	l.authority.Save(l.certs, "ncmp")
	l.Stack = stack.New(t, stack.Options{ConfigManagers: true, Env: slices.Concat(
		stack.TLSFiles(l.certs, "NCMP_HTTP_TLS", "CERT", "KEY"), stack.TLSFiles(l.certs, "NCMP_STUB_GATEWAY", "CA"),
		stack.TLSFiles(l.certs, "NCMP_GRPC_TLS", "CERT", "KEY", "CA"), stack.TLSFiles(l.certs, "NCMP_PLUGIN_TLS", "CERT", "KEY", "CA"),
		[]string{
			"NCMP_LOG_LEVEL=debug", "NCMP_AUTH=basic", "NCMP_TRUSTED_ORIGINS=https://portal.example", "NCMP_GRPC_TLS_CLIENTS=other, ncmp",
			"NCMP_PLUGIN_ALLOWED_URLS=grpcs://127.0.0.1:*, https://127.0.0.1:*," + l.plugin.URL,
			"NCMP_PLUGIN_USERNAME=ncmp", "NCMP_PLUGIN_PASSWORD_FILE=" + saved(t, pluginPassword+"\n"),
			"NCMP_STUB_GATEWAY_USERNAME=stub", "NCMP_STUB_GATEWAY_PASSWORD_FILE=" + saved(t, clientPassword+"\r\n"),
		})})
	l.topic = l.Kafka.NewTopic(t)
	stubURLs := "grpcs://" + l.Stub.GRPC + ",https://" + l.Stub.HTTP
	l.clients = "clients:\n" + clientLine(t, "admin", "roles: [admin]") + clientLine(t, "none", "roles: []") +
		clientLine(t, "read", "roles: [read]") + clientLine(t, "write", "roles: [write]") + clientLine(t, "other", "roles: [write]") +
		clientLine(t, "confined", "roles: [read], topics: [elsewhere, '"+l.topic.Name[:len(l.topic.Name)-1]+"*']") +
		clientLine(t, "slow", "roles: [read], rateLimit: 1") +
		clientLine(t, "stub", "roles: [plugin], plugins: ['"+strings.Replace(stubURLs, ",", "','", 1)+"']") +
		clientLine(t, "acme", "roles: [plugin], plugins: ['"+l.plugin.URL+"']")
	l.clientsFile = saved(t, l.clients)
	l.Stub.Env = append(l.Stub.Env, "NCMP_STUB_URLS="+stubURLs, "NCMP_STUB_GATEWAY_URL=https://"+l.Gateways[0].HTTP)
	https := &http.Transport{TLSClientConfig: l.authority.Client()}
	for _, p := range append(l.services(), l.Stub) {
		p.Env, p.HTTPS = append(p.Env, "NCMP_AUTH_CLIENTS_FILE="+l.clientsFile), https
	}
	append(l.services(), l.Stub).Start()
	l.awaitReady(t, "device-9", "device-10")
	return l
}

func (l *locked) awaitReady(t *testing.T, handles ...string) {
	for _, gateway := range l.Gateways {
		for _, handle := range handles {
			stack.Await(t, handle+" to be READY", func() bool {
				return strings.Contains(gateway.Do(t, get, "/ncmp/v1/ch/"+handle, nil, "Authorization", basic("admin", clientPassword)).Body, `"READY"`)
			})
		}
	}
}

func TestALockedDownStack(t *testing.T) {
	t.Parallel()
	l := startLocked(t)
	t.Run("login", l.testLogin)
	t.Run("every route", l.testRoutes)
	t.Run("requests", l.testRequests)
	t.Run("subscriptions", l.testSubscriptions)
	t.Run("copies", l.testCopies)
	t.Run("previews", l.testPreviews)
	t.Run("console", l.testConsole)
	t.Run("topics", l.testTopics)
	t.Run("rate", l.testRate)
	t.Run("plugins", l.testPlugins)
	t.Run("audit", l.testAudit)
	t.Run("a changed clients file", l.testReload)
	t.Run("roll-outs", l.testRollouts)
	t.Run("mutual TLS", l.testMutualTLS)
	t.Run("rotation", l.testRotation)
	t.Run("no secret shows", func(t *testing.T) {
		for _, p := range append(l.services(), l.Stub) {
			_, metrics := p.Get("/actuator/prometheus")
			all := p.Log() + metrics
			for _, secret := range []string{clientPassword, pluginPassword, privateValue, "$2a$", "PRIVATE KEY", basic("admin", clientPassword)[6:], basic("ncmp", pluginPassword)[6:]} {
				assert.False(t, strings.Contains(all, secret), "%s shows", secret)
			}
			assert.False(t, strings.Contains(all, "INSECURE"))
		}
	})
}

func (l *locked) testLogin(t *testing.T) {
	const path = "/ncmp/v1/ch/device-1"
	l.as(t, "read", get, path, nil).Expect(200)
	wrongPassword := l.Do(t, get, path, nil, "Authorization", basic("read", clientPassword+"!")).Expect(401)
	assert.Equal(t, `Basic realm="ncmp", charset="UTF-8"`, wrongPassword.Header.Get("WWW-Authenticate"))
	assert.Equal(t, wrongPassword.Body, l.as(t, "stranger", get, path, nil).Expect(401).Body)
	for _, header := range []string{"", "Basic", "Basic !", "Bearer abc", basic("read", ""), basic("", clientPassword)} {
		l.Do(t, get, path, nil, "Authorization", header).Expect(401)
	}
	l.as(t, "read", get, "/ncmp/v1/nothing", nil).Expect(404)
	assert.Contains(t, l.as(t, "read", del, path, nil).Expect(405).Header.Get("Allow"), get)
	assert.Positive(t, l.Gateways.Metric(`ncmp_access_refused_total{reason="unauthenticated"}`))
}

func (l *locked) testRequests(t *testing.T) {
	read := func(client, key string) string {
		return l.as(t, client, get, stack.DataPath("device-1", "radio:node")+"&keep=true", nil, "Idempotency-Key", key).RequestID()
	}
	own, others := read("write", "k"), read("other", "k")
	assert.NotEqual(t, own, others)
	assert.Equal(t, own, read("write", "k"))
	assert.Contains(t, l.as(t, "write", get, stack.RequestPath(own)+"/results", nil).Expect(200).Body, `"statusCode":"0"`)

	const unknown = "00000000-0000-4000-8000-000000000000"
	for _, call := range [][2]string{{get, ""}, {get, "/targets"}, {get, "/results"}, {get, "/results/" + strings.Repeat("0", 64)}, {post, "/cancel"}} {
		hidden := l.as(t, "other", call[0], stack.RequestPath(own)+call[1], nil).Expect(404)
		assert.Equal(t, l.as(t, "other", call[0], stack.RequestPath(unknown)+call[1], nil).Body, hidden.Body)
	}
	listed := l.as(t, "other", get, "/ncmp/v1/requests", nil).Expect(200).Body
	assert.Contains(t, listed, others)
	assert.NotContains(t, listed, own)
	assert.Contains(t, l.as(t, "admin", get, "/ncmp/v1/requests", nil).Body, own)
	l.as(t, "admin", post, stack.RequestPath(own)+"/cancel", nil).Expect(200)

	mixed := object{"operations": []object{stack.Read("r", "radio:node", "device-1"), stack.Write("delete", "radio:nothing", "", "device-1")}}
	assertRefused(t, l.as(t, "read", post, "/ncmp/v1/data?keep=true", mixed), 403, "read needs the role write")
	l.as(t, "write", post, "/ncmp/v1/data?keep=true", mixed).Expect(200)
}

func subscriptionTo(id, topic string) object {
	return object{"subscriptionId": id, "topic": topic, "predicates": []object{stack.Predicate([]string{"device-1"}, "/")}}
}

func (l *locked) testSubscriptions(t *testing.T) {
	wish, path := subscriptionTo("mine", l.topic.Name), stack.SubscriptionPath("mine")
	l.as(t, "read", post, stack.SubscriptionsPath, wish).Expect(201)
	assertRefused(t, l.as(t, "other", post, stack.SubscriptionsPath, wish), 409, "another client")
	l.as(t, "other", get, path, nil).Expect(404)
	l.as(t, "other", del, path, nil).Expect(404)
	l.as(t, "other", post, path+"/retry", nil).Expect(404)
	l.as(t, "other", get, path+"/changes", nil).Expect(404)
	l.Gateways[0].Changes(t, "mine", "Authorization", basic("read", clientPassword)).Close()
	assert.NotContains(t, l.as(t, "other", get, stack.SubscriptionsPath, nil).Expect(200).Body, "mine")
	for _, client := range []string{"read", "admin"} {
		assert.Contains(t, l.as(t, client, get, stack.SubscriptionsPath, nil).Expect(200).Body, "mine")
		l.as(t, client, post, stack.SubscriptionsPath, wish).Expect(200)
	}
	l.as(t, "read", get, path, nil).Expect(200)
	assert.Contains(t, []int{200, 202}, l.as(t, "read", del, path, nil).Status)
}

func (l *locked) testTopics(t *testing.T) {
	const read = "/ncmp/v1/data/ch/device-1/ds/" + stack.Running + "?topic="
	assertRefused(t, l.as(t, "confined", get, read+"theirs", nil), 403, "The topic is not allowed")
	assertRefused(t, l.as(t, "confined", post, "/ncmp/v1/data?topic=theirs", object{"operations": []object{}}), 403, "The topic is not allowed")
	assertRefused(t, l.as(t, "confined", post, stack.SubscriptionsPath, subscriptionTo("c", "theirs")), 403, "The topic is not allowed")
	l.topic.AwaitSingle(t, l.as(t, "confined", get, read+l.topic.Name, nil).RequestID())
	l.as(t, "confined", post, stack.SubscriptionsPath, subscriptionTo("c", l.topic.Name)).Expect(201)
}

func (l *locked) testRate(t *testing.T) {
	var answer stack.Response
	stack.Await(t, "the limit", func() bool {
		answer = l.as(t, "slow", get, "/ncmp/v1/ch/device-1", nil)
		return answer.Status != 200
	})
	assertRefused(t, answer, 429, "slow may send 1 requests a second")
	l.as(t, "read", get, "/ncmp/v1/ch/device-1", nil).Expect(200)
	stack.Await(t, "the next turn", func() bool { return l.as(t, "slow", get, "/ncmp/v1/ch/device-1", nil).Status == 200 })
}

func (l *locked) testReload(t *testing.T) {
	becomes := func(client string, status int) {
		for _, gateway := range l.Gateways {
			stack.Await(t, "the new file", func() bool {
				return gateway.Do(t, get, "/ncmp/v1/ch/device-1", nil, "Authorization", basic(client, clientPassword)).Status == status
			})
		}
	}
	require.NoError(t, os.WriteFile(l.clientsFile, []byte(l.clients+clientLine(t, "new", "roles: [read]")), 0o600))
	becomes("new", 200)
	require.NoError(t, os.WriteFile(l.clientsFile, []byte(l.clients+clientLine(t, "new", "rolls: [read]")), 0o600))
	stack.Await(t, "the complaint", func() bool {
		l.as(t, "new", get, "/ncmp/v1/ch/device-1", nil).Expect(200)
		return strings.Contains(l.Gateways[0].Log(), "field rolls not found")
	})
	require.NoError(t, os.WriteFile(l.clientsFile, []byte(l.clients), 0o600))
	becomes("new", 401)
}

// logged returns the lines with a message.
func logged[T any](t *testing.T, replicas stack.Replicas, message string) (lines []T) {
	for _, p := range replicas {
		for line := range strings.Lines(p.Log()) {
			if strings.HasSuffix(line, `"message":"`+message+"\"}\n") {
				var entry T
				require.NoError(t, json.Unmarshal([]byte(line), &entry))
				lines = append(lines, entry)
			}
		}
	}
	return lines
}

func awaitAudit(t *testing.T, s *stack.Stack, field, value string) (found object) {
	t.Helper()
	stack.Await(t, "an audit line", func() bool {
		lines := logged[object](t, s.Gateways, "audit")
		at := slices.IndexFunc(lines, func(line object) bool { return line[field] == value })
		if at >= 0 {
			found = lines[at]
		}
		return at >= 0
	})
	return found
}

func (l *locked) testAudit(t *testing.T) {
	lineOf := func(answer stack.Response) object {
		return awaitAudit(t, l.Stack, "request_id", answer.Header.Get("X-Request-Id"))
	}
	one := func(name string) object { return object{"count": 1.0, "first": []any{name}} }
	path, data := stack.DataPath("acme-1", "a:b"), `{"key":"`+privateValue+`"}`
	read := l.as(t, "write", get, path, nil).Expect(200)
	assert.Subset(t, lineOf(l.as(t, "write", put, path, data)), object{"client": "write", "status": 200.0, "writes": one("update a:b"), "targets": one("acme-1")})
	assert.Subset(t, lineOf(l.as(t, "read", put, path, data)), object{"client": "read", "status": 403.0, "method": put})
	assert.Subset(t, lineOf(l.Do(t, get, path, nil)), object{"client": "", "status": 401.0})
	batch := l.as(t, "write", post, "/ncmp/v1/data?keep=true", object{"operations": []object{stack.Write("patch", "a:c", data, "acme-1")}})
	assert.Subset(t, lineOf(batch), object{"location": stack.RequestPath(batch.RequestID()), "writes": one("patch a:c"), "targets": one("acme-1")})
	assert.Subset(t, lineOf(l.as(t, "acme", post, "/ncmpInventory/v1/ch", object{"removedCmHandles": []string{"device-1"}})),
		object{"client": "acme", "removed": one("device-1"), "refused": 1.0})
	assert.False(t, slices.ContainsFunc(logged[object](t, l.Gateways, "audit"), func(line object) bool { return line["request_id"] == read.Header.Get("X-Request-Id") }))
}
