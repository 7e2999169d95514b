package kafka

import (
	"testing"
	"time"

	"github.com/IBM/sarama"
	"github.com/prometheus/client_golang/prometheus"
	"github.com/prometheus/client_golang/prometheus/promauto"
	"github.com/rs/zerolog"
	"github.com/stretchr/testify/assert"
	"github.com/stretchr/testify/require"
)

func TestNothingIsKeptForATopicThatIsNoLongerUsed(t *testing.T) {
	broker := sarama.NewMockBroker(t, 1)
	defer broker.Close()
	versions := sarama.NewMockApiVersionsResponse(t).SetApiKeys([]sarama.ApiVersionsResponseKey{
		{ApiKey: 0, MaxVersion: 7}, {ApiKey: 3, MaxVersion: 7}, {ApiKey: 22, MaxVersion: 1}, {ApiKey: 32, MaxVersion: 1},
	})
	broker.SetHandlerByMap(map[string]sarama.MockResponse{
		"ApiVersionsRequest":     versions,
		"MetadataRequest":        sarama.NewMockMetadataResponse(t).SetBroker(broker.Addr(), 1).SetController(1).SetLeader("used", 0, 1),
		"DescribeConfigsRequest": sarama.NewMockDescribeConfigsResponse(t),
		"InitProducerIDRequest":  sarama.NewMockInitProducerIDResponse(t),
		"ProduceRequest":         sarama.NewMockProduceResponse(t),
	})
	cluster, err := NewCluster(Settings{Brokers: []string{broker.Addr()}, SessionTimeout: time.Minute}, "test", zerolog.Nop())
	require.NoError(t, err)
	catalog := cluster.NewCatalog()
	defer catalog.Close()
	producer := cluster.NewProducer(catalog)
	defer producer.Close()
	catalog.known["yesterday's"] = TopicInfo{seen: time.Now().Add(-25 * time.Hour)}

	require.Equal(t, []error{nil, nil}, producer.Send(t.Context(), Record{Topic: "used"}, Record{Topic: "used"}))
	assert.Empty(t, producer.windows.byTopic)
	assert.NotContains(t, catalog.known, "yesterday's")
	assert.Contains(t, catalog.known, "used")
}

func TestAWindowLastsWhileARecordIsInFlight(t *testing.T) {
	set := &windows{byTopic: map[string]*window{}}
	abandoned := set.open("t")
	require.NoError(t, abandoned.acquire(t.Context(), windowUnits))
	abandoned.close()

	later := set.open("t")
	assert.False(t, later.units.TryAcquire(1))
	later.close()
	abandoned.release(windowUnits)
	assert.Empty(t, set.byTopic)
}

func TestEveryReasonHasASeriesBeforeItsFirstDeadLetter(t *testing.T) {
	registry := prometheus.NewRegistry()
	NewDeadLetters(nil, "dead", promauto.With(registry))
	families, err := registry.Gather()
	require.NoError(t, err)
	var reasons []string
	for _, series := range families[0].GetMetric() {
		reasons = append(reasons, series.GetLabel()[0].GetValue())
	}
	assert.Subset(t, reasons, []string{"invalid", "undeliverable", "unmatched", "unreadable"})
}
