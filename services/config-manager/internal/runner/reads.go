package runner

import (
	"bytes"
	"cmp"
	"context"
	"errors"
	"iter"
	"maps"
	"math"
	"net/http"
	"slices"
	"strconv"
	"sync"
	"time"

	"golang.org/x/sync/errgroup"
	"google.golang.org/protobuf/types/known/durationpb"

	"example.com/ncmp/pkg/events"
	dmiv1 "example.com/ncmp/proto/dmi/v1"
	ncmpv1 "example.com/ncmp/proto/ncmp/v1"
	"example.com/ncmp/services/config-manager/internal/change"
	"example.com/ncmp/services/config-manager/internal/gateway"
)

const (
	// staleAfter is how long a device's answer may wait for another's timeout before it is read again.
	staleAfter = 5 * time.Second
	// A batch's results do not tell an absent resource from other failures, so those reads are repeated synchronously.
	parallelRepeats = 16
	repeatBytes     = 4 << 10
)

var (
	// errNoRoom is for a device whose answers have not fitted beside the others', and errTooLarge for one whose answers never would.
	errNoRoom   = errors.New("its answers are left for later")
	errTooLarge = errors.New("its answers need a step of their own")
)

// A reading is the reads of some devices, and what follows them.
type reading struct {
	// needs lists a device's reads, as far as its answers so far show.
	needs func(*task) []change.Read
	// beforeWrite reads can be interrupted, and must be fresh. The others are tried twice.
	beforeWrite bool
	// then gets each device once, with its answers or the reason why it has none.
	then func([]*task) error
}

// read takes as many devices at a time as fit in memory.
func (s *step) read(ctx context.Context, tasks []*task, r reading) error {
	if r.beforeWrite {
		ctx = s.wanted
	}
	var alone []*task
	for repeated := map[*task]bool{}; len(tasks)+len(alone) > 0; {
		var some []*task
		if len(tasks) > 0 {
			size := min(len(tasks), s.sizing.devices())
			some, tasks = tasks[:size], slices.Clip(tasks[size:])
		} else {
			some, alone = alone[:1], alone[1:]
		}
		started := time.Now()
		if err := cmp.Or(s.fetch(ctx, some, r.needs), ctx.Err()); err != nil && r.beforeWrite && ctx.Err() != nil {
			return errUnwanted
		} else if err != nil {
			return err
		}
		delayed := time.Since(started) > staleAfter && slices.ContainsFunc(some, (*task).unanswered)
		fitted := slices.ContainsFunc(some, func(t *task) bool { return !errors.Is(t.unread, errNoRoom) })
		var done []*task
		for _, t := range some {
			switch {
			case errors.Is(t.unread, errTooLarge), !fitted:
				alone = append(alone, t)
			case errors.Is(t.unread, errNoRoom):
				tasks = append(tasks, t)
			case !repeated[t] && (r.beforeWrite && delayed && t.unread == nil || !r.beforeWrite && t.unanswered()):
				tasks, repeated[t] = append(tasks, t), true
			default:
				done = append(done, t)
				continue
			}
			t.answers, t.unread = nil, nil
		}
		if err := r.then(done); err != nil {
			return err
		}
		for _, t := range done {
			t.release()
		}
	}
	return nil
}

// unanswered tells whether the device or its plugin has failed a read.
func (t *task) unanswered() bool {
	_, failed := errors.AsType[*gateway.Failure](t.unread)
	return failed
}

// release lets go of what can be large, once the device is stored.
func (t *task) release() {
	t.answers, t.writes, t.Record, t.Leaves = nil, nil, nil, nil
}

// A target is one read of one device.
type target struct {
	*task
	read change.Read
}

// A fetch counts the bytes of its answers against a limit. One device by itself has only that of a copy.
type fetch struct {
	*step
	mu          sync.Mutex
	held, limit int
	// answered and bytes count all that came, kept or not.
	answered map[*task]bool
	bytes    int
}

func (s *step) fetch(ctx context.Context, tasks []*task, needs func(*task) []change.Read) (err error) {
	f := &fetch{step: s, limit: s.sizing.bytes(len(tasks)), answered: map[*task]bool{}}
	if len(tasks) > 1 {
		err = s.memory.Reserve(ctx, int64(f.limit))
	}
	for _, t := range tasks {
		t.answers = change.Answers{}
	}
	for err == nil {
		missing := missingReads(tasks, needs)
		switch {
		case len(missing) == 0:
			if len(f.answered) > 0 {
				s.sizing.noteBytes(len(f.answered), f.bytes)
			}
			return nil
		case len(tasks) == 1:
			f.limit = math.MaxInt
			err = f.readDirectly(ctx, missing[0], int64(f.held), s.memory.Reserve)
		default:
			err = f.readAsBatch(ctx, missing)
		}
	}
	return err
}

func missingReads(tasks []*task, needs func(*task) []change.Read) (missing []target) {
	for _, t := range tasks {
		if t.unread != nil {
			continue
		}
		first := len(missing)
		for _, read := range needs(t) {
			if _, answered := t.answers[read]; !answered && !slices.Contains(missing[first:], target{t, read}) {
				missing = append(missing, target{t, read})
			}
		}
	}
	return missing
}

func resourceOf(read change.Read) *dmiv1.Resource {
	return &dmiv1.Resource{Datastore: read.Datastore, Identifier: read.Resource, Options: read.Options}
}

func (f *fetch) note(t target, answer []byte, failure error) {
	f.mu.Lock()
	defer f.mu.Unlock()
	if failure == nil {
		f.answered[t.task], f.bytes = true, f.bytes+len(answer)
	}
	switch {
	case t.unread != nil:
	case failure != nil:
		t.unread = failure
	case len(answer) > f.limit-f.held:
		t.unread = errNoRoom
	default:
		t.answers[t.read], f.held = string(answer), f.held+len(answer)
	}
}

func (f *fetch) readDirectly(ctx context.Context, t target, held int64, reserve func(context.Context, int64) error) error {
	answer, err := f.Gateway.Read(ctx, t.HandleID, resourceOf(t.read), held, reserve)
	switch failure, ofDevice := errors.AsType[*gateway.Failure](err); {
	case ofDevice && failure.Status == http.StatusNotFound:
		f.note(t, nil, nil)
	case ofDevice, err == nil, errors.Is(err, errTooLarge):
		f.note(t, answer, err)
	default:
		return err
	}
	return nil
}

func (f *fetch) readAsBatch(ctx context.Context, targets []target) error {
	batch, operations, open := &ncmpv1.SubmitBatchRequest{Timeout: durationpb.New(f.ReadTimeout)}, map[change.Read]int{}, map[[2]string]target{}
	for _, t := range targets {
		at, listed := operations[t.read]
		if !listed {
			at, operations[t.read] = len(batch.Operations), len(batch.Operations)
			batch.Operations = append(batch.Operations, &ncmpv1.BatchOperation{Resource: resourceOf(t.read)})
		}
		batch.Operations[at].HandleIds = append(batch.Operations[at].HandleIds, t.HandleID)
		open[[2]string{strconv.Itoa(at), t.HandleID}] = t
	}
	id, err := f.submit(ctx, batch)
	if err != nil {
		return err
	}
	if err := f.Batches.Follow(ctx, id, nil, func(result *ncmpv1.KeptResult) {
		key := [2]string{result.GetTarget().GetOperationId(), result.GetTarget().GetReference()}
		switch t, code := open[key], events.Code(result.GetTarget().GetCode()); {
		case t.task == nil:
			return
		case code.Succeeded() && isData(result.GetResult()):
			f.note(t, result.GetResult(), nil)
		case code == events.TooLarge:
			f.note(t, nil, errTooLarge)
		case code == events.NotResponding:
			f.note(t, nil, &gateway.Failure{Reason: reasonOf(result)})
		default:
			return
		}
		delete(open, key)
	}); err != nil {
		return err
	}
	f.Batches.Delete(ctx, id)
	return f.repeat(ctx, maps.Values(open))
}

// isData is false for the wrapper that a result puts around an answer that is no JSON object.
func isData(result []byte) bool {
	return len(result) > 0 && !bytes.HasPrefix(result, []byte(`{"value":`))
}

func (f *fetch) repeat(ctx context.Context, targets iter.Seq[target]) error {
	reads, ctx := errgroup.WithContext(ctx)
	reads.SetLimit(parallelRepeats)
	for t := range targets {
		reads.Go(func() error {
			return f.readDirectly(ctx, t, 0, func(_ context.Context, size int64) error {
				if size > repeatBytes {
					return errTooLarge
				}
				return nil
			})
		})
	}
	return reads.Wait()
}
