package budget

import (
	"bytes"
	"context"
	"errors"
	"fmt"
	"io"
	"os"
	"time"

	"github.com/rs/zerolog"
)

const (
	// uncountedBytes is a body too small to count: its connection costs as much.
	uncountedBytes = 32 << 10
	// spillAboveBytes is the most memory that a body holds while it arrives, so a slow sender holds little.
	spillAboveBytes = 1 << 20
)

// Buffer brings one body into memory under the budget.
//
// A body that is large, or finds no memory free, arrives in a temporary file.
// Only then does the Buffer wait for memory, for the exact size and holding
// none. So the sender is not kept waiting, and Buffers cannot deadlock.
//
// A Buffer is for one goroutine. It implements dmi.Receiver.
type Buffer struct {
	// Cost is the memory that a body of some size needs, with the copies that its user makes. By default it is the size.
	Cost func(size int64) int64

	memory       *Memory
	owner        Owner
	held, onDisk *Grant
	file         *os.File
}

// NewBuffer returns a Buffer that holds nothing yet.
func (m *Memory) NewBuffer(owner Owner) *Buffer {
	return &Buffer{Cost: Times(1), memory: m, owner: owner}
}

// Times is the Cost of a body that is in memory that many times.
func Times(copies int64) func(size int64) int64 {
	return func(size int64) int64 { return copies * size }
}

// Release ends the use of the body. The Buffer can then receive another.
func (b *Buffer) Release() {
	b.held.Release()
	b.held = nil
	b.closeFile()
}

// Reserve waits for the memory for a body that the caller reads by itself.
func (b *Buffer) Reserve(ctx context.Context, size int64) (err error) {
	b.held.Release()
	b.held, err = b.memory.Acquire(ctx, b.owner, b.Cost(size))
	return err
}

// Grow adds n bytes, for what the caller builds from the body. A few are not counted. If it must wait,
// it gives back what it holds meanwhile, and waits up to timeout for the sum.
func (b *Buffer) Grow(ctx context.Context, n int64, timeout time.Duration) (err error) {
	if n <= uncountedBytes || b.held != nil && b.held.TryGrow(n) {
		return nil
	}
	n += b.held.Size()
	b.held.Release()
	ctx, cancel := context.WithTimeout(ctx, timeout)
	defer cancel()
	b.held, err = b.memory.Acquire(ctx, b.owner, n)
	return err
}

// Receive reads r to its end, in place of any earlier body. The caller sees to
// it that r gives no more than atMost bytes. Should Receive have to wait before
// r has ended, it calls pause, unless that is nil, and what that returns when it goes on reading.
func (b *Buffer) Receive(ctx context.Context, r io.Reader, atMost int64, pause func() (resume func())) ([]byte, error) {
	if pause == nil {
		pause = func() func() { return func() {} }
	}
	b.Release()
	defer b.closeFile()
	var body []byte
	if atMost < uncountedBytes {
		body = make([]byte, 0, atMost+1) // so low a bound is the announced length
	}
	body, ended, err := readUpTo(r, body, min(atMost, uncountedBytes))
	if ended || err != nil {
		return body, err
	}
	inMemory := min(atMost, spillAboveBytes)
	if grant, ok := b.memory.TryAcquire(b.owner, b.Cost(inMemory)); ok {
		b.held = grant
		if body, ended, err = readUpTo(r, body, inMemory); ended || err != nil {
			b.held.Shrink(b.Cost(int64(len(body))))
			return body, err
		}
	}
	if err := b.createFile(body); err != nil {
		zerolog.Ctx(ctx).Warn().Err(err).Msg("cannot spill to TMPDIR; a large body waits for memory instead")
		return b.receiveInMemory(ctx, r, body, atMost, pause)
	}
	// Were body a named result, the deferred call would keep it alive, uncounted, through the wait.
	return b.receiveOnDisk(ctx, r, int64(len(body)), atMost, pause)
}

func (b *Buffer) receiveOnDisk(ctx context.Context, r io.Reader, written, atMost int64, pause func() func()) ([]byte, error) {
	b.held.Release()
	resume := pause()
	var err error
	b.onDisk, err = b.memory.disk.Acquire(ctx, b.owner, atMost)
	resume()
	if err != nil {
		return nil, err
	}
	rest, err := io.Copy(spillWriter{b.file, b.memory.spilling}, r)
	if err != nil {
		return nil, err
	}
	size := written + rest
	b.onDisk.Shrink(size)
	if err := b.Reserve(ctx, size); err != nil {
		return nil, err
	}
	body := make([]byte, size)
	if _, err := b.file.ReadAt(body, 0); err != nil {
		return nil, fmt.Errorf("reading a spilled body: %w", err)
	}
	return body, nil
}

// A spillWriter takes a turn for each write. A sender that is slow holds none.
type spillWriter struct {
	file  *os.File
	turns chan struct{}
}

func (w spillWriter) Write(data []byte) (int, error) {
	w.turns <- struct{}{}
	defer func() { <-w.turns }()
	return w.file.Write(data)
}

func (b *Buffer) receiveInMemory(ctx context.Context, r io.Reader, start []byte, atMost int64, pause func() func()) ([]byte, error) {
	resume := pause()
	err := b.Reserve(ctx, atMost)
	resume()
	if err != nil {
		return nil, err
	}
	body, _, err := readUpTo(r, start, atMost)
	b.held.Shrink(b.Cost(int64(len(body))))
	return body, err
}

// Offload moves a body to disk and releases its memory, for a reader that may be slow. It does so if
// the body is large, or memory is scarce. Otherwise, or without space on disk, the body stays in memory and counted.
// The caller must drop its own reference to body, and Release when it has read all.
func (b *Buffer) Offload(body []byte) io.Reader {
	b.closeFile()
	b.held.Shrink(int64(cap(body)))
	if stats := b.memory.Stats(); len(body) <= uncountedBytes || len(body) <= spillAboveBytes && stats.Used < stats.Capacity/4 {
		return bytes.NewReader(body)
	}
	var ok bool
	if b.onDisk, ok = b.memory.disk.TryAcquire(b.owner, int64(len(body))); !ok || b.createFile(body) != nil {
		return bytes.NewReader(body)
	}
	b.held.Release()
	return io.NewSectionReader(b.file, 0, int64(len(body)))
}

// createFile leaves no name behind, so the space is freed even if the process is killed.
func (b *Buffer) createFile(content []byte) (err error) {
	if b.file, err = os.CreateTemp("", "ncmp-spill-"); err != nil {
		return err
	}
	if err = os.Remove(b.file.Name()); err == nil {
		_, err = b.file.Write(content)
	}
	if err != nil {
		b.closeFile()
	}
	return err
}

func (b *Buffer) closeFile() {
	if b.file != nil {
		_ = b.file.Close() // its content is no longer wanted
	}
	b.onDisk.Release()
	b.file, b.onDisk = nil, nil
}

// readUpTo appends to body until r ends or body is longer than limit.
func readUpTo(r io.Reader, body []byte, limit int64) (_ []byte, ended bool, err error) {
	for int64(len(body)) <= limit {
		if len(body) == cap(body) {
			body = append(make([]byte, 0, min(limit+1, max(512, 4*int64(len(body))))), body...)
		}
		n, err := r.Read(body[len(body):cap(body)])
		body = body[:len(body)+n]
		if errors.Is(err, io.EOF) {
			return body, true, nil
		} else if err != nil {
			return nil, false, err
		}
	}
	return body, false, nil
}
