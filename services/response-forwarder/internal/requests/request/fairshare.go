package request

import "example.com/ncmp/internal/budget"

// answerCopies is how often an answer that fits a record is copied on its way to Kafka.
const answerCopies = 3

// Claimant is the request as an owner of shared things.
func (r *Request) Claimant() budget.Owner {
	return budget.Owner{Client: r.Owner, Request: r.ID}
}

// NewAnswerBuffer returns the buffer for a plugin's answer to one of the request's reads.
// A larger answer than fits a record is stored in pieces, with no whole copy.
func (r *Request) NewAnswerBuffer(memory *budget.Memory) *budget.Buffer {
	buffer := memory.NewBuffer(r.Claimant())
	buffer.Cost = func(size int64) int64 { return size + answerCopies*min(size, int64(r.MaxRecordBytes)) }
	return buffer
}

// IsBulk tells a request with so many targets that its work gives way to that of others.
func (r *Request) IsBulk() bool {
	return r.Expected > 1000
}

// ReadyWrites are a request's writes that wait for nothing but their plugin.
type ReadyWrites struct {
	Owner budget.Owner
	Count int
	// Bytes is the request's Plan.LargestWrite.
	Bytes int
}

// QueuedChunk is a request's next chunk in a plugin's queue.
type QueuedChunk struct {
	Owner  budget.Owner
	Number int
	Size   int64
}

// Load is a plugin's unanswered targets.
type Load struct {
	max, total          int64
	byClient, byRequest map[string]int64
}

// NewLoad returns an empty Load of up to maxUnanswered targets.
func NewLoad(maxUnanswered int) *Load {
	return &Load{max: int64(maxUnanswered), byClient: map[string]int64{}, byRequest: map[string]int64{}}
}

// Add counts unanswered targets.
func (l *Load) Add(owner budget.Owner, targets int64) {
	l.total += targets
	l.byRequest[owner.Request] += targets
	if owner.Client != "" {
		l.byClient[owner.Client] += targets
	}
}

// Free is how many more targets the plugin may be sent.
func (l *Load) Free() int {
	return int(l.max - l.total)
}

// Admit takes from a queue, in order, the chunks that budget.Usage admits, and adds them to the load.
func (l *Load) Admit(queue []QueuedChunk) (admitted []QueuedChunk) {
	for _, next := range queue {
		usage := budget.Usage{Capacity: l.max, Total: l.total, Client: l.byClient[next.Owner.Client], Request: l.byRequest[next.Owner.Request]}
		size := next.Size
		if usage.Request == 0 {
			// A request's first chunk needs no headroom of its own and is not overtaken, or small ones would starve it.
			if l.total > 0 && l.total+size > l.max {
				break
			}
			size = 1
		}
		if usage.Admits(size) {
			l.Add(next.Owner, next.Size)
			admitted = append(admitted, next)
		}
	}
	return admitted
}
