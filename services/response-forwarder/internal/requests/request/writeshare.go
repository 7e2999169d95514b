package request

// maxBodyBytesInFlight bounds the bodies that are on their way to one plugin, but for the last one admitted.
const maxBodyBytesInFlight = 64 << 20

// ReadyWrites are a request's writes that wait for nothing but their plugin.
type ReadyWrites struct {
	RequestID string
	Count     int
	// BodyBytes is the size of the request's largest body.
	BodyBytes int
}

// WriteLoad is the writes that one replica has out at one plugin.
type WriteLoad struct {
	max, total, bytes int
	byRequest         map[string]int
}

// NewWriteLoad returns an empty load of up to maxCalls writes.
func NewWriteLoad(maxCalls int) *WriteLoad {
	return &WriteLoad{max: maxCalls, byRequest: map[string]int{}}
}

// Room is how many more writes may go out.
func (l *WriteLoad) Room() int {
	if l.bytes >= maxBodyBytesInFlight {
		return 0
	}
	return l.max - l.total
}

// Requests is how many requests have writes out.
func (l *WriteLoad) Requests() int {
	return len(l.byRequest)
}

// Add notes writes that go out or, with a negative count, that have ended.
func (l *WriteLoad) Add(requestID string, count, bodyBytes int) {
	l.total, l.bytes = l.total+count, l.bytes+count*bodyBytes
	if l.byRequest[requestID] += count; l.byRequest[requestID] == 0 {
		delete(l.byRequest, requestID)
	}
}

// Deal shares the room among a line, one write at a time, and leaves the load
// as it is. As with reads, a request gets more only while it leaves as much
// room as it holds, so its silent devices never fill the plugin.
func (l *WriteLoad) Deal(line []ReadyWrites) (shares []int) {
	shares = make([]int, len(line))
	room, bytes := l.max-l.total, l.bytes
	for dealt := true; dealt; {
		dealt = false
		for i, next := range line {
			held := l.byRequest[next.RequestID] + shares[i]
			if shares[i] < next.Count && room > 0 && (held == 0 || held+1 < room) && bytes < maxBodyBytesInFlight {
				shares[i], room, bytes, dealt = shares[i]+1, room-1, bytes+next.BodyBytes, true
			}
		}
	}
	return shares
}
