package stack

import (
	"io"
	"net/http"
	"os"
	"os/exec"
	"path/filepath"
	"regexp"
	"strconv"
	"strings"
	"sync"
	"syscall"
	"testing"
	"time"

	"github.com/stretchr/testify/require"
)

// crashSigns are what the race detector, the runtime and our own handlers of panics write.
var crashSigns = regexp.MustCompile(`WARNING: DATA RACE|fatal error: |panic: |"panic":|http: panic serving`)

// Process is a binary that can be stopped and started again. The test's end stops it.
type Process struct {
	// HTTP and GRPC are a service's host:port.
	HTTP, GRPC string
	// Env takes effect at the next Start.
	Env []string
	// Release, such as LastRelease gives, does too. Without one, the binary is this commit's.
	Release string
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
		if at := crashSigns.FindStringIndex(log); at != nil {
			t.Errorf("%s: %.6000s", binary, log[at[0]:])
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
	command, ended := Command(filepath.Join(p.Release, p.binary), p.Env, p.args...), make(chan struct{})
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
	AwaitValue(p.t, p.binary+" to be ready", func() (string, bool) {
		require.True(p.t, p.Running(), "%s has ended", p.binary)
		status, body := p.Get("/actuator/health/readiness")
		return body, status == http.StatusOK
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
	select {
	case <-p.ended:
		if state := p.command.ProcessState; !state.Success() {
			p.t.Errorf("%s ended with %s", p.binary, state)
		}
	case <-time.After(Patience):
		logged := len(p.Log())
		p.Signal(syscall.SIGQUIT) // a Go program then lists its goroutines, and ends
		poll(func() bool { return !p.Running() })
		p.Kill()
		p.t.Errorf("%s did not end within %s of SIGTERM:\n%.60000s", p.binary, Patience, p.Log()[logged:])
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
		AwaitValue(p.t, "200 for "+path, func() (string, bool) {
			status, body := p.Get(path)
			return strconv.Itoa(status) + " " + body, status == http.StatusOK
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
