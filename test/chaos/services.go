package chaos

import (
	"cmp"
	"fmt"
	"net/http"
	"os/exec"
	"slices"
	"strings"
	"syscall"
	"time"

	"example.com/ncmp/test/stack"
)

const (
	gateway       = "ncmp-gateway"
	forwarder     = "response-forwarder"
	coordinator   = "subscription-coordinator"
	configManager = "config-manager"
	stub          = "dmi-plugin-stub"

	replicaCount = 2
	// These are below the defaults, so that a short run reaches them.
	maxOpenTargets = 80_000
	maxUnanswered  = 4_000
	maxCalls       = 64
	pluginTimeout  = 12 * time.Second
)

func serviceNames() []string {
	return []string{gateway, forwarder, coordinator, configManager, stub}
}

type replica struct {
	*process
	http, grpc string
}

// prepareServices does not start them. Each replica has its own link to the database.
func (r *run) prepareServices() {
	r.services = map[string][]*replica{}
	env := []string{
		"NCMP_KAFKA_BROKERS=" + addressesOf(r.brokerLinks), "NCMP_KAFKA_SESSION_TIMEOUT=6s", "NCMP_LOG_LEVEL=warn",
		"NCMP_SUBSCRIPTION_TIMEOUT=4s", "NCMP_SUBSCRIPTION_MAX_RESEND_DELAY=8s", "NCMP_PLUGIN_TIMEOUT=" + pluginTimeout.String(),
		fmt.Sprint("NCMP_MAX_OPEN_TARGETS=", maxOpenTargets), fmt.Sprint("NCMP_PLUGIN_MAX_UNANSWERED=", maxUnanswered),
		fmt.Sprint("NCMP_PLUGIN_MAX_CALLS=", maxCalls),
	}
	variables := map[string]string{gateway: "NCMP_GATEWAY_ADDR=", forwarder: "NCMP_FORWARDER_ADDR=", coordinator: "NCMP_COORDINATOR_ADDR=", configManager: "NCMP_CONFIG_MANAGER_ADDR="}
	for _, service := range serviceNames() {
		var inbound []link
		for number := range replicaCount {
			name := fmt.Sprint(service, "-", number+1)
			one := &replica{http: stack.FreeAddress(), grpc: stack.FreeAddress()}
			database := r.newLink(name+" to postgres", r.database.address)
			own := []string{"NCMP_HTTP_ADDR=" + one.http, "NCMP_GRPC_ADDR=" + one.grpc, "NCMP_DATABASE_URL=" + databaseURL(database.Address)}
			one.process = r.newProcess(name, syscall.SIGKILL,
				func() *exec.Cmd { return stack.Command(cmp.Or(r.Binaries[service], service), slices.Concat(env, own)) },
				func() bool { return one.answers("liveness") })
			r.services[service] = append(r.services[service], one)
			if r.databaseLinks = append(r.databaseLinks, database); service != stub {
				inbound = append(inbound, r.newLink("gRPC to "+name, one.grpc))
			}
		}
		if service != stub {
			env, r.grpcLinks = append(env, variables[service]+addressesOf(inbound)), append(r.grpcLinks, inbound...)
		}
	}
}

func addressesOf(links []link) string {
	addresses := make([]string, len(links))
	for i, l := range links {
		addresses[i] = l.Address
	}
	return strings.Join(addresses, ",")
}

func (one *replica) answers(probe string) bool {
	response, err := (&http.Client{Timeout: 5 * time.Second}).Get("http://" + one.http + "/actuator/health/" + probe)
	return err == nil && response.Body.Close() == nil && response.StatusCode == http.StatusOK
}

func (r *run) replicas() (all []*replica) {
	for _, service := range serviceNames() {
		all = append(all, r.services[service]...)
	}
	return all
}

func processesOf(replicas []*replica) []*process {
	processes := make([]*process, len(replicas))
	for i, one := range replicas {
		processes[i] = one.process
	}
	return processes
}

func (r *run) awaitReady() {
	for _, one := range r.replicas() {
		if !r.await(func() bool { return one.answers("readiness") }) {
			r.breakdown("%s is not ready", one.name)
		}
	}
}
