package stack

import (
	"crypto/rand"
	"os"
	"reflect"
	"slices"
	"strings"
	"sync/atomic"
	"testing"

	"example.com/ncmp/pkg/kafka"
)

// Options shape a stack.
type Options struct {
	// Env goes to every service.
	Env []string
	// OwnBroker uses the embedded broker in any case, so that the test may stop it.
	OwnBroker bool
	// DirectDatabase leaves out the relay, whose cost a benchmark would measure.
	DirectDatabase bool
	// Coordinators makes Start run subscription-coordinator too. Without it they are only prepared.
	Coordinators bool
	// ConfigManagers gives the stack config-manager. Without it, its routes answer 501.
	ConfigManagers bool
	// OneReplica runs one process of each service, even where the store allows two.
	OneReplica bool
}

// Stack is one NCMP, with topics, groups and tables of its own. device-1 to
// device-10 are READY on the stub: odd ones over gRPC, even ones over REST.
type Stack struct {
	Gateways, Forwarders, Coordinators, ConfigManagers Replicas
	Stub                                               *Process
	// Broker is nil on Apache Kafka.
	Broker *Process
	// Database is NCMP's way to PostgreSQL, and nil on SQLite. The stub's devices work on when it is cut.
	Database *Relay
	// DatabaseURL goes past that relay.
	DatabaseURL string
	Kafka       *Kafka
	Topics      kafka.Topics
	// Env is what each service gets.
	Env []string

	t          testing.TB
	prefix     string
	oneReplica bool
	turn       atomic.Int64
}

// Start returns a stack that is ready, and stops it at the test's end.
func Start(t testing.TB, options Options) *Stack {
	s := New(t, options)
	// A gateway would lower the trust in a stub that is still starting.
	append(Replicas{s.Stub}, s.Forwarders...).Start()
	rest := slices.Concat(s.Gateways, s.ConfigManagers)
	if options.Coordinators {
		rest = slices.Concat(rest, s.Coordinators)
	}
	rest.Start()
	s.AwaitState(t, "READY", "device-9", "device-10")
	if options.ConfigManagers {
		s.AwaitConfigManagers()
	}
	return s
}

// New prepares the broker and the database, and starts no service.
func New(t testing.TB, options Options) *Stack {
	s := &Stack{t: t, prefix: "t" + strings.ToLower(rand.Text()[:10]), oneReplica: options.OneReplica}
	s.nameTopics()
	s.startKafka(options.OwnBroker)
	s.DatabaseURL = s.createDatabase(options.DirectDatabase)
	s.Env = slices.Concat(s.Env, []string{"NCMP_KAFKA_BROKERS=" + s.Kafka.Address, "NCMP_KAFKA_GROUP_PREFIX=" + s.prefix}, options.Env)

	s.Coordinators = s.NewReplicas("subscription-coordinator")
	s.Env = slices.Insert(s.Env, 0, "NCMP_COORDINATOR_ADDR="+s.Coordinators.grpcAddresses())
	s.Forwarders = s.NewReplicas("response-forwarder")
	s.Gateways = s.NewReplicas("ncmp-gateway", "NCMP_FORWARDER_ADDR="+s.Forwarders.grpcAddresses())
	for _, coordinator := range s.Coordinators {
		coordinator.Env = append(coordinator.Env, "NCMP_GATEWAY_ADDR="+s.Gateways.grpcAddresses())
	}
	if options.ConfigManagers {
		s.ConfigManagers = s.NewReplicas("config-manager", "NCMP_GATEWAY_ADDR="+s.Gateways.grpcAddresses(), "NCMP_FORWARDER_ADDR="+s.Forwarders.grpcAddresses())
		for _, gateway := range s.Gateways {
			gateway.Env = append(gateway.Env, "NCMP_CONFIG_MANAGER_ADDR="+s.ConfigManagers.grpcAddresses())
		}
	}
	s.Stub = s.newStub("NCMP_STUB_GATEWAY_URL=http://"+s.Gateways[0].HTTP, "NCMP_DATABASE_URL="+s.DatabaseURL)
	return s
}

func (s *Stack) newStub(env ...string) *Process {
	stub := s.NewService("dmi-plugin-stub")
	stub.Env = slices.Concat(stub.Env, []string{"NCMP_STUB_URLS=grpc://" + stub.GRPC + ",http://" + stub.HTTP}, env)
	return stub
}

// StartForwarders starts them again, and waits until each gateway has reconnected.
func (s *Stack) StartForwarders() {
	s.Forwarders.Start()
	s.Gateways.AwaitOK("/ncmp/v1/requests?limit=1")
}

// Real tells whether the tests run on Apache Kafka and PostgreSQL.
func Real() bool {
	return os.Getenv("NCMP_TEST_POSTGRES") != ""
}

func (s *Stack) nameTopics() {
	for field, value := range reflect.ValueOf(&s.Topics).Elem().Fields() {
		if fallback := field.Tag.Get("default"); fallback != "" {
			value.SetString(s.prefix + "." + fallback)
			s.Env = append(s.Env, field.Tag.Get("envconfig")+"="+value.String())
		}
	}
}

// NewService prepares one process of a service in this stack.
func (s *Stack) NewService(binary string, env ...string) *Process {
	httpAddress, grpcAddress := FreeAddress(), FreeAddress()
	own := []string{"NCMP_HTTP_ADDR=" + httpAddress, "NCMP_GRPC_ADDR=" + grpcAddress, "NCMP_DATA_DIR=" + s.t.TempDir()}
	p := NewProcess(s.t, binary, slices.Concat(s.Env, own, env))
	p.HTTP, p.GRPC = httpAddress, grpcAddress
	return p
}

// NewReplicas prepares as many processes of a service as the store allows, up to two.
func (s *Stack) NewReplicas(binary string, env ...string) Replicas {
	replicas := Replicas{s.NewService(binary, env...)}
	if Real() && !s.oneReplica {
		replicas = append(replicas, s.NewService(binary, env...))
	}
	return replicas
}

// AddStub starts a further plugin, which registers no devices.
func (s *Stack) AddStub(env ...string) *Process {
	return s.newStub(append(env, "NCMP_DATABASE_URL=")...).Start().AwaitReady()
}
