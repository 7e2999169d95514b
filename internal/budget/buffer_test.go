package budget

import (
	"bytes"
	"context"
	"io"
	"math/rand/v2"
	"os"
	"path/filepath"
	"runtime"
	"sync"
	"testing"
	"testing/iotest"

	"github.com/stretchr/testify/assert"
	"github.com/stretchr/testify/require"
)

func noPause() func() { return func() {} }

func randomBody(seed byte, size int) []byte {
	body := make([]byte, size)
	_, _ = rand.NewChaCha8([32]byte{seed}).Read(body)
	return body
}

// Together the bodies are many times the budget, and their lengths are not known beforehand.
func TestBodiesArriveWholeAndWithoutDeadlock(t *testing.T) {
	for name, tmp := range map[string]string{"on disk": t.TempDir(), "without a disk": filepath.Join(t.TempDir(), "missing")} {
		t.Run(name, func(t *testing.T) {
			t.Setenv("TMPDIR", tmp)
			m := NewMemory(Settings{Bytes: 4 << 20, SpillBytes: 8 << 20})
			var receivers sync.WaitGroup
			for i, size := range []int{0, 1, uncountedBytes, uncountedBytes + 1, 900_000, spillAboveBytes, spillAboveBytes + 1, 2 << 20, 3 << 20, 3 << 20, 5 << 20} {
				for _, atMost := range []int{size, 5 << 20} {
					receivers.Go(func() {
						want, b := randomBody(byte(i), size), m.NewBuffer(Owner{})
						defer b.Release()
						got, err := b.Receive(t.Context(), iotest.HalfReader(bytes.NewReader(want)), int64(atMost), noPause)
						assert.NoError(t, err)
						assert.True(t, bytes.Equal(want, got), "%d bytes", size)
						if size > uncountedBytes {
							assert.EqualValues(t, min(size, 3<<20), b.held.size)
						}
					})
				}
			}
			receivers.Wait()
			assert.Zero(t, m.Stats().Used+m.disk.Stats().Used)
			left, _ := os.ReadDir(tmp)
			assert.Empty(t, left)
		})
	}
}

func TestASlowSenderHoldsNoMemory(t *testing.T) {
	m := NewMemory(Settings{Bytes: 8 << 20, SpillBytes: 1 << 30})
	r, w := io.Pipe()
	failed := make(chan error)
	go func() {
		_, err := m.NewBuffer(Owner{}).Receive(t.Context(), r, 6<<20, noPause)
		failed <- err
	}()
	_, err := w.Write(make([]byte, 5<<20))
	require.NoError(t, err)
	assert.Zero(t, m.Stats().Used)
	w.CloseWithError(context.DeadlineExceeded)
	require.ErrorIs(t, <-failed, context.DeadlineExceeded)
	assert.Zero(t, m.disk.Stats().Used)
}

func TestASlowReaderHoldsNoMemory(t *testing.T) {
	m := NewMemory(Settings{Bytes: 8 << 20, SpillBytes: 1 << 30})
	want, b := randomBody(0, 3<<20), m.NewBuffer(Owner{})
	require.NoError(t, b.Reserve(t.Context(), 3<<20))
	r := b.Offload(want)
	assert.Zero(t, m.Stats().Used)
	got, err := io.ReadAll(r)
	require.NoError(t, err)
	assert.True(t, bytes.Equal(want, got))
	b.Release()
	assert.Zero(t, m.disk.Stats().Used)
}

// heapAtEnd is a body that measures the live heap when it has been read.
type heapAtEnd struct {
	io.Reader
	live *uint64
}

func (h heapAtEnd) Read(into []byte) (int, error) {
	n, err := h.Reader.Read(into)
	if err != nil {
		*h.live = liveHeap()
	}
	return n, err
}

func liveHeap() uint64 {
	var stats runtime.MemStats
	runtime.GC()
	runtime.ReadMemStats(&stats)
	return stats.HeapAlloc
}

func TestTheStartOfASpilledBodyDoesNotStayInMemory(t *testing.T) {
	buffer := NewMemory(Settings{Bytes: 64 << 20, SpillBytes: 64 << 20}).NewBuffer(Owner{})
	defer buffer.Release()
	source := bytes.NewReader(make([]byte, 2*spillAboveBytes))
	before, during := liveHeap(), uint64(0)
	_, err := buffer.Receive(t.Context(), heapAtEnd{source, &during}, 64<<20, nil)
	require.NoError(t, err)
	assert.Less(t, during, before+spillAboveBytes/2)
	runtime.KeepAlive(source)
}
