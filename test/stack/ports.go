package stack

import (
	"math/rand/v2"
	"net"
	"strconv"
	"sync"
	"testing"
)

// Ports are below those of outgoing connections, so one stays free while its process restarts.
// A test process owns a block of them for as long as it listens on the block's first,
// so packages that run side by side never pick the same.
const (
	lowestPort, portBlocks, portsInBlock = 10000, 200, 50
	// maxOwnedBlocks leaves ports for others when tests are repeated many times.
	maxOwnedBlocks = 60
)

var ports struct {
	sync.Mutex
	blocks []net.Listener
	next   int
}

// FreeAddress returns a loopback host:port where nothing listens, and which no other test gets.
func FreeAddress() string {
	ports.Lock()
	defer ports.Unlock()
	for {
		if ports.next%portsInBlock == 0 {
			claimBlock()
		}
		address := loopback(ports.next)
		ports.next++
		if listener, err := net.Listen("tcp", address); err == nil && listener.Close() == nil {
			return address
		}
	}
}

func claimBlock() {
	if len(ports.blocks) == maxOwnedBlocks {
		_ = ports.blocks[0].Close()
		ports.blocks = ports.blocks[1:]
	}
	for _, block := range rand.Perm(portBlocks) {
		first := lowestPort + block*portsInBlock
		if listener, err := net.Listen("tcp", loopback(first)); err == nil {
			ports.blocks, ports.next = append(ports.blocks, listener), first+1
			return
		}
	}
	panic("other tests own all ports")
}

func loopback(port int) string {
	return "127.0.0.1:" + strconv.Itoa(port)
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
