package calls

import (
	"cmp"
	"math"
	"slices"
	"sort"
	"time"
)

const (
	// initialWindow is safe for a plugin that serves five calls at a time, each in up to a fifth of the timeout.
	initialWindow = 10
	minWindow     = 2
	// maxGrowth bounds what one round of calls can teach, since the next may be slower.
	maxGrowth = 4
)

// Outcome is what the end of a call says about the plugin.
type Outcome int

// The outcomes.
const (
	// Served is a success.
	Served Outcome = iota
	// Refused is an error from the plugin, which it may have given without queueing the call.
	Refused
	// TimedOut is silence for the whole timeout.
	TimedOut
	// Inconclusive is any other end, such as a broken connection or our own deadline.
	Inconclusive
)

// Window is a congestion window for calls to one plugin. It does no I/O, and is given the time.
//
// A plugin that is sent more than it serves at once queues the rest, unseen,
// while their timeouts run. A slow answer alone does not show that, since the
// device may be slow. But plugins start calls roughly in order, so an answer
// confirms that all earlier calls have left the queue, but for those that were
// sent so shortly before it that it may have overtaken them. The window therefore
// limits only the unconfirmed calls, and a slow or silent device stops counting
// once any later call is answered.
//
// An answer that took some time, with n calls unconfirmed up to it, shows that
// the plugin starts n calls in that time (Little's law). The window is scaled
// from there so that calls take a third of the timeout.
type Window struct {
	timeout time.Duration
	// doubling is the silence that doubles the window, in case all of its calls went to silent devices.
	doubling  time.Duration
	size, max float64

	sent        uint64
	unconfirmed []Call // in the order sent
	// filled is the part of the window in use. One request fills only half, so its calls stand for twice as many.
	filled float64
	// unloaded estimates the latency without a queue, and latest is that of the last confirming answer.
	unloaded, latest time.Duration
	silentSince      time.Time
	// After a late answer, silence means a queue until congestedUntil. perCall is the plugin's pace then.
	congestedUntil time.Time
	perCall        time.Duration
}

// Call is a call that a Window knows of.
type Call struct {
	number uint64
	sent   time.Time
	// position counts it and the unconfirmed calls before it, and window is the size when it was sent.
	position int
	window   float64
}

// NewWindow returns the window for a plugin of which nothing is known.
func NewWindow(maxCalls int, timeout, doubling time.Duration) *Window {
	return &Window{timeout: timeout, doubling: doubling, size: float64(min(initialWindow, maxCalls)), max: float64(maxCalls)}
}

// Size is how many calls may be unconfirmed.
func (w *Window) Size(now time.Time) int {
	return int(math.Ceil(w.sizeAt(now)))
}

// Unconfirmed counts the calls that may be in the plugin's queue.
func (w *Window) Unconfirmed() int {
	return len(w.unconfirmed)
}

func (w *Window) sizeAt(now time.Time) float64 {
	silence := now.Sub(w.silentSince) - min(2*w.latest, w.timeout/2)
	if now.Before(w.congestedUntil) || len(w.unconfirmed) == 0 || silence < w.doubling/16 {
		return w.size
	}
	return min(w.max, w.size*math.Exp2(float64(silence)/float64(w.doubling)))
}

// Begin notes a call that is sent.
func (w *Window) Begin(now time.Time) Call {
	if len(w.unconfirmed) == 0 {
		w.silentSince = now
	}
	w.sent++
	call := Call{number: w.sent, sent: now, position: len(w.unconfirmed) + 1, window: w.sizeAt(now)}
	w.unconfirmed = append(w.unconfirmed, call)
	w.filled = min(max(float64(call.position)/call.window, 0.5), 1)
	return call
}

// End notes how a call has ended.
func (w *Window) End(call Call, outcome Outcome, now time.Time) {
	at, unconfirmed := slices.BinarySearchFunc(w.unconfirmed, call.number, func(c Call, number uint64) int { return cmp.Compare(c.number, number) })
	switch {
	case !unconfirmed: // a later call was answered first, so the time was the device's
	case outcome == Served, outcome == Refused && at == 0:
		// Being wrong costs in proportion to the latency, so the margin is in proportion too.
		surelyEarlier := call.sent.Add(-now.Sub(call.sent) / 2)
		confirmed := sort.Search(at, func(i int) bool { return w.unconfirmed[i].sent.After(surelyEarlier) })
		w.learn(call, at-confirmed, now)
		w.unconfirmed, w.silentSince = slices.Delete(w.unconfirmed, at, at+1)[confirmed:], now
	default:
		if outcome == TimedOut {
			w.timedOut(call, now)
		}
		w.unconfirmed = slices.Delete(w.unconfirmed, at, at+1)
	}
}

// learn takes the number of earlier calls that the answered one may have overtaken.
func (w *Window) learn(call Call, overtaken int, now time.Time) {
	latency, first := max(now.Sub(call.sent), time.Microsecond), call.position <= minWindow
	if first && !now.Before(w.congestedUntil) || w.unloaded == 0 || latency < w.unloaded {
		w.unloaded = latency
	}
	w.latest = latency
	// Devices that are slow by themselves get a later target, or their plugin's window could never grow.
	target := min(max(w.timeout/3, 2*w.unloaded), w.timeout*2/3)
	scale := min(maxGrowth, float64(target)/float64(latency))
	if queued := latency > w.unloaded*5/4; !queued {
		scale = max(scale, 1)
	}
	fitting := float64(call.position-overtaken) / w.filled * scale

	switch {
	case scale >= 1:
		w.size, w.congestedUntil = min(w.max, max(w.size, fitting)), time.Time{}
	case !first:
		w.shrinkTo(max(fitting, call.window/2))
		w.congestedUntil, w.perCall = now.Add(2*w.timeout), latency/time.Duration(call.position)
	}
}

func (w *Window) timedOut(call Call, now time.Time) {
	if !now.Before(w.congestedUntil) {
		// Silent devices. Keep what the silence has opened.
		w.size, w.silentSince = w.sizeAt(now), now
		return
	}
	// The plugin still works on a call that we give up, so its queue must drain before any call succeeds.
	w.shrinkTo(call.window / 8)
	w.congestedUntil, w.silentSince = w.congestedUntil.Add(min(w.perCall, w.timeout/4)), now
}

func (w *Window) shrinkTo(size float64) {
	w.size = min(w.size, max(minWindow, size))
}
