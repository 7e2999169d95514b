package ledger

import (
	"fmt"
	"time"

	"github.com/go-json-experiment/json"
	"github.com/go-json-experiment/json/jsontext"
	"google.golang.org/protobuf/proto"

	ncmpv1 "example.com/ncmp/proto/ncmp/v1"
	"example.com/ncmp/services/response-forwarder/internal/requests/request"
)

// Entry is a plan, encoded as rows ahead of its transaction.
type Entry struct {
	Request *request.Request
	// BodyBytes is what its writes' bodies take of the storage.
	BodyBytes int64

	// Accept sets one of these: the id under which the request is recorded, or why it is not.
	RecordedAs string
	Refusal    error
	// Fresh tells a request that is recorded now from one that was before.
	Fresh bool
	// Work is the only chunk of an entry that was made with a lease.
	Work Work

	idempotency                     *ncmpv1.Idempotency
	row, plan                       []any
	chunks, inputs, handles, bodies [][]any
	writes                          []newWrite
}

// StoredBytes is what the request takes of the storage from the start.
func (e *Entry) StoredBytes() int64 {
	return e.BodyBytes + e.Request.HandleBytes
}

const (
	requestColumns = `id, owner, topic, correlation_id, keep, completion, idempotency_key, fingerprint, accepted_at, deadline, open_chunks,
		total, failures_left, write_credit, largest_body, body_bytes, close_at, cancelled_at, cancelled_by, handle_id, sent_at, result_bytes`
	planColumns  = `request_id, plan, summary`
	chunkColumns = `id, request_id, number, plugin, size, state, turn, due_at, owner, unanswered`
)

type newWrite struct {
	position         int
	handleID, plugin string
	input            []byte
}

func writeID(requestID string, position int) string {
	return fmt.Sprintf("%s/w%07d", requestID, position)
}

// NewEntry encodes a plan. With a lease, which suits one chunk of reads, that chunk does not queue.
func NewEntry(plan request.Plan, lease *Lease) (*Entry, error) {
	entry := &Entry{Request: plan.Request, idempotency: plan.Idempotency}
	var err error
	if entry.plan, err = planRow(plan.Request, plan.Summary()); err != nil {
		return nil, err
	}
	if entry.handles, err = handleRows(plan); err != nil {
		return nil, err
	}
	for number := range plan.Chunks {
		if err := entry.addChunk(plan.Chunks, number, lease); err != nil {
			return nil, err
		}
	}
	for operation, body := range plan.Bodies {
		if len(body) > 0 {
			entry.bodies = append(entry.bodies, []any{plan.Request.ID, operation, body})
			entry.BodyBytes += int64(len(body))
		}
	}
	entry.row = entry.requestRow(plan.LargestWrite(), plan.Sent)
	return entry, nil
}

func planRow(r *request.Request, summary *ncmpv1.RequestStatus) ([]any, error) {
	// The list by device searches these bytes, so names are escaped as encoding/json does it, there and in version 0.1.0.
	plan, err := json.Marshal(r, jsontext.EscapeForHTML(true), jsontext.EscapeForJS(true))
	if err != nil {
		return nil, err
	}
	encoded, err := proto.Marshal(summary)
	return []any{r.ID, plan, encoded}, err
}

func (e *Entry) addChunk(chunks []request.Chunk, number int, lease *Lease) (err error) {
	r, chunk := e.Request, chunks[number]
	id, queue := request.ChunkID(r.ID, number), r.Queue(chunk.Plugin)
	first, end := r.ChunkRange(number)
	var state string
	var turn, due, owner any
	switch {
	case chunk.Refused:
		state, due = stateClosing, r.Accepted.UnixMilli()
	case chunk.Writes:
		state = stateWriting
		for i, handle := range chunk.Handles {
			write := newWrite{position: first + i, handleID: handle.GetId(), plugin: queue}
			if !r.SharedHandles {
				if write.input, err = proto.Marshal(handle); err != nil {
					return err
				}
			}
			e.writes = append(e.writes, write)
		}
	default:
		state, due = stateQueued, r.Deadline.UnixMilli()
		if before := chunks[max(0, number-1)]; number == 0 || before.Refused || before.Writes || before.Plugin != chunk.Plugin {
			turn = r.Accepted.UnixMicro()
		}
		if lease != nil {
			state, turn, due, owner = stateCalling, nil, lease.Until.UnixMilli(), lease.Owner
			e.Work = Work{ChunkID: id, Request: r, Plugin: chunk.Plugin, Handles: chunk.Handles}
			for position := first; position < end; position++ {
				e.Work.Open = append(e.Work.Open, position)
			}
		}
		if !r.SharedHandles {
			input, err := proto.Marshal(&ncmpv1.ChunkInput{Handles: chunk.Handles})
			if err != nil {
				return err
			}
			e.inputs = append(e.inputs, []any{id, input})
		}
	}
	e.chunks = append(e.chunks, []any{id, r.ID, number, queue, end - first, state, turn, due, owner, end - first})
	return nil
}

func (e *Entry) requestRow(largestWrite int, sent time.Time) []any {
	r := e.Request
	var key, fingerprint, failuresLeft, credit, closeAt, cancelledAt any
	cancelledBy := ""
	if e.idempotency != nil {
		key, fingerprint = e.idempotency.GetKey(), e.idempotency.GetFingerprint()
	}
	if len(e.writes) > 0 {
		closeAt = r.Deadline.UnixMilli()
	}
	if r.MaxFailures > 0 {
		allowance := r.Allowance()
		failuresLeft, credit = allowance.Failures, allowance.Credit
		if allowance.Spent() {
			closeAt, cancelledAt, cancelledBy = 0, r.Accepted.UnixMilli(), byMaxFailures
		}
	}
	return []any{
		r.ID, r.Owner, r.Topic, r.CorrelationID, r.Keep, r.Completion, key, fingerprint, r.Accepted.UnixMilli(), r.Deadline.UnixMilli(), len(e.chunks),
		r.Expected, failuresLeft, credit, largestWrite, e.BodyBytes, closeAt, cancelledAt, cancelledBy, r.OnlyHandle(), sent.UnixMilli(), r.HandleBytes,
	}
}
