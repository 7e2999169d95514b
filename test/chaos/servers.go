package chaos

import (
	"fmt"
	"net"
	"os"
	"os/exec"
	"path/filepath"
	"strconv"
	"strings"
	"sync"
	"syscall"
	"time"

	"github.com/stretchr/testify/assert"
	"github.com/stretchr/testify/require"

	"example.com/ncmp/test/stack"
)

const brokerCount = 3

// brokerProperties give each broker two doors: one for the run's own clients and
// the other brokers, and one for NCMP, which is behind a relay that can be cut.
const brokerProperties = `process.roles=broker,controller
node.id=%d
controller.quorum.voters=%s
listeners=DIRECT://%s,RELAYED://%s,CONTROLLER://%s
advertised.listeners=DIRECT://%[3]s,RELAYED://%[6]s
listener.security.protocol.map=DIRECT:PLAINTEXT,RELAYED:PLAINTEXT,CONTROLLER:PLAINTEXT
inter.broker.listener.name=DIRECT
controller.listener.names=CONTROLLER
log.dirs=%s
log.message.timestamp.type=LogAppendTime
log.index.size.max.bytes=1048576
log.cleaner.dedupe.buffer.size=4194304
num.partitions=3
default.replication.factor=3
min.insync.replicas=2
auto.create.topics.enable=false
group.initial.rebalance.delay.ms=0
group.min.session.timeout.ms=1000
offsets.topic.num.partitions=3
broker.heartbeat.interval.ms=1000
broker.session.timeout.ms=6000
controller.quorum.fetch.timeout.ms=4000
initial.broker.registration.timeout.ms=300000
num.network.threads=1
num.io.threads=2
`

// prepareBrokers formats their storage, and does not start them.
func (r *run) prepareBrokers() {
	var voters, controllers []string
	for id := range brokerCount {
		controllers = append(controllers, stack.FreeAddress())
		voters = append(voters, fmt.Sprintf("%d@%s", id, controllers[id]))
	}
	java := func(args ...string) *exec.Cmd {
		// A broker here lives for a minute, so it is set up to start quickly.
		command := exec.Command("java", append([]string{
			"-Xms256m", "-Xmx512m", "-XX:+UseSerialGC", "-XX:TieredStopAtLevel=1", "-XX:-UsePerfData",
			"-XX:+UnlockDiagnosticVMOptions", "-XX:-BytecodeVerificationRemote",
			"-Dorg.slf4j.simpleLogger.defaultLogLevel=warn", "-Dorg.slf4j.simpleLogger.showDateTime=true",
			"-cp", filepath.Join(r.KafkaJars, "*"),
		}, args...)...)
		// Linux shares processors out by session, so a broker that starts is not starved by the load.
		command.SysProcAttr = &syscall.SysProcAttr{Setsid: true}
		return command
	}
	var formatting sync.WaitGroup
	defer formatting.Wait()
	for id := range brokerCount {
		name, direct, relayed := "broker-"+strconv.Itoa(id+1), stack.FreeAddress(), stack.FreeAddress()
		relay := r.newLink("NCMP to "+name, relayed)
		file := filepath.Join(r.state, name+".properties")
		properties := fmt.Sprintf(brokerProperties, id, strings.Join(voters, ","), direct, relayed, controllers[id], relay.Address, filepath.Join(r.state, name))
		require.NoError(r.t, os.WriteFile(file, []byte(properties), 0o600))
		formatting.Go(func() {
			output, err := java("kafka.tools.StorageTool", "format", "--cluster-id", "bmNtcC10ZXN0LWJyb2tlcg", "--config", file).CombinedOutput()
			assert.NoError(r.t, err, "%s", output)
		})
		r.bootstrap, r.brokerLinks = append(r.bootstrap, direct), append(r.brokerLinks, relay)
		r.brokers = append(r.brokers, r.newProcess(name, syscall.SIGKILL,
			func() *exec.Cmd { return java("kafka.Kafka", file) },
			func() bool { return listening(direct) && r.inSync() }))
	}
}

func listening(address string) bool {
	conn, err := net.DialTimeout("tcp", address, time.Second)
	return err == nil && conn.Close() == nil
}

// A link is a way from NCMP to something else, which can be cut.
type link struct {
	name string
	*stack.Relay
}

func (r *run) newLink(name, target string) link {
	return link{name, stack.NewRelay(r.t, target)}
}
