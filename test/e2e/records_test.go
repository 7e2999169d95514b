package e2e

import (
	"crypto/sha256"
	"encoding/hex"
	"net/http"
	"net/url"
	"strings"
	"testing"

	"github.com/stretchr/testify/assert"

	"example.com/ncmp/test/stack"
)

func TestRequestsSayWhoAskedForWhat(t *testing.T) {
	s := start(t)
	topic := s.Kafka.NewTopic(t)
	ofDevice := func(reference string) (ids []string) {
		for _, status := range stack.Pages[stack.Status](t, s, "/ncmp/v1/requests?limit=1&cmHandle="+url.QueryEscape(reference), "requests") {
			ids = append(ids, status.RequestID)
		}
		return ids
	}
	awaitRecord := func(write stack.Response) (id string, status stack.Status) {
		id = write.Header.Get("X-Request-Id")
		stack.Await(t, "the record of a write", func() bool { return s.Do(t, get, stack.RequestPath(id), nil).Status == 200 })
		return id, s.Status(t, id)
	}
	digest := sha256.Sum256([]byte(`{"port":1}`))
	update := `"operation":"update","datastore":"` + stack.Running + `","resourceIdentifier":"port","dataBytes":10,"dataSha256":"` + hex.EncodeToString(digest[:]) + `"}`

	batch := s.Batch(t, topic, "&comment=ticket+7", stack.Write("update", "port", `{"port":1}`, "device-1"), stack.Read("r", "port", "device-2")).RequestID()
	s.AwaitEnd(t, batch)
	single := s.Do(t, get, stack.DataPath("device-1", "port")+"&keep=true", nil).RequestID()
	s.AwaitEnd(t, single)
	synchronous, status := awaitRecord(s.Do(t, put, stack.DataPath("device-1", "port")+"&comment=by+hand", `{"port": 1}`).Expect(200))

	assert.Equal(t, stack.Counts{Total: 1, Succeeded: 1}, status.Counts)
	for id, parts := range map[string][]string{batch: {`"comment":"ticket 7"`, update, `"operationCount":2`}, synchronous: {`"comment":"by hand","synchronous":true`, update}} {
		for _, part := range parts {
			assert.Contains(t, s.Do(t, get, stack.RequestPath(id), nil).Body, part)
			assert.Contains(t, s.Do(t, get, "/ncmp/v1/requests", nil).Body, part)
		}
		assert.Contains(t, s.Do(t, get, stack.RequestPath(id)+"/targets", nil).Body, `"operation":"update","resourceIdentifier":"port","reference":"device-1"`)
	}
	assert.Equal(t, []string{synchronous, single, batch}, ofDevice("/SubNetwork=Lab/ManagedElement=device-1"))
	assert.Equal(t, []string{batch}, ofDevice("device-2"))
	assert.Empty(t, ofDevice("device-10"))
	assertRefused(t, s.Batch(t, topic, "&comment="+strings.Repeat("x", 1025)), 400, "comment takes at most")

	t.Run("a failed write is recorded with its code", func(t *testing.T) {
		for code, plugin := range map[string]string{
			"102": deadPlugin("http"), "122": stack.NewPlugin(t, stack.Replying(500, "")).URL, "123": stack.NewPlugin(t, stack.Replying(409, "")).URL,
		} {
			id, _ := awaitRecord(s.Do(t, del, stack.DataPath(s.CreateReady(t, plugin, "fails-"+code)[0], "port"), nil).Expect(502))
			assert.Contains(t, s.Do(t, get, stack.RequestPath(id)+"/targets", nil).Body, `"statusCode":"`+code+`"`)
		}
	})

	t.Run("a delete leaves the record of a write", func(t *testing.T) {
		release := make(gate)
		plugin := stack.NewPlugin(t, func(_ http.ResponseWriter, r *http.Request, _ stack.Call) { release.wait(r) })
		id := s.Batch(t, topic, "&keep=true", stack.Write("delete", "port", "", s.CreateReady(t, plugin.URL, "held")...)).RequestID()
		assertRefused(t, s.Do(t, del, stack.RequestPath(id), nil), 409, "is running")
		close(release)
		s.AwaitEnd(t, id)
		s.Do(t, del, stack.RequestPath(id), nil).Expect(204)
		assert.Contains(t, s.Do(t, get, stack.RequestPath(id), nil).Expect(200).Body, "deletedAt")
		assertRefused(t, s.Do(t, get, stack.RequestPath(id)+"/results", nil), 404, "were deleted")
	})

	t.Run("a record waits for the forwarder", func(t *testing.T) {
		s.Forwarders.Stop()
		write := s.Do(t, put, stack.DataPath("device-3", "port"), `{"port":1}`).Expect(200)
		s.StartForwarders()
		awaitRecord(write)
	})
}
