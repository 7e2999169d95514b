package chaos

import (
	"fmt"
	"os"
	"os/exec"
	"path/filepath"
	"strings"
	"sync"
	"syscall"
	"time"

	"github.com/stretchr/testify/assert"
)

// A process is a server that the run starts, and starts again. One goroutine at a time may use it.
type process struct {
	name    string
	prepare func() *exec.Cmd
	// serving tells whether it has come up.
	serving func() bool

	run     *run
	current *life
	// peakMB is the most resident memory of its earlier lives.
	peakMB int
}

type life struct {
	*os.Process
	ended chan struct{}

	mu       sync.Mutex
	expected bool
}

// newProcess has the run's end stop the process with a signal.
func (r *run) newProcess(name string, last syscall.Signal, prepare func() *exec.Cmd, serving func() bool) *process {
	p := &process{name: name, prepare: prepare, serving: serving, run: r}
	r.t.Cleanup(func() { p.stop(last) })
	return p
}

func (p *process) start() {
	log, err := os.OpenFile(filepath.Join(p.run.Logs, p.name+".log"), os.O_CREATE|os.O_WRONLY|os.O_APPEND, 0o600)
	if !assert.NoError(p.run.t, err) {
		return
	}
	defer log.Close()
	command := p.prepare()
	command.Stdout, command.Stderr, command.Dir = log, log, p.run.state
	if !assert.NoError(p.run.t, command.Start()) {
		return
	}
	l := &life{Process: command.Process, ended: make(chan struct{})}
	p.current = l
	go func() {
		defer close(l.ended)
		err := command.Wait()
		l.mu.Lock()
		defer l.mu.Unlock()
		if !l.expected {
			p.run.breakdown("%s ended by itself: %v", p.name, err)
		}
	}()
}

func (p *process) signal(signal syscall.Signal) {
	if p.current != nil {
		_ = p.current.Signal(signal) // if it has ended, that is on record
	}
}

// stop returns once the process has ended.
func (p *process) stop(signal syscall.Signal) {
	l := p.current
	if l == nil {
		return
	}
	p.notePeak()
	l.mu.Lock()
	l.expected = true
	l.mu.Unlock()
	p.signal(signal)
	p.signal(syscall.SIGCONT)
	select {
	case <-l.ended:
	case <-time.After(patience):
		p.run.breakdown("%s did not end on %s", p.name, signal)
		p.signal(syscall.SIGKILL)
		<-l.ended
	}
	p.current = nil
}

// notePeak finds nothing where there is no /proc.
func (p *process) notePeak() {
	if p.current == nil {
		return
	}
	status, _ := os.ReadFile(fmt.Sprintf("/proc/%d/status", p.current.Pid))
	_, after, _ := strings.Cut(string(status), "VmHWM:")
	kilobytes := 0
	_, _ = fmt.Sscan(after, &kilobytes)
	p.peakMB = max(p.peakMB, kilobytes>>10)
}

// startAll returns once each process serves.
func (r *run) startAll(processes ...*process) {
	for _, p := range processes {
		p.start()
	}
	for _, p := range processes {
		if !r.await(p.serving) {
			r.breakdown("%s did not come up", p.name)
		}
	}
}
