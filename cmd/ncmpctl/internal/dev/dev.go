// Package dev runs all of NCMP on loopback, each service in a process of its own.
package dev

import (
	"cmp"
	"context"
	"errors"
	"fmt"
	"io"
	"net/http"
	"os"
	"path/filepath"
	"slices"
	"strconv"
	"strings"
	"time"

	"example.com/ncmp/cmd/ncmpctl/internal/broker"
	"example.com/ncmp/pkg/backoff"
	"example.com/ncmp/pkg/kafka"
)

const (
	clientTopic  = "cps-broadcast"
	startTimeout = 2 * time.Minute

	brokerName    = "broker"
	gateway       = "ncmp-gateway"
	forwarder     = "response-forwarder"
	coordinator   = "subscription-coordinator"
	configManager = "config-manager"
	stub          = "dmi-plugin-stub"

	netconfPlugin = "dmi-plugin-netconf"
)

// A service is a binary beside ncmpctl, and the ports that it prefers.
type service struct {
	name       string
	http, grpc int
}

// services stop in reverse order. Plugins go last, so that the writes which NCMP has not sent yet stay queued.
func (c Command) services() []service {
	all := []service{{stub, 8092, 9192}, {forwarder, 8081, 9181}, {gateway, 8080, 9180}, {coordinator, 8082, 9182}, {configManager, 8083, 9183}}
	if c.lab != nil {
		return slices.Insert(all, 0, service{netconfPlugin, 8094, 9194})
	}
	return all
}

// Command is `ncmpctl dev`.
type Command struct {
	Dir  string `default:".dev" type:"path" help:"Where all state and logs are kept."`
	Port uint16 `default:"8080" help:"The gateway's port. 0 picks free ports throughout."`

	lab *lab // nil without real devices
}

// Run keeps the stack up until ctx ends.
func (c Command) Run(ctx context.Context) error {
	if os.Getenv("NCMP_HTTP_TLS_CERT_FILE") != "" {
		return errors.New("the local stack speaks plain HTTP on loopback; unset NCMP_HTTP_TLS_CERT_FILE")
	}
	unlock, err := lockDir(c.Dir)
	if err != nil {
		return err
	}
	defer unlock()
	ports, err := c.choosePorts(ctx)
	if err != nil {
		return err
	}
	addresses := Addresses{
		Gateway: "http://" + ports.http(gateway), Kafka: os.Getenv("NCMP_KAFKA_BROKERS"),
		Plugins: []string{"grpc://" + ports.grpc(stub), "http://" + ports.http(stub)},
	}
	if c.lab != nil {
		defer c.lab.stop()
		if err := c.lab.start(ctx, ports); err != nil {
			return err
		}
	}
	processes := newSupervisor(c.Dir)
	defer processes.stop()

	starting, cancel := context.WithTimeout(ctx, startTimeout)
	defer cancel()
	if err := c.start(starting, processes, ports, &addresses); err != nil {
		if ctx.Err() != nil {
			return nil // the user asked for the stop that caused it
		}
		return err
	}
	if err := processes.publish(addresses); err != nil {
		return err
	}
	c.printWelcome(addresses)
	<-ctx.Done()
	return nil
}

func (c Command) start(ctx context.Context, processes *supervisor, ports ports, addresses *Addresses) error {
	self, err := os.Executable()
	if err != nil {
		return err
	}
	embedded := addresses.Kafka == ""
	if embedded {
		addresses.Kafka = loopback(ports[brokerName])
		processes.start(brokerName, nil, self, "broker", "--dir", filepath.Join(c.Dir, "kafka"), "--port", strconv.Itoa(ports[brokerName]))
	}
	connection, err := broker.Connect(addresses.Kafka)
	if err != nil {
		return err
	}
	ensureTopics := func() error {
		return connection.EnsureTopics(ctx, []string{clientTopic}, kafka.TopicSpec{Partitions: 3}, func(string, bool) {})
	}
	if embedded {
		err = await(ctx, processes, ensureTopics)
	} else {
		err = ensureTopics()
	}
	if err != nil {
		return err
	}

	graphStream := cmp.Or(os.Getenv("NCMP_GRAPH_STREAM"), "true")
	for _, s := range c.services() {
		environment := []string{
			"NCMP_HTTP_ADDR=" + ports.http(s.name), "NCMP_GRPC_ADDR=" + ports.grpc(s.name),
			"NCMP_DATA_DIR=" + filepath.Join(c.Dir, "data"), "NCMP_KAFKA_BROKERS=" + addresses.Kafka,
			"NCMP_FORWARDER_ADDR=" + ports.grpc(forwarder), "NCMP_GATEWAY_ADDR=" + ports.grpc(gateway),
			"NCMP_COORDINATOR_ADDR=" + ports.grpc(coordinator), "NCMP_CONFIG_MANAGER_ADDR=" + ports.grpc(configManager), "NCMP_GRAPH_STREAM=" + graphStream,
			"NCMP_STUB_GATEWAY_URL=" + addresses.Gateway, "NCMP_STUB_URLS=" + strings.Join(addresses.Plugins, ","),
		}
		if s.name == netconfPlugin {
			environment = append(environment, c.lab.pluginSettings(addresses.Gateway)...)
		}
		processes.start(s.name, environment, filepath.Join(filepath.Dir(self), s.name))
	}
	for _, s := range c.services() {
		if err := await(ctx, processes, func() error { return get(ctx, "http://"+ports.http(s.name)+"/actuator/health/readiness") }); err != nil {
			return fmt.Errorf("%s is not ready: %w", s.name, err)
		}
	}
	ids := stubDevices()
	if c.lab != nil {
		if err := await(ctx, processes, func() error { return c.lab.register(ctx, addresses.Gateway) }); err != nil {
			return fmt.Errorf("cannot register the lab's devices: %w", err)
		}
		ids = append(ids, labDevices...)
	}
	return awaitDevices(ctx, processes, addresses.Gateway, ids)
}

// await stops early if a process cannot start.
func await(ctx context.Context, processes *supervisor, condition func() error) error {
	for {
		err := condition()
		if failure := processes.failure(); failure != nil {
			return failure
		}
		if err == nil || !backoff.Sleep(ctx, 25*time.Millisecond) {
			return err
		}
	}
}

func call(ctx context.Context, method, target, body string) (status int, answer string, err error) {
	request, err := http.NewRequestWithContext(ctx, method, target, strings.NewReader(body))
	if err != nil {
		return 0, "", err
	}
	request.Header.Set("Content-Type", "application/json")
	response, err := http.DefaultClient.Do(request)
	if err != nil {
		return 0, "", err
	}
	defer response.Body.Close()
	text, err := io.ReadAll(response.Body)
	return response.StatusCode, strings.TrimSpace(string(text)), err
}

// get fails unless the answer is a 200, and has none of the unwanted texts.
func get(ctx context.Context, target string, unwanted ...string) error {
	status, answer, err := call(ctx, http.MethodGet, target, "")
	if err == nil && (status != http.StatusOK || slices.ContainsFunc(unwanted, func(text string) bool { return strings.Contains(answer, text) })) {
		return errors.New(answer)
	}
	return err
}

func needsLogin() bool {
	return cmp.Or(os.Getenv("NCMP_AUTH"), "none") != "none"
}

// stubDevices are the first ten that it registers.
func stubDevices() (ids []string) {
	count, prefix := 10, "device-"
	if wanted, err := strconv.Atoi(os.Getenv("NCMP_STUB_DEVICES")); err == nil {
		count = min(count, wanted)
	}
	if own, set := os.LookupEnv("NCMP_STUB_DEVICE_PREFIX"); set {
		prefix = own
	}
	for n := 1; n <= count; n++ {
		ids = append(ids, prefix+strconv.Itoa(n))
	}
	return ids
}

// awaitDevices waits for them to be through module sync.
func awaitDevices(ctx context.Context, processes *supervisor, gatewayURL string, ids []string) error {
	if needsLogin() {
		return nil // we have none to ask with
	}
	for _, id := range ids {
		if err := await(ctx, processes, func() error { return get(ctx, gatewayURL+"/ncmp/v1/ch/"+id, `"cmHandleState":"ADVISED"`) }); err != nil {
			return fmt.Errorf("%s is not ready: %w", id, err)
		}
	}
	return nil
}

func (c Command) printWelcome(addresses Addresses) {
	var dirFlag string
	if standard, _ := filepath.Abs(".dev"); c.Dir != standard {
		dirFlag = " --dir '" + strings.ReplaceAll(c.Dir, "'", `'\''`) + "'"
	}
	fmt.Printf(`NCMP is ready. Ctrl-C stops it.

  gateway  %[1]s
  console  %[1]s/ui
  kafka    %[2]s, with the client topic %[3]s
  devices  device-1 to device-10: odd ones behind a gRPC plugin, even ones behind a REST plugin
  logs     %[4]s

`, addresses.Gateway, addresses.Kafka, clientTopic, filepath.Join(c.Dir, "logs"))
	if c.lab != nil {
		c.lab.printWelcome(dirFlag, addresses)
		return
	}
	fmt.Printf(`In another terminal:

  %[2]s read%[3]s device-1 stores:bookstore/categories=01
  %[2]s read%[3]s device-2 radio:node
  curl '%[1]s/ncmp/v1/ch/device-1/data/ds/ncmp-datastore:passthrough-running?resourceIdentifier=radio:node'

`, addresses.Gateway, os.Args[0], dirFlag)
}
