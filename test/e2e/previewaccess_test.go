package e2e

import (
	"net/http"
	"testing"
	"time"

	"github.com/stretchr/testify/assert"

	"example.com/ncmp/test/stack"
)

func (l *locked) testPreviews(t *testing.T) {
	run := func(client string, request object) *stack.Preview {
		p := l.Started(t, l.as(t, client, post, stack.PreviewsPath, request))
		p.Headers = []string{"Authorization", basic(client, clientPassword)}
		return p.Await()
	}
	write := batchOf(stack.Write("delete", "radio:node/name", "", "device-1"))
	own := run("read", stack.PreviewOf("data-operation", write, withDevices(object{})))
	assert.Contains(t, own.Get("/loggers/dispatch").Body, `"current":{"radio:name":"device-1"}`)
	assert.Contains(t, own.Get("/logs").Body, "lacks the role write")
	for _, route := range []string{"/status", "/loggers", "/loggers/dispatch", "/logs", "/metrics"} {
		l.as(t, "other", get, own.Path+route, nil).Expect(http.StatusNotFound)
		l.as(t, "admin", get, own.Path+route, nil).Expect(http.StatusOK)
	}
	l.as(t, "other", post, own.Path+"/stop", nil).Expect(http.StatusNotFound)
	assert.JSONEq(t, `{"previews":[]}`, l.as(t, "other", get, stack.PreviewsPath, nil).Body)
	assert.Contains(t, l.as(t, "read", get, stack.PreviewsPath, nil).Body, "COMPLETED")

	topic := l.Kafka.NewTopic(t).Name
	subscription := object{"subscriptionId": "previewed", "topic": topic, "predicates": []object{stack.Predicate([]string{"device-7"}, "/previewed")}}
	l.as(t, "write", post, stack.SubscriptionsPath, subscription).Expect(http.StatusCreated)
	assert.Equal(t, "COMPLETED", run("write", stack.PreviewOf("subscription", subscription, nil)).State)
	assert.Equal(t, "DEPLOY_FAILED", run("other", stack.PreviewOf("subscription", subscription, nil)).State)

	change := shownOf(changeOf(l.Stack, "c", "device-7", time.Now(), "/previewed"))[0]
	routed := func(client string) string {
		return run(client, stack.PreviewOf("changes", []object{{"key": change.Key, "headers": change.Headers, "value": change.Value}}, nil)).Get("/loggers/route").Expect(http.StatusOK).Body
	}
	assert.Contains(t, routed("write"), topic)
	assert.Contains(t, routed("admin"), topic)
	assert.NotContains(t, routed("other"), topic)
	l.as(t, "write", del, stack.SubscriptionPath("previewed"), nil)

	subscription["topic"] = "not-theirs"
	assert.Contains(t, run("confined", stack.PreviewOf("subscription", subscription, nil)).Failure, "The topic is not allowed")
	assert.Contains(t, run("confined", stack.PreviewOf("data-operation", write, nil, "topic", "not-theirs")).Failure, "The topic is not allowed")
}
