package e2e

import (
	"crypto/sha256"
	"encoding/base64"
	"encoding/hex"
	"encoding/json"
	"fmt"
	"io"
	"net/http"
	"net/url"
	"strings"
	"testing"

	"github.com/stretchr/testify/assert"
	"github.com/stretchr/testify/require"

	"example.com/ncmp/pkg/kafka"
	"example.com/ncmp/test/stack"
)

type link struct {
	URL, SHA256, StatusCode string
	Size                    int
}

func linkOf(t *testing.T, result string) (l link, path string) {
	t.Helper()
	require.NoError(t, json.Unmarshal([]byte(result), &l))
	parsed, err := url.Parse(l.URL)
	require.NoError(t, err)
	require.NotEmpty(t, parsed.Path, result)
	return l, parsed.Path
}

func fetchLink(t *testing.T, s *stack.Stack, result string) string {
	t.Helper()
	l, path := linkOf(t, result)
	body := s.Do(t, get, path, nil).Expect(200).Body
	sum := sha256.Sum256([]byte(body))
	require.Equal(t, link{l.URL, hex.EncodeToString(sum[:]), "112", len(body)}, l)
	return body
}

// bulk is JSON of about a size, in which no two places look alike.
func bulk(size int) string {
	var text strings.Builder
	for text.WriteString(`{"bulk":"`); text.Len() < size; {
		fmt.Fprintf(&text, "%01000d", text.Len())
	}
	return text.String() + `"}`
}

func TestALargeResultIsFetchedInRanges(t *testing.T) {
	s := start(t)
	topic := s.Kafka.NewTopic(t)
	whole := bulk(sized(50<<20, 5<<20))
	half, release := len(whole)/2, make(gate)
	plugin := stack.NewPlugin(t, func(w http.ResponseWriter, r *http.Request, _ stack.Call) {
		_, _ = io.WriteString(w, whole[:half])
		release.wait(r)
		_, _ = io.WriteString(w, whole[half:])
	})
	s.CreateReady(t, plugin.URL, "huge")
	smallResultsFlow := func() { require.Equal(t, "200", readAsync(t, s, topic, "device-1", "radio:node", "").Code) }

	id := s.Do(t, get, stack.DataPath("huge", "/")+"&topic="+topic.Name, nil).RequestID()
	plugin.AwaitCalls(t, 1)
	smallResultsFlow()
	close(release)
	for s.Status(t, id).State == "running" {
		smallResultsFlow()
	}
	l, path := linkOf(t, string(topic.AwaitSingle(t, id).Data))
	require.Equal(t, len(whole), l.Size)

	// The first range is left half read while the second comes from another replica.
	request, err := http.NewRequest(get, l.URL, nil)
	require.NoError(t, err)
	request.Header.Set("Range", fmt.Sprintf("bytes=0-%d", half))
	first, err := http.DefaultClient.Do(request)
	require.NoError(t, err)
	defer first.Body.Close()
	require.Equal(t, 206, first.StatusCode)
	smallResultsFlow()
	etag, hash := first.Header.Get("ETag"), sha256.New()
	for _, gateway := range s.Gateways {
		gateway.Do(t, get, path, nil, "If-None-Match", etag).Expect(304)
	}
	second := s.Do(t, get, path, nil, "Range", fmt.Sprintf("bytes=%d-", half+1), "If-Range", etag).Expect(206)
	_, err = io.Copy(hash, io.MultiReader(first.Body, strings.NewReader(second.Body)))
	require.NoError(t, err)

	want := sha256.Sum256([]byte(whole))
	assert.Equal(t, want[:], hash.Sum(nil))
	assert.Equal(t, hex.EncodeToString(want[:]), l.SHA256)
	assert.Equal(t, "sha-256=:"+base64.StdEncoding.EncodeToString(want[:])+":", second.Header.Get("Repr-Digest"))
	s.Do(t, get, path, nil, "Range", fmt.Sprintf("bytes=%d-", len(whole))).Expect(416)
	assertRefused(t, s.Do(t, get, stack.RequestPath(id)+"/results/"+strings.Repeat("0", 64), nil), 404, "Result not found")
}

func TestWhatAPluginCannotPublishIsFetched(t *testing.T) {
	t.Parallel()
	s := stack.New(t, stack.Options{})
	s.Topics.Results += "-small"
	s.Kafka.Admin(t, createTopic(t, s.Topics.Results))
	for _, p := range append(s.Forwarders, s.Stub, s.Gateways[0]) {
		p.Env = append(p.Env, "NCMP_TOPIC_RESULTS="+s.Topics.Results)
	}
	s.Stub.Start()
	append(s.Forwarders, s.Gateways...).Start()
	s.AwaitState(t, "READY", "device-9", "device-10")
	topic, whole := s.Kafka.NewTopicLike(t, kafka.TopicSpec{}), bulk(5<<19)

	overBothProtocols(t, func(t *testing.T, device string) {
		s.Do(t, post, stack.DataPath(device, "/"), whole).Expect(201)
		assert.True(t, whole == fetchLink(t, s, string(readAsync(t, s, topic, device, "bulk", "").Data)))
		for _, result := range runBatch(t, s, topic, stack.Read("bulk", "bulk", device), stack.Read("small", "radio:node", device)) {
			if result.Operation == "bulk" {
				assert.True(t, whole == fetchLink(t, s, result.Data))
			} else {
				assert.Equal(t, "0", result.Code)
			}
		}
	})
}

func TestAResultIsFetchedThoughTheBatchCallEndsAfterItsCode112(t *testing.T) {
	s := start(t)
	topic, held := s.Kafka.NewTopic(t), make(gate)
	plugin := stack.NewPlugin(t, func(w http.ResponseWriter, r *http.Request, _ stack.Call) {
		if r.URL.Path == "/dmi/v1/data" {
			held.wait(r)
			w.WriteHeader(http.StatusAccepted)
		} else {
			_, _ = io.WriteString(w, `{"a":1}`)
		}
	})
	s.CreateReady(t, plugin.URL, "big")
	id := s.Batch(t, topic, "", stack.Read("op", "a", "big")).RequestID()
	plugin.AwaitCalls(t, 1)
	s.Kafka.Publish(t, pluginAnswer(s, id, `{"operationId":"op","ids":["big"],"statusCode":"112","statusMessage":"too large"}`))
	stack.Await(t, "a replica to take the chunk", func() bool { return len(logged[object](t, s.Forwarders, "taking over")) > 0 })
	close(held)
	assert.Equal(t, []string{`op big 0 {"a":1}`}, summaries(topic.Batch(t, id).Final(s)))
}

func TestStorageLimitsAndPurging(t *testing.T) {
	s := start(t, "NCMP_MAX_STORED_BYTES=5800KB", "NCMP_MAX_STORED_BYTES_PER_REQUEST=3MB", "NCMP_REQUEST_RETENTION=1s", "NCMP_PLAIN_CALLS=all")
	topic := s.Kafka.NewTopic(t)
	release := make(gate)
	plugin := stack.NewPlugin(t, func(w http.ResponseWriter, r *http.Request, _ stack.Call) {
		var size int
		if _, err := fmt.Sscan(r.URL.Query().Get("resourceIdentifier"), &size); err != nil {
			release.wait(r)
		}
		_, _ = io.WriteString(w, bulk(size))
	})
	s.CreateReady(t, plugin.URL, "a", "b", "c", "d")
	// Each request has a read that waits, so that none is purged before the test is ready.
	start := func(query string, count int, operations ...object) (id string, results []stack.Result) {
		id = s.Batch(t, topic, query, append(operations, stack.Read("wait", "wait", "a"))...).RequestID()
		return id, topic.Batch(t, id).AtLeast(count)
	}
	describe := func(results []stack.Result) (kinds []string) {
		for _, r := range results {
			kinds = append(kinds, fmt.Sprint(r.Code, " ", r.Data != ""))
		}
		return kinds
	}

	_, kept := start("&keep=true", 4, stack.Read("op", "900000", "a", "b", "c", "d"))
	assert.ElementsMatch(t, []string{"0 true", "0 true", "0 true", "112 false"}, describe(kept), "the limit of one request")
	id, large := start("", 2, stack.Read("x", "2000000", "a"), stack.Read("y", "2100000", "a"))
	require.ElementsMatch(t, []string{"112 true", "112 false"}, describe(large), "the limit of all")
	_, path := linkOf(t, large[0].Data+large[1].Data)

	write := func(size int) stack.Response { return s.Do(t, put, stack.DataPath("b", "0")+"&keep=true", bulk(size)) }
	assertRefused(t, write(1_200_000), 429, "NCMP_MAX_STORED_BYTES")
	write(400_000).Expect(200)
	assertRefused(t, write(3_100_000), 413, "NCMP_MAX_STORED_BYTES_PER_REQUEST")

	close(release)
	stack.Await(t, "the purge", func() bool { return s.Do(t, get, stack.RequestPath(id), nil).Status == 404 })
	s.Do(t, get, path, nil).Expect(404)
	for range 3 {
		stack.Await(t, "the storage to be free", func() bool { return write(2_900_000).Status == 200 })
	}
}
