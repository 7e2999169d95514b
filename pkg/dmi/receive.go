package dmi

import (
	"context"
	"errors"
	"io"
	"time"

	"example.com/ncmp/pkg/settings"
)

// Receiver decides when, and through what, the body of an answer comes into
// memory. Its context is the caller's, so its waits are outside Settings.Timeout.
// Each call of a method replaces the body of the one before.
type Receiver interface {
	// Receive reads a body of up to atMost bytes to its end. If it has to wait
	// before that, it calls pause, and what that returns when it reads on.
	Receive(ctx context.Context, body io.Reader, atMost int64, pause func() (resume func())) ([]byte, error)
	// Reserve waits for the memory for a body that will come in one piece.
	Reserve(ctx context.Context, size int64) error
}

type (
	receiverKey     struct{}
	discardAboveKey struct{}
)

// WithReceiver has the answers of the calls in the context pass through r. A failure of r's has the Kind NotHeld.
//
// gRPC tells the size of a single message only by refusing it. So a large
// answer to Read or StartRead is asked for twice, which ReadInPieces avoids,
// and the answer to a Write is counted only once it has arrived.
func WithReceiver(ctx context.Context, r Receiver) context.Context {
	return context.WithValue(ctx, receiverKey{}, r)
}

func receiverOf(ctx context.Context) Receiver {
	r, _ := ctx.Value(receiverKey{}).(Receiver)
	return r
}

// DiscardingAbove has a Write in the context leave a body of more than size bytes unread, and set Answer.Discarded.
func DiscardingAbove(ctx context.Context, size int64) context.Context {
	return context.WithValue(ctx, discardAboveKey{}, size)
}

func discardsAbove(ctx context.Context) (size int64, discards bool) {
	size, discards = ctx.Value(discardAboveKey{}).(int64)
	return size, discards
}

// pieceBytes is how much of an answer ReadInPieces holds before it calls makeRoom.
const pieceBytes = 1 << 20

// source is the body of an answer, which fails with an *Error, and at the limit on answers.
type source struct {
	body     io.Reader
	failure  func(error) error
	limit    settings.Bytes
	makeRoom func() error // nil once it has been called

	size int64
	err  error
}

func (s *source) Read(p []byte) (n int, err error) {
	n, err = s.body.Read(p)
	s.size += int64(n)
	switch {
	case s.size > int64(s.limit):
		s.err = tooLarge(s.limit)
	case err != nil && !errors.Is(err, io.EOF):
		s.err = s.failure(err)
	case s.size >= pieceBytes && s.makeRoom != nil:
		if err := s.makeRoom(); err != nil {
			s.err = &Error{Kind: TimedOut, cause: err}
		}
		s.makeRoom = nil
	}
	if s.err != nil {
		return 0, s.err
	}
	return n, err
}

// receive reads all, through the context's Receiver if it has one. A negative length is unknown.
func (s *source) receive(ctx context.Context, length int64, pause func() func()) ([]byte, error) {
	receiver := receiverOf(ctx)
	if receiver == nil {
		return io.ReadAll(s)
	}
	if length < 0 {
		length = int64(s.limit)
	}
	body, err := receiver.Receive(ctx, s, length, pause)
	switch {
	case s.err != nil:
		return nil, s.err
	case err != nil:
		return nil, &Error{Kind: NotHeld, cause: err}
	}
	return body, nil
}

// bind fixes the context of a makeRoom, which may be nil.
func bind(ctx context.Context, makeRoom func(context.Context) error) func() error {
	if makeRoom == nil {
		return nil
	}
	return func() error { return makeRoom(ctx) }
}

// pausableTimeout ends a context with the cause context.DeadlineExceeded, not counting the time that it is paused.
type pausableTimeout struct {
	timer    *time.Timer
	deadline time.Time
	cancel   context.CancelCauseFunc
}

func withPausableTimeout(ctx context.Context, timeout time.Duration) (context.Context, *pausableTimeout) {
	ctx, cancel := context.WithCancelCause(ctx)
	return ctx, &pausableTimeout{time.AfterFunc(timeout, func() { cancel(context.DeadlineExceeded) }), time.Now().Add(timeout), cancel}
}

func (t *pausableTimeout) pause() (resume func()) {
	t.timer.Stop()
	left := time.Until(t.deadline)
	return func() {
		t.deadline = time.Now().Add(left)
		t.timer.Reset(left)
	}
}

func (t *pausableTimeout) stop() {
	t.timer.Stop()
	t.cancel(nil)
}
