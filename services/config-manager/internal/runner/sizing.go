package runner

import (
	"cmp"
	"sync"
	"time"

	"example.com/ncmp/services/config-manager/internal/store"
)

const (
	// fewestDevices keeps one device that never answers from slowing the steps down to nothing.
	fewestDevices = 16
	// stepBytes is the most that one step holds of several devices' answers.
	stepBytes = 4 << 20
	// guessedBytes is what a device is taken to answer, until some have.
	guessedBytes = 4 << 10
)

// sizing finds how many devices a step can take without keeping them waiting, or filling memory. It is safe for concurrent use.
type sizing struct {
	mu             sync.Mutex
	byTime         int
	bytesPerDevice int
}

func (s *sizing) devices() int {
	s.mu.Lock()
	defer s.mu.Unlock()
	return max(1, min(max(s.byTime, fewestDevices), stepBytes/2/cmp.Or(s.bytesPerDevice, guessedBytes)))
}

// bytes is the memory for the answers of some devices.
func (s *sizing) bytes(devices int) int {
	s.mu.Lock()
	defer s.mu.Unlock()
	return min(stepBytes, 64<<10+2*devices*cmp.Or(s.bytesPerDevice, guessedBytes))
}

func (s *sizing) noteBytes(devices, bytes int) {
	s.mu.Lock()
	defer s.mu.Unlock()
	s.bytesPerDevice = max(1, bytes/devices, s.bytesPerDevice/2)
}

// noteTime keeps a step well within the timeout of its reads, so that none runs out in a plugin's queue.
func (s *sizing) noteTime(devices int, took, timeout time.Duration) {
	s.mu.Lock()
	defer s.mu.Unlock()
	if took < timeout/8 {
		s.byTime = min(max(s.byTime, 2*devices), store.DevicesAtOnce)
	} else if took > timeout/3 {
		s.byTime = min(s.byTime, devices/2)
	}
}
