package stack

import (
	"fmt"
	"testing"
	"time"
)

// Patience is how long a test waits for a condition before it fails.
const Patience = 90 * time.Second

// Await polls a condition until it holds.
func Await(t testing.TB, what string, holds func() bool) {
	t.Helper()
	if !poll(holds) {
		t.Fatalf("gave up waiting for %s", what)
	}
}

// AwaitValue polls a value until it is as wanted, and returns it. A failure shows the last one.
func AwaitValue[T any](t testing.TB, what string, look func() (value T, wanted bool)) (last T) {
	t.Helper()
	if !poll(func() (wanted bool) {
		last, wanted = look()
		return wanted
	}) {
		t.Fatalf("gave up waiting for %s; last seen: %.2000s", what, fmt.Sprintf("%+v", last))
	}
	return last
}

func awaitCount(t testing.TB, least int, what string, count func() int) {
	t.Helper()
	AwaitValue(t, fmt.Sprint(least, " ", what), func() (int, bool) {
		n := count()
		return n, n >= least
	})
}

func poll(holds func() bool) bool {
	for deadline := time.Now().Add(Patience); !holds(); time.Sleep(20 * time.Millisecond) {
		if time.Now().After(deadline) {
			return false
		}
	}
	return true
}
