// Package bench holds NCMP against baselines in one run. See docs/performance.md.
package bench

import (
	"fmt"
	"path/filepath"
	"slices"
	"strconv"
	"testing"

	"github.com/IBM/sarama"
	"github.com/stretchr/testify/require"

	"example.com/ncmp/pkg/kafka"
	"example.com/ncmp/test/bench/load"
	"example.com/ncmp/test/stack"
)

func TestMain(m *testing.M) {
	stack.Main(m)
}

// A side is an NCMP, or what stands for one.
type side struct {
	*stack.Stack
	name     string
	services stack.Replicas
	fleet    load.Fleet
}

// prepare gives a side topics and tables of its own, and a stub whose devices are in SQLite.
func prepare(t testing.TB, name string, handles int, options stack.Options) side {
	options.DirectDatabase = true
	s := stack.New(t, options)
	s.Stub.Env = append(s.Stub.Env, "NCMP_DATABASE_URL=", "NCMP_LOG_LEVEL=warn", "NCMP_STUB_DEVICES="+strconv.Itoa(handles))
	// Hundreds of megabytes go through these.
	t.Cleanup(func() { s.Kafka.Delete(t, s.Topics.Results, s.Topics.ChangesIn, s.Topics.ChangesOut) })
	return side{Stack: s, name: name, fleet: load.StubFleet(handles)}
}

// product runs one replica of each service, with default settings but for env.
func product(t testing.TB, handles int, env ...string) side {
	return productWith(t, handles, stack.Options{Env: env})
}

func productWith(t testing.TB, handles int, options stack.Options) side {
	return prepare(t, "product", handles, options).start(t, "")
}

// lastRelease is product with the services as they were released, beside today's stub.
func lastRelease(t testing.TB, handles int, env ...string) side {
	return prepare(t, "release", handles, stack.Options{Env: env}).start(t, stack.LastRelease(t))
}

func (s side) start(t testing.TB, release string) side {
	handles := s.fleet.Handles
	s.Gateways, s.Forwarders, s.Coordinators = s.Gateways[:1], s.Forwarders[:1], s.Coordinators[:1]
	if s.ConfigManagers != nil {
		s.ConfigManagers = s.ConfigManagers[:1]
		s.Gateways[0].Env = append(s.Gateways[0].Env, "NCMP_CONFIG_MANAGER_ADDR="+s.ConfigManagers[0].GRPC)
	}
	s.services = slices.Concat(s.Gateways, s.Forwarders, s.Coordinators, s.ConfigManagers)
	for _, p := range s.services {
		p.Release = release
		p.Env = append(p.Env, "NCMP_GATEWAY_ADDR="+s.Gateways[0].GRPC, "NCMP_FORWARDER_ADDR="+s.Forwarders[0].GRPC, "NCMP_COORDINATOR_ADDR="+s.Coordinators[0].GRPC)
	}
	append(s.services, s.Stub).Start()
	s.AwaitState(t, "READY", fmt.Sprint("device-", handles-1), fmt.Sprint("device-", handles))
	stack.Await(t, "all devices to be READY", func() bool {
		return s.Gateways.Metric(`cps_ncmp_inventory_cm_handles_by_state{state="READY"}`) == float64(handles)
	})
	return s
}

// baseline has the stub as its plugin, unless env names another.
func baseline(t testing.TB, handles int, env ...string) side {
	dir, err := stack.Build("./baseline")
	require.NoError(t, err)
	binary := filepath.Join(dir, "baseline")
	s := prepare(t, "baseline", handles, stack.Options{})
	s.Stub.Env = append(s.Stub.Env, "NCMP_STUB_GATEWAY_URL=")
	plugins := "NCMP_STUB_URLS=grpc://" + s.Stub.GRPC + ",http://" + s.Stub.HTTP
	forwarder := s.NewService(binary, plugins)
	s.Gateways = stack.Replicas{s.NewService(binary, plugins, "BASELINE_ROLE=gateway", "NCMP_FORWARDER_ADDR="+forwarder.GRPC)}
	s.Gateways[0].Env = append(s.Gateways[0].Env, env...)
	s.services = append(s.Gateways, forwarder)
	append(s.services, s.Stub).Start()
	return s
}

// awaitIdle waits until the ledger has no open request. The baseline has none.
func (s side) awaitIdle(t testing.TB) {
	if s.name != "baseline" {
		stack.Await(t, "the requests to end", func() bool { return s.Idle(t) })
	}
}

func (s side) newTopic(t testing.TB) string {
	name := s.Topics.Results + "-" + stack.FreeAddress()[len("127.0.0.1:"):]
	s.Kafka.Create(t, kafka.TopicSpec{Name: name})
	s.Kafka.Admin(t, func(client sarama.Client, _ sarama.ClusterAdmin) {
		stack.Await(t, "the leaders of "+name, func() bool {
			partitions, err := client.Partitions(name)
			return err == nil && !slices.ContainsFunc(partitions, func(partition int32) bool {
				_, err := client.GetOffset(name, partition, sarama.OffsetNewest)
				return err != nil
			})
		})
	})
	t.Cleanup(func() { s.Kafka.Delete(t, name) })
	return name
}

func (s side) reader(t testing.TB) *load.Reader {
	reader, err := load.NewReader(t.Context(), "http://"+s.Gateways[0].HTTP, []string{s.Kafka.Address}, s.newTopic(t), s.fleet)
	require.NoError(t, err)
	return reader
}

// restReader reads the devices behind the REST plugin, which a reverse proxy can reach too.
func (s side) restReader(t testing.TB) *load.Reader {
	s.fleet.Step = 2
	return s.reader(t)
}

func (s side) changes(t testing.TB, moreOutputs ...string) *load.Changes {
	changes, err := load.NewChanges(t.Context(), []string{s.Kafka.Address}, s.fleet, s.Topics.ChangesIn, append(moreOutputs, s.Topics.ChangesOut)...)
	require.NoError(t, err)
	t.Cleanup(func() { require.NoError(t, changes.Close()) })
	return changes
}

// subscribe gives each of the first devices a subscription of its own, delivered to one topic.
func (s side) subscribe(t testing.TB, topic string, from, to int) {
	for n := from + 1; n <= to; n++ {
		s.Do(t, "POST", stack.SubscriptionsPath, stack.Object{
			"subscriptionId": strconv.Itoa(n), "topic": topic, "predicates": []stack.Object{stack.Predicate([]string{fmt.Sprint("device-", n)}, "/radio:node/cell")},
		}).Expect(201)
	}
	s.AwaitSubscription(t, strconv.Itoa(to-1), "ACCEPTED")
	s.AwaitSubscription(t, strconv.Itoa(to), "ACCEPTED")
}

func TestTheGeneratorChecksWhatItCounts(t *testing.T) {
	s := product(t, 10)
	reader := s.reader(t)
	reader.Upstream = true
	works := []load.Work{reader.Sync, reader.Single, reader.Batch(25), s.changes(t).Burst(25)}
	for i, items := range []int{1, 1, 25, 25} {
		sample, err := load.Saturate(t.Context(), works[i], 2, 0)
		require.NoError(t, err)
		require.Equal(t, 2*items, sample.Items)
	}
	reader.Expect = `"name":"device-{n}0"`
	for _, work := range works[:3] {
		_, err := load.Saturate(t.Context(), work, 1, 0)
		require.ErrorContains(t, err, `lacks "name":"device-`)
	}
}
