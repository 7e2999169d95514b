package e2e

import (
	"bufio"
	"fmt"
	"io"
	"net"
	"net/http"
	"strings"
	"syscall"
	"testing"

	"github.com/stretchr/testify/assert"
	"github.com/stretchr/testify/require"

	"example.com/ncmp/test/stack"
)

// openUpload starts a registration, and sends only the beginning of its body.
func openUpload(t *testing.T, gateway *stack.Process, length int, beginning string) net.Conn {
	conn, err := net.Dial("tcp", gateway.HTTP)
	require.NoError(t, err)
	t.Cleanup(func() { _ = conn.Close() })
	_, err = fmt.Fprintf(conn, "POST /ncmpInventory/v1/ch HTTP/1.1\r\nHost: ncmp\r\nContent-Length: %d\r\n\r\n%s", length, beginning)
	require.NoError(t, err)
	return conn
}

func TestRefusals(t *testing.T) {
	s := start(t, "NCMP_MAX_BODY_BYTES=64KiB", "NCMP_MAX_BUFFERED_BYTES=64KiB", "NCMP_MAX_OPEN_TARGETS=5")
	topic := s.Kafka.NewTopic(t)
	device := stack.DataPath("device-1", "radio:node")
	in := func(datastore string) string { return strings.Replace(device, stack.Running, datastore, 1) }

	t.Run("topics", func(t *testing.T) {
		for name, cause := range map[string]string{
			"":                       "allowed: alphanumeric",
			"a%20b":                  "Topic name a b is invalid",
			"..":                     "allowed: alphanumeric",
			strings.Repeat("x", 250): "allowed: alphanumeric",
			s.Topics.Results:         "is reserved for internal use",
			s.Topics.Subscriptions:   "is reserved for internal use",
			"__consumer_offsets":     "is reserved for internal use",
			"mistyped":               "not on the broker",
		} {
			assertRefused(t, s.Do(t, get, device+"&topic="+name, nil), 400, cause)
			assertRefused(t, s.Batch(t, &stack.Topic{Name: name}, "", stack.Read("op", "/", "device-1")), 400, cause)
		}
		assertRefused(t, s.Do(t, post, "/ncmp/v1/data", "{}"), 400, "'topic' is missing")
	})

	t.Run("single operations", func(t *testing.T) {
		s.Create(t, stack.NewPlugin(t, stack.Hanging).URL, "", "advised")
		for _, query := range []string{"", "&topic=" + topic.Name} {
			assertRefused(t, s.Do(t, get, stack.DataPath("ghost", "a")+query, nil), 404, "Cm handle not found")
			assert.JSONEq(t, `{"status":"500 INTERNAL_SERVER_ERROR","message":"State mismatch exception.","details":"Cm-Handle not in READY state. cm handle state is ADVISED"}`,
				s.Do(t, get, stack.DataPath("advised", "a")+query, nil).Expect(500).Body)
			assertRefused(t, s.Do(t, get, in("ncmp-datastore:running")+query, nil), 400, "ncmp-datastore:running is an invalid datastore name")
		}
		assertRefused(t, s.Do(t, get, in("ncmp-datastore:operational"), nil), 501, "keeps no copy")
		assertRefused(t, s.Do(t, get, in("ncmp-datastore:operational")+"&keep=true", nil), 400, "not supported for async reads")
		assertRefused(t, s.Do(t, get, strings.Split(device, "?")[0], nil), 400, "'resourceIdentifier' is missing")
		assertRefused(t, s.Do(t, get, device+"&options=100%", nil), 400, "%25")
		assertRefused(t, s.Do(t, get, device+"&options=%FF", nil), 400, "not UTF-8")
		for _, timeout := range []string{"soon", "30", "0s", "25h"} {
			assertRefused(t, s.Do(t, get, device+"&topic="+topic.Name+"&timeout="+timeout, nil), 400, "up to 24h")
		}
		assertRefused(t, s.Do(t, put, in(stack.Operational), "{}"), 400, stack.Operational+" is not supported")
		assertRefused(t, s.Do(t, put, device, nil), 400, "empty")
		assertRefused(t, s.Do(t, patch, device, "<a/>", "Content-Type", "text/plain"), 400, "not JSON at line 1")
		assertRefused(t, s.Do(t, patch, device, "<a>", "Content-Type", "application/xml"), 400, "neither JSON nor XML")
		assertRefused(t, s.Do(t, post, device, "{}", "Content-Type", "application/x-www-form-urlencoded"), 415, "Send Content-Type: application/json")
		assertRefused(t, s.Do(t, get, "/ncmp/v9", nil), 404, "No such route")
		assertRefused(t, s.Do(t, get, "/ncmp/v1/data", nil), 405, "POST")
	})

	t.Run("batches", func(t *testing.T) {
		for cause, change := range map[string]object{
			"peek is an invalid operation name":                     {"operation": "peek"},
			"A create, update or patch needs data":                  {"operation": "CREATE"},
			"running is an invalid datastore name":                  {"datastore": "running"},
			"ncmp-datastore:operational datastore is not supported": {"datastore": "ncmp-datastore:operational"},
			"needs operation, operationId and datastore":            {"operationId": nil},
			"targetIds must be a JSON array":                        {"targetIds": "device-1"},
		} {
			bad := stack.Read("op", "/", "device-1")
			for field, value := range change {
				bad[field] = value
			}
			assertRefused(t, s.Batch(t, topic, "", stack.Read("good", "/", "device-1"), bad), 400, cause)
		}
		assertRefused(t, s.Do(t, post, "/ncmp/v1/data?topic="+topic.Name, "{}"), 400, "no operations")
		assertRefused(t, s.Batch(t, topic, "", stack.Read("op", "/", stack.IDs("device", 6)...)), 413, "NCMP_MAX_OPEN_TARGETS")
	})

	t.Run("a large body is refused before it is read", func(t *testing.T) {
		response, err := http.ReadResponse(bufio.NewReader(openUpload(t, s.Gateways[0], 1<<30, "{")), nil)
		require.NoError(t, err)
		defer response.Body.Close()
		assert.Equal(t, 413, response.StatusCode)
		withoutLength := io.MultiReader(strings.NewReader(strings.Repeat(" ", 65<<10) + "{}"))
		assertRefused(t, s.Register(t, withoutLength), 413, `"status":"413 CONTENT_TOO_LARGE"`)
	})

	t.Run("bodies share one buffer", func(t *testing.T) {
		large := strings.Repeat(" ", 40<<10)
		register := func() int { return s.Gateways[0].Do(t, post, "/ncmpInventory/v1/ch", large+"{}").Status }
		var uploads []net.Conn
		stack.Await(t, "an overload", func() bool {
			uploads = append(uploads, openUpload(t, s.Gateways[0], 60<<10, large))
			return register() == 429
		})
		for _, upload := range uploads {
			require.NoError(t, upload.Close())
		}
		stack.Await(t, "room", func() bool { return register() == 200 })
	})

	s.Kafka.AwaitCommitted(t, "results", s.Topics.Results)
	assert.Empty(t, topic.All(t), "a refused request has results")
}

func TestOverloadIsRefusedUntilThereIsRoom(t *testing.T) {
	s := start(t, "NCMP_MAX_OPEN_TARGETS=3")
	topic := s.Kafka.NewTopic(t)
	id := awaitingAnswers(t, s, topic, "", "a", "b", "c")
	read := func() stack.Response { return s.Batch(t, topic, "", stack.Read("op", "/", "device-1")) }
	// Another replica's count can be up to a second old.
	stack.Await(t, "an overload", func() bool { return read().Status == 429 })

	s.Kafka.Publish(t, pluginAnswer(s, id, success("a", "{}"), success("b", "{}"), success("c", "{}")))
	stack.Await(t, "room", func() bool { return read().Status == 200 })
}

func TestClientTopicsCanBeCreatedOnDemand(t *testing.T) {
	s := start(t, "NCMP_CLIENT_TOPICS=create")
	name := s.Topics.Results + "-new"
	var response stack.Response
	stack.Await(t, "the broker to create it in time", func() bool {
		response = s.Do(t, get, stack.DataPath("device-1", "radio:node")+"&topic="+name, nil)
		return response.Status != 503
	})
	id := response.RequestID()
	assert.Equal(t, "200", s.Kafka.Follow(t, name).AwaitSingle(t, id).Code)
}

func TestAForwarderThatIsDownOrFrozen(t *testing.T) {
	s := start(t)
	topic := s.Kafka.NewTopic(t)
	read := stack.DataPath("device-1", "radio:node") + "&topic=" + topic.Name

	s.Forwarders.Stop()
	assertRefused(t, s.Gateways[0].Do(t, get, read, nil), 503, "The request was not accepted")
	s.Do(t, get, stack.DataPath("device-1", "radio:node"), nil).Expect(200)

	s.StartForwarders()
	topic.AwaitSingle(t, s.Gateways[0].Do(t, get, read, nil).RequestID())
	for _, forwarder := range s.Forwarders {
		forwarder.Signal(syscall.SIGSTOP)
	}
	var doubt struct{ RequestID string }
	s.Gateways[0].Do(t, get, read, nil).Expect(504).Into(&doubt)
	assert.Len(t, doubt.RequestID, 36)
}
