package request

import (
	"errors"
	"strings"
	"testing"

	"github.com/stretchr/testify/assert"
	"github.com/stretchr/testify/require"
	"golang.org/x/text/encoding/unicode"

	"example.com/ncmp/internal/problem"
	"example.com/ncmp/pkg/events"
	"example.com/ncmp/pkg/kafka"
)

const (
	predicates = `"predicates":[{"targetFilter":["ch-1"],"scopeFilter":{"datastore":"ncmp-datastore:passthrough-operational","xpathFilter":["/å"]}}]`
	create     = `{"data":{"subscriptionId":"7",` + predicates + `}}`
	job        = `{"eventType":"dataJobCreated","event":{"dataJob":{"id":"7","productionJobDefinition":{"targetSelector":{"dataNodeSelector":"/a"}}}}}`
)

var limits = Limits{Targets: 2, Units: 4}

func read(kind, value string) (Request, error) {
	r, err := FromRecord(kafka.Record{Value: []byte(value), Headers: []kafka.Header{{Key: events.HeaderType, Value: kind}}}, limits)
	if err == nil {
		err = Validate(r, limits)
	}
	return r, err
}

func TestOneRequestWrittenInManyWays(t *testing.T) {
	want, err := read(events.SubscriptionCreateRequest, create)
	require.NoError(t, err)
	utf16, err := unicode.UTF16(unicode.LittleEndian, unicode.UseBOM).NewEncoder().String(create)
	require.NoError(t, err)
	for _, value := range []string{
		"\ufeff" + create + "\r\n", utf16,
		strings.Replace(create, `"7"`, `7`, 1),
		strings.Replace(create, `"ch-1"`, `"ch-1","ch-1"`, 1),
		strings.Replace(create, `"datastore":"ncmp-datastore:passthrough-operational"`, `"unknown":1`, 1),
	} {
		got, err := read(events.SubscriptionCreateRequest, value)
		require.NoError(t, err, value)
		assert.Equal(t, want, got, value)
	}
	for _, body := range []string{create, `{"subscriptionId":"7",` + predicates + `}`} {
		got, err := FromBody([]byte(body), limits)
		require.NoError(t, err)
		assert.Equal(t, want, got)
	}

	got, err := FromRecord(kafka.Record{
		Headers: []kafka.Header{{Key: "content-type", Value: "application/cloudevents+json"}},
		Value:   []byte(`{"specversion":"1.0","id":"1","source":"app","type":"subscriptionCreateRequest","responsemode":"two-step","data":` + create + `}`),
	}, limits)
	require.NoError(t, err)
	want.Mode = TwoStep
	assert.Equal(t, want, got)
}

func TestRefusalsNameTheirCauseAndKeepTheID(t *testing.T) {
	for _, c := range []struct{ value, id, cause string }{
		{``, "", "not JSON"},
		{"{\n\"data\":,", "", "line 2"},
		{`[]`, "", "the request cannot be a JSON array"},
		{`null`, "", "neither data nor event"},
		{`{"data":{"subscriptionId":null}}`, "", "no subscription id"},
		{`{"data":{"subscriptionId":"a\u0000"}}`, "a\x00", "control character"},
		{`{"data":{"subscriptionId":"7"}}`, "7", "predicates is missing"},
		{strings.Replace(create, "å", "\xe5", 1), "7", "not UTF-8"},
		{strings.Replace(create, `["ch-1"]`, `"ch-1"`, 1), "7", "predicates.targetFilter cannot be a JSON string"},
		{strings.Replace(create, `["ch-1"]`, `[]`, 1), "7", "predicates[0].targetFilter"},
		{strings.Replace(create, "xpathFilter", "xpath-filter", 1), "7", "xpathFilter is missing"},
		{strings.Replace(create, "/å", " ", 1), "7", "blank"},
		{strings.Replace(create, `"ch-1"`, `"1","2","3"`, 1), "7", "NCMP_MAX_TARGETS"},
		{strings.Replace(create, `"/å"`, `"1","2","3","4","5"`, 1), "7", "NCMP_SUBSCRIPTION_MAX_UNITS"},
		{`{"data":{"subscriptionId":"7","predicates":[{}` + strings.Repeat(",{}", 1000) + `]}}`, "7", "JSON values"},
		{strings.Replace(create, `"ch-1"`, `""`+strings.Repeat(`,""`, 2000), 1), "7", "JSON values"},
		{strings.Replace(job, "Created", "Paused", 1), "7", "dataJobCreated"},
		{strings.Replace(job, `"/a"`, `"&& nothing"`, 1), "7", "no selector"},
		{`{"eventType":"CREATE","event":{"subscription":{"clientID":"app","name":"1"}}}`, "app1", "London"},
	} {
		r, err := read(events.SubscriptionCreateRequest, c.value)
		assert.ErrorContains(t, err, c.cause, c.value)
		assert.Equal(t, c.id, r.ID, c.value)
	}
	_, err := read("", create)
	assert.ErrorContains(t, err, "ce_type")
}

func FuzzRequest(f *testing.F) {
	for _, seed := range []string{create, job, `{"subscriptionId":1e3,"dataNodeSelector":"/a OR /b","topic":"t"}`, `{"data":{"subscription":{}}}`} {
		f.Add(seed)
	}
	f.Fuzz(func(t *testing.T, value string) {
		fromKafka, kafkaErr := read(events.SubscriptionCreateRequest, value)
		fromREST, restErr := FromBody([]byte(value), limits)
		// Any other error would be taken for an outage, and block the partition.
		for _, err := range []error{kafkaErr, restErr} {
			_, refused := errors.AsType[*problem.Problem](err)
			require.Equal(t, err != nil, refused, "%v", err)
		}
		if kafkaErr == nil && !fromKafka.Delete {
			require.NoError(t, restErr)
			require.NotEmpty(t, fromKafka.Targets())
			require.Equal(t, fromKafka.Targets(), fromREST.Targets())
		}
	})
}
