package stack

import (
	"io"
	"math/rand/v2"
	"net"
	"net/http"
	"os"
	"os/exec"
	"path/filepath"
	"strconv"
	"strings"
	"sync"
	"sync/atomic"
	"syscall"
	"testing"

	"github.com/stretchr/testify/require"
)

// Ports are below those of outgoing connections, so one stays free while its process restarts.
var (
	firstPort = sync.OnceValue(func() int64 { return rand.Int64N(10000) })
	portsUsed atomic.Int64
)

// FreeAddress returns a loopback host:port where nothing listens.
func FreeAddress() string {
	for {
		address := "127.0.0.1:" + strconv.FormatInt(10000+(firstPort()+portsUsed.Add(1))%10000, 10)
		if listener, err := net.Listen("tcp", address); err == nil && listener.Close() == nil {
			return address
		}
	}
}

// Listen waits for a free address. A child that is being forked can hold a closed listener for a moment.
func Listen(t testing.TB, address string) (listener net.Listener) {
	t.Helper()
	Await(t, address+" to be free", func() bool {
		var err error
		listener, err = net.Listen("tcp", address)
		return err == nil
	})
	return listener
}

// Process is a binary that can be stopped and started again. The test's end stops it.
type Process struct {
	// HTTP and GRPC are a service's host:port.
	HTTP, GRPC string
	// Env takes effect at the next Start.
	Env []string
	// HTTPS reaches a service that has NCMP_HTTP_TLS_CERT_FILE.
	HTTPS *http.Transport

	t       testing.TB
	binary  string
	args    []string
	logPath string
	command *exec.Cmd
	ended   chan struct{}
}

// NewProcess prepares a binary, and fails the test if it ever races or panics.
func NewProcess(t testing.TB, binary string, env []string, args ...string) *Process {
	p := &Process{Env: env, t: t, binary: binary, args: args, logPath: filepath.Join(t.TempDir(), "log")}
	t.Cleanup(func() {
		p.Stop()
		log := p.Log()
		for _, sign := range []string{"WARNING: DATA RACE", "panic"} {
			if at := strings.Index(log, sign); at >= 0 {
				t.Errorf("%s: %.6000s", binary, log[at:])
			}
		}
		if t.Failed() {
			t.Logf("the end of the log of %s, without info lines:\n%s", binary, lastWarnings(log))
		}
	})
	return p
}

func lastWarnings(log string) string {
	var kept []string
	for line := range strings.Lines(log) {
		if !strings.HasPrefix(line, `{"level":"info"`) {
			kept = append(kept, line)
		}
	}
	return strings.Join(kept[max(0, len(kept)-12):], "")
}

// Start does not wait for the process to be ready.
func (p *Process) Start() *Process {
	log, err := os.OpenFile(p.logPath, os.O_CREATE|os.O_WRONLY|os.O_APPEND, 0o600)
	require.NoError(p.t, err)
	defer log.Close()
	command, ended := Command(p.binary, p.Env, p.args...), make(chan struct{})
	command.Stdout, command.Stderr = log, log
	require.NoError(p.t, command.Start())
	p.command, p.ended = command, ended
	go func() {
		defer close(ended)
		_ = command.Wait()
	}()
	return p
}

// Running tells whether the process is alive.
func (p *Process) Running() bool {
	select {
	case <-p.ended:
		return false
	default:
		return p.command != nil
	}
}

// AwaitReady waits for a service's readiness probe.
func (p *Process) AwaitReady() *Process {
	p.t.Helper()
	Await(p.t, p.binary+" to be ready", func() bool {
		require.True(p.t, p.Running(), "%s has ended", p.binary)
		status, _ := p.Get("/actuator/health/readiness")
		return status == http.StatusOK
	})
	return p
}

// URL is that of the service's HTTP port.
func (p *Process) URL() string {
	if p.HTTPS != nil {
		return "https://" + p.HTTP
	}
	return "http://" + p.HTTP
}

func (p *Process) client() *http.Client {
	if p.HTTPS != nil {
		return &http.Client{Transport: p.HTTPS, Timeout: Patience}
	}
	return &http.Client{Timeout: Patience}
}

// Get asks the service's own HTTP port. The status is 0 if that does not answer.
func (p *Process) Get(path string) (status int, body string) {
	response, err := p.client().Get(p.URL() + path)
	if err != nil {
		return 0, err.Error()
	}
	defer response.Body.Close()
	data, _ := io.ReadAll(response.Body)
	return response.StatusCode, string(data)
}

// Signal sends a signal, and does not wait.
func (p *Process) Signal(signal syscall.Signal) {
	if p.Running() {
		_ = p.command.Process.Signal(signal)
	}
}

// Kill is kill -9.
func (p *Process) Kill() {
	p.Signal(syscall.SIGKILL)
	<-p.ended
}

// Stop sends SIGTERM, and fails the test unless the process then ends well.
func (p *Process) Stop() {
	if !p.Running() {
		return
	}
	p.Signal(syscall.SIGTERM)
	p.Signal(syscall.SIGCONT)
	<-p.ended
	if state := p.command.ProcessState; !state.Success() {
		p.t.Errorf("%s ended with %s", p.binary, state)
	}
}

// Log is all that the process has written, over all its starts.
func (p *Process) Log() string {
	log, _ := os.ReadFile(p.logPath)
	return string(log)
}

// Replicas are the processes of one service.
type Replicas []*Process

// Kill kills them all.
func (r Replicas) Kill() {
	for _, p := range r {
		p.Kill()
	}
}

// Stop stops them side by side.
func (r Replicas) Stop() {
	var stopping sync.WaitGroup
	for _, p := range r {
		stopping.Go(p.Stop)
	}
	stopping.Wait()
}

// AwaitOK waits until each answers a GET with 200.
func (r Replicas) AwaitOK(path string) {
	for _, p := range r {
		Await(p.t, "200 for "+path, func() bool {
			status, _ := p.Get(path)
			return status == http.StatusOK
		})
	}
}

// Start starts them all, and waits until they are ready.
func (r Replicas) Start() {
	for _, p := range r {
		p.Start()
	}
	for _, p := range r {
		p.AwaitReady()
	}
}

// Metric is the sum of one series, such as ncmp_results_total{fate="dropped"}.
func (r Replicas) Metric(series string) (sum float64) {
	for _, p := range r {
		_, metrics := p.Get("/actuator/prometheus")
		for line := range strings.Lines(metrics) {
			if text, found := strings.CutPrefix(line, series+" "); found {
				value, err := strconv.ParseFloat(strings.TrimSpace(text), 64)
				require.NoError(p.t, err)
				sum += value
			}
		}
	}
	return sum
}

func (r Replicas) grpcAddresses() string {
	addresses := make([]string, len(r))
	for i, p := range r {
		addresses[i] = p.GRPC
	}
	return strings.Join(addresses, ",")
}
