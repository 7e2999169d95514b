package main

import (
	"context"
	"fmt"
	"net"
	"os"
	"os/exec"
	"regexp"
	"slices"
	"strconv"
	"strings"
	"sync/atomic"
	"testing"
	"time"

	"github.com/rs/zerolog"
	"github.com/stretchr/testify/require"
	"golang.org/x/sync/errgroup"
	"google.golang.org/grpc"
	"google.golang.org/grpc/credentials/insecure"

	"example.com/ncmp/internal/netconfd"
	"example.com/ncmp/pkg/plugin"
	"example.com/ncmp/pkg/plugin/logins"
	dmiv1 "example.com/ncmp/proto/dmi/v1"
	"example.com/ncmp/services/dmi-plugin-netconf/internal/netconf"
	"example.com/ncmp/services/dmi-plugin-netconf/internal/netconf/netconftest"
)

const asPlugin = "BENCHMARK_AS_PLUGIN"

func TestMain(m *testing.M) {
	if os.Getenv(asPlugin) != "" {
		main()
		return
	}
	m.Run()
}

func freePort(b *testing.B) int {
	listener, err := net.Listen("tcp", "127.0.0.1:0")
	require.NoError(b, err)
	defer listener.Close()
	return listener.Addr().(*net.TCPAddr).Port
}

type pluginProcess struct {
	dmiv1.DmiClient
	pid int
}

// startPlugin runs main in a process of its own, with default settings. Reads need no Kafka.
func startPlugin(b *testing.B, loginsFile string) pluginProcess {
	address := fmt.Sprint("127.0.0.1:", freePort(b))
	command := exec.CommandContext(b.Context(), os.Args[0])
	command.Env = []string{
		asPlugin + "=1", "NCMP_NETCONF_LOGINS_FILE=" + loginsFile, "NCMP_DATA_DIR=" + b.TempDir(),
		"NCMP_GRPC_ADDR=" + address, "NCMP_HTTP_ADDR=127.0.0.1:0", fmt.Sprint("NCMP_KAFKA_BROKERS=127.0.0.1:", freePort(b)),
	}
	require.NoError(b, command.Start())
	b.Cleanup(func() { _ = command.Wait() })
	connection, err := grpc.NewClient(address, grpc.WithTransportCredentials(insecure.NewCredentials()), grpc.WithDefaultCallOptions(grpc.WaitForReady(true)))
	require.NoError(b, err)
	b.Cleanup(func() { _ = connection.Close() })
	return pluginProcess{dmiv1.NewDmiClient(connection), command.Process.Pid}
}

func (p pluginProcess) read(ctx context.Context, id, address, login, resource string) (string, error) {
	handle := &dmiv1.Handle{Id: id, Properties: map[string]string{"address": address, "login": login}}
	answer, err := p.Read(ctx, &dmiv1.ReadRequest{Handle: handle, Resource: &dmiv1.Resource{Datastore: plugin.Running, Identifier: resource}})
	return string(answer.GetAnswer().GetBody()), err
}

// readsPerSecond runs the readers side by side, and checks each answer.
func readsPerSecond(b *testing.B, readers []func() (string, error)) float64 {
	var group errgroup.Group
	var count atomic.Int64
	start := time.Now()
	for _, read := range readers {
		group.Go(func() error {
			for time.Since(start) < 2*time.Second {
				if answer, err := read(); err != nil || !strings.Contains(answer, "ge-0/0/1") {
					return fmt.Errorf("got %q and %w", answer, err)
				}
				count.Add(1)
			}
			return nil
		})
	}
	require.NoError(b, group.Wait())
	return float64(count.Load()) / time.Since(start).Seconds()
}

// BenchmarkReads sets reads through the plugin against two bare clients. One only frames calls and answers.
// The other also parses each answer into elements, as any user of the data must.
func BenchmarkReads(b *testing.B) {
	for _, interfaces := range []int{1, 48} {
		b.Run(fmt.Sprint(interfaces, " interfaces"), func(b *testing.B) { compareReads(b, interfaces) })
	}
}

func startDevices(b *testing.B, interfaces int) (devices []*netconfd.Device, loginsFile string) {
	require.NoError(b, netconfd.Installed())
	dir := b.TempDir()
	for i := range 3 {
		devices = append(devices, &netconfd.Device{Dir: dir, Name: fmt.Sprint("router-", i), Port: freePort(b)})
	}
	loginsFile, err := netconfd.WriteLogins(devices...)
	require.NoError(b, err)
	config := []byte(`<config xmlns="` + netconf.Namespace + `"><interfaces xmlns="urn:ietf:params:xml:ns:yang:ietf-interfaces">`)
	for i := range interfaces {
		config = fmt.Appendf(config, `<interface><name>ge-0/0/%d</name><description>uplink</description>`+
			`<type xmlns:t="urn:ietf:params:xml:ns:yang:iana-if-type">t:ethernetCsmacd</type></interface>`, i+1)
	}
	for _, d := range devices {
		require.NoError(b, os.WriteFile(d.Path("startup.xml"), append(config, "</interfaces></config>"...), 0o600))
		require.NoError(b, d.Start(b.Context()))
		b.Cleanup(d.Stop)
	}
	return devices, loginsFile
}

func compareReads(b *testing.B, interfaces int) {
	devices, loginsFile := startDevices(b, interfaces)
	file, err := logins.Open(zerolog.Nop(), loginsFile)
	require.NoError(b, err)
	p := startPlugin(b, loginsFile)
	var ours, framing, parsing []func() (string, error)
	for _, d := range slices.Repeat(devices, 4) {
		config, err := file.SSHConfig(netconfd.Login, d.Address())
		require.NoError(b, err)
		session, _, err := netconf.Dial(b.Context(), d.Address(), config, netconf.Options{MaxMessageBytes: 1 << 20})
		require.NoError(b, err)
		b.Cleanup(func() { _ = session.Close() })
		getConfig := netconf.GetConfig(`<interfaces xmlns="urn:ietf:params:xml:ns:yang:ietf-interfaces"/>`)
		framing = append(framing, func() (string, error) {
			reply, err := session.Call(b.Context(), getConfig)
			return string(reply), err
		})
		parsing = append(parsing, func() (string, error) {
			data, err := session.Data(b.Context(), getConfig)
			return data.Child("interfaces").Child("interface").Child("name").Text(), err
		})
		ours = append(ours, func() (string, error) {
			return p.read(b.Context(), d.Name, d.Address(), netconfd.Login, "ietf-interfaces:interfaces")
		})
	}
	const rounds = 5
	readsPerSecond(b, ours) // opens the sessions
	var rates [3][rounds]float64
	for round := range rounds {
		for side, readers := range [][]func() (string, error){ours, framing, parsing} {
			rates[side][round] = readsPerSecond(b, readers)
		}
	}
	median := func(side int) float64 { return slices.Sorted(slices.Values(rates[side][:]))[rounds/2] }
	b.ReportMetric(median(0), "reads/s")
	b.ReportMetric(median(0)/median(1), "of-framing")
	b.ReportMetric(median(0)/median(2), "of-parsing")
}

// BenchmarkSessions reports the plugin's peak memory with a session open to each of 2,000 devices.
func BenchmarkSessions(b *testing.B) {
	const devices = 2000
	server := netconftest.StartSwitch(b, []string{netconf.Base11}, func(netconftest.Call) string { return "" })
	p := startPlugin(b, netconftest.WriteLogins(b))
	var group errgroup.Group
	group.SetLimit(64)
	for i := range 3 * devices {
		group.Go(func() error {
			_, err := p.read(b.Context(), strconv.Itoa(i%devices), server.Address, netconftest.Login, "ports/port=a")
			return err
		})
	}
	require.NoError(b, group.Wait())
	require.Equal(b, devices, server.OpenSessions())
	status, err := os.ReadFile(fmt.Sprintf("/proc/%d/status", p.pid))
	require.NoError(b, err)
	kibibytes, err := strconv.ParseFloat(string(regexp.MustCompile(`VmHWM:\s*(\d+)`).FindSubmatch(status)[1]), 64)
	require.NoError(b, err)
	b.ReportMetric(kibibytes*1024/1e6, "peak-MB")
}
