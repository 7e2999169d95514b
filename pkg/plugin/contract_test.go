package plugin

import (
	"context"
	"errors"
	"fmt"
	"net"
	"net/http"
	"net/http/httptest"
	"sync/atomic"
	"testing"
	"time"

	"github.com/labstack/echo/v4"
	"github.com/rs/zerolog"
	"github.com/stretchr/testify/assert"
	"github.com/stretchr/testify/require"
	"google.golang.org/grpc"

	"example.com/ncmp/pkg/dmi"
	dmiv1 "example.com/ncmp/proto/dmi/v1"
)

type writer struct {
	Driver
	options []string
	write   func(Write) (Answer, error)
}

func (w writer) Write(_ context.Context, _ Device, write Write) (Answer, error) {
	return w.write(write)
}

func (writer) Read(context.Context, Device, Read) (Answer, error) {
	return Answer{}, errors.ErrUnsupported
}

func (w writer) WriteOptions() []string {
	return w.options
}

func clientAt(t *testing.T, url string) dmi.Client {
	plugins, err := dmi.NewPlugins(dmi.Settings{Timeout: time.Minute, MaxCalls: 1, MaxAnswerBytes: 64 << 20}, zerolog.Nop())
	require.NoError(t, err)
	t.Cleanup(func() { _ = plugins.Close() })
	client, err := plugins.At(url)
	require.NoError(t, err)
	return client
}

// overGRPC serves a plugin with gRPC's default settings, and returns NCMP's client of it.
func overGRPC(t *testing.T, plugin dmiv1.DmiServer) dmi.Client {
	listener, err := new(net.ListenConfig).Listen(t.Context(), "tcp", "127.0.0.1:0")
	require.NoError(t, err)
	server := grpc.NewServer()
	dmiv1.RegisterDmiServer(server, plugin)
	go func() { _ = server.Serve(listener) }()
	t.Cleanup(server.Stop)
	return clientAt(t, "grpc://"+listener.Addr().String())
}

func overREST(t *testing.T, plugin http.Handler) dmi.Client {
	server := httptest.NewServer(plugin)
	t.Cleanup(server.Close)
	return clientAt(t, server.URL)
}

func overBoth(t *testing.T, driver Driver, test func(*testing.T, dmi.Client)) {
	s, routes := newServer(driver, testSettings, func(string) {}), echo.New()
	s.mount(routes)
	t.Run("gRPC", func(t *testing.T) { test(t, overGRPC(t, s)) })
	t.Run("REST", func(t *testing.T) { test(t, overREST(t, routes)) })
}

func writeTo(t *testing.T, plugin dmi.Client, operation Operation, resource, options string) (dmi.Answer, error) {
	return plugin.Write(t.Context(), &dmiv1.WriteRequest{
		Handle: &dmiv1.Handle{Id: "a"}, Operation: dmi.WriteOperation(string(operation)), ResourceIdentifier: resource, Options: options,
	})
}

func echoing(write Write) (Answer, error) {
	return Answer{ContentType: "text/plain", Body: fmt.Append(nil, write.Operation, " ", write.Options)}, nil
}

func TestOnlyOptionsThatADriverHonoursRestrainAWrite(t *testing.T) {
	for name, c := range map[string]struct {
		honoured        []string
		passed, refused []string
	}{
		"no options": {nil, []string{"", "(a=b)", "anything é%+\n"}, []string{"(validate-only=true)", "(a=b,confirmed=60)"}},
		"one option": {[]string{ValidateOnly}, []string{"", "(validate-only=true)", "(validate-only=true,fields=a(b;c);d,depth=2)"}, []string{
			"(confirmed=60)", "(validate=true)", "(Validate-Only=true)", "validate-only", "(depth=1;validate-only=true)", "(fields=a(b,validate-only=true))",
		}},
	} {
		t.Run(name, func(t *testing.T) {
			overBoth(t, writer{options: c.honoured, write: echoing}, func(t *testing.T, plugin dmi.Client) {
				for _, options := range c.passed {
					answer, err := writeTo(t, plugin, Patch, "x", options)
					require.NoError(t, err)
					assert.Equal(t, "patch "+options, string(answer.Body))
				}
				for _, options := range c.refused {
					_, err := writeTo(t, plugin, Patch, "x", options)
					require.Error(t, err, options)
					assert.Equal(t, http.StatusBadRequest, dmi.AsError(err).Status, options)
				}
			})
		})
	}
}

// halfUpgraded is described by a replica that knows options, and written to by one that does not.
type halfUpgraded struct {
	dmiv1.UnimplementedDmiServer
}

func (halfUpgraded) Describe(context.Context, *dmiv1.DescribeRequest) (*dmiv1.DescribeResponse, error) {
	return &dmiv1.DescribeResponse{WriteOptions: []string{ValidateOnly}}, nil
}

func (halfUpgraded) Write(_ context.Context, request *dmiv1.WriteRequest) (*dmiv1.WriteResponse, error) {
	_, err := writeOf(&dmiv1.WriteRequest{Operation: request.GetOperation()}, nil)
	return &dmiv1.WriteResponse{}, err
}

func TestAPluginThatKnowsNoOptionsAppliesNoRestrainedWrite(t *testing.T) {
	var writes atomic.Int64
	onap := http.NewServeMux()
	onap.HandleFunc("POST /", func(http.ResponseWriter, *http.Request) { writes.Add(1) })
	for _, plugin := range []dmi.Client{overGRPC(t, halfUpgraded{}), overREST(t, onap)} {
		_, err := writeTo(t, plugin, Update, "x", "(validate-only=true)")
		require.Error(t, err)
		assert.Equal(t, http.StatusBadRequest, dmi.AsError(err).Status)
		_, err = writeTo(t, plugin, Update, "x", "(depth=1)")
		require.NoError(t, err)
	}
	assert.EqualValues(t, 1, writes.Load())
}

func TestAFailureKeepsItsMeaningOnTheWire(t *testing.T) {
	failures := map[string]error{
		"hidden": fmt.Errorf("writing: %w", NotSent(errors.New("dial admin:secret@router"))),
		"told":   NotSent(fmt.Errorf("secret: %w", Errorf(http.StatusBadGateway, "wrong host key"))),
		"sent":   Errorf(http.StatusServiceUnavailable, "the session broke"),
		"tagged": &Error{Status: http.StatusConflict, Message: "it exists", Tag: "data-exists", Path: "/a:b", AppTag: "twice"},
	}
	require.NoError(t, NotSent(nil))
	overBoth(t, writer{write: func(w Write) (Answer, error) { return Answer{}, failures[w.Resource] }}, func(t *testing.T, plugin dmi.Client) {
		for resource, wanted := range map[string]struct {
			status  int
			notSent bool
			text    string
		}{"hidden": {503, true, "cannot be reached"}, "told": {502, true, "wrong host key"}, "sent": {503, false, "the session broke"}} {
			_, err := writeTo(t, plugin, Update, resource, "")
			failure := dmi.AsError(err)
			assert.Equal(t, []any{dmi.Refused, wanted.status, wanted.notSent}, []any{failure.Kind, failure.Status, failure.NotSent}, resource)
			assert.Contains(t, string(failure.Body), wanted.text)
			assert.NotContains(t, string(failure.Body), "secret")
			assert.Nil(t, dmi.RestconfErrors(failure.Body))
		}
		_, err := writeTo(t, plugin, Update, "tagged", "")
		assert.JSONEq(t, `{"error":[{"error-type":"application","error-tag":"data-exists","error-app-tag":"twice","error-path":"/a:b","error-message":"it exists"}]}`,
			string(dmi.RestconfErrors(dmi.AsError(err).Body)))
	})
}

func TestOnlyACreateHasOutput(t *testing.T) {
	answers := map[string]Answer{"rpc": {Output: true, Body: []byte("{}")}, "quiet": {Output: true}, "plain": {}}
	overBoth(t, writer{write: func(w Write) (Answer, error) { return answers[w.Resource], nil }}, func(t *testing.T, plugin dmi.Client) {
		for resource, wanted := range answers {
			answer, err := writeTo(t, plugin, Create, resource, "")
			require.NoError(t, err)
			assert.Equal(t, wanted.Output, answer.Output, resource)
			assert.Equal(t, string(wanted.Body), string(answer.Body), resource)
		}
		answer, err := writeTo(t, plugin, Update, "rpc", "")
		require.NoError(t, err)
		assert.False(t, answer.Output)
	})
}

func TestAWriteOverAPluginsLimitIsNoOverload(t *testing.T) {
	_, err := overGRPC(t, halfUpgraded{}).Write(t.Context(), &dmiv1.WriteRequest{Data: make([]byte, 5<<20)})
	assert.Equal(t, http.StatusRequestEntityTooLarge, dmi.AsError(err).Status)
}

func TestAReadOverRESTAlwaysNamesAResource(t *testing.T) {
	plugin := overREST(t, http.HandlerFunc(func(w http.ResponseWriter, r *http.Request) {
		w.Header().Set("Content-Type", "application/json")
		_, _ = fmt.Fprintf(w, "%q", r.URL.Query().Get("resourceIdentifier"))
	}))
	answer, err := plugin.Read(t.Context(), &dmiv1.ReadRequest{Handle: &dmiv1.Handle{Id: "a"}, Resource: &dmiv1.Resource{Datastore: Running}})
	require.NoError(t, err)
	assert.Equal(t, `"/"`, string(answer.Body))
}

func TestTheJournalKeepsNoWriteThatWasNotSent(t *testing.T) {
	attempts := 0
	write := newJournal(openStore(t), time.Minute).once(func(context.Context, Device, Write) (Answer, error) {
		if attempts++; attempts == 1 {
			return Answer{}, NotSent(errors.New("refused"))
		}
		return Answer{Output: true}, nil
	})
	_, err := write(t.Context(), Device{ID: "a"}, Write{Key: "k"})
	assert.True(t, shown(t.Context(), err).notSent)
	for range 2 {
		answer, err := write(t.Context(), Device{ID: "a"}, Write{Key: "k"})
		require.NoError(t, err)
		assert.True(t, answer.Output)
	}
	assert.Equal(t, 2, attempts)
}
