package dev

import (
	"bytes"
	"context"
	"errors"
	"fmt"
	"os"
	"os/exec"
	"path/filepath"
	"slices"
	"sync"
	"syscall"
	"time"

	"example.com/ncmp/internal/child"
	"example.com/ncmp/pkg/backoff"
)

// supervisor keeps processes running, and dev.json current.
type supervisor struct {
	dir   string
	stops []func()

	mu        sync.Mutex
	pids      map[string]int
	published *Addresses // nil until the stack is ready
	failed    error
}

func newSupervisor(dir string) *supervisor {
	return &supervisor{dir: dir, pids: map[string]int{}}
}

func (s *supervisor) start(name string, environment []string, program string, args ...string) {
	ctx, cancel := context.WithCancel(context.Background())
	var keeper sync.WaitGroup
	s.stops = append(s.stops, func() {
		cancel()
		keeper.Wait()
	})
	keeper.Go(func() {
		for crashes := 1; ; crashes++ {
			started := time.Now()
			err := s.run(ctx, name, environment, program, args)
			if time.Since(started) > 5*time.Second {
				crashes = 1
			}
			if ctx.Err() != nil || !s.ended(name, err) || !backoff.Outage().Wait(ctx, crashes) {
				return
			}
		}
	})
}

func (s *supervisor) logPath(name string) string {
	return filepath.Join(s.dir, "logs", name+".log")
}

func (s *supervisor) run(ctx context.Context, name string, environment []string, program string, args []string) error {
	log, err := os.OpenFile(s.logPath(name), os.O_CREATE|os.O_WRONLY|os.O_APPEND, 0o600)
	if err != nil {
		return err
	}
	defer log.Close()
	command := exec.CommandContext(ctx, program, args...)
	command.Env, command.Stdout, command.Stderr = append(os.Environ(), environment...), log, log
	command.SysProcAttr = child.Attributes()
	command.Cancel, command.WaitDelay = func() error { return command.Process.Signal(syscall.SIGTERM) }, 8*time.Second
	if err := command.Start(); err != nil {
		return fmt.Errorf("%w; `make build` puts the services beside ncmpctl", err)
	}
	s.mu.Lock()
	s.pids[name] = command.Process.Pid
	if err := s.write(); err != nil {
		fmt.Fprintln(os.Stderr, err)
	}
	s.mu.Unlock()
	if err := command.Wait(); err != nil {
		return err
	}
	return errors.New("exit status 0")
}

// ended tells whether to start the process again. One that dies before the stack is ready fails the start.
func (s *supervisor) ended(name string, cause error) (restart bool) {
	s.mu.Lock()
	defer s.mu.Unlock()
	if s.published != nil {
		fmt.Fprintf(os.Stderr, "%s ended (%v) and is started again; see %s\n", name, cause, s.logPath(name))
		return true
	}
	log, _ := os.ReadFile(s.logPath(name))
	log = bytes.TrimSpace(log)
	s.failed = fmt.Errorf("%s ended: %w\n%s", name, cause, log[bytes.LastIndexByte(log, '\n')+1:])
	return false
}

func (s *supervisor) failure() error {
	s.mu.Lock()
	defer s.mu.Unlock()
	return s.failed
}

// publish declares the stack ready.
func (s *supervisor) publish(addresses Addresses) error {
	s.mu.Lock()
	defer s.mu.Unlock()
	if s.failed != nil {
		return s.failed
	}
	addresses.PIDs, s.published = s.pids, &addresses
	return s.write()
}

func (s *supervisor) write() error {
	if s.published == nil {
		return nil
	}
	return writeJSON(filepath.Join(s.dir, addressesFile), s.published)
}

// stop ends the processes in reverse order, so that the broker outlives its clients.
func (s *supervisor) stop() {
	for _, stop := range slices.Backward(s.stops) {
		stop()
	}
}
