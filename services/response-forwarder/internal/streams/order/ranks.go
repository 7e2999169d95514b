package order

// A rank places an event by its time, then by its arrival.
type rank struct {
	at, arrival int64
}

func (r rank) before(other rank) bool {
	return r.at < other.at || r.at == other.at && r.arrival < other.arrival
}

// ranks is a min-heap. container/heap would allocate twice for each event.
type ranks []rank

func (h *ranks) push(r rank) {
	heap := append(*h, r)
	for i := len(heap) - 1; i > 0 && heap[i].before(heap[(i-1)/2]); i = (i - 1) / 2 {
		heap[i], heap[(i-1)/2] = heap[(i-1)/2], heap[i]
	}
	*h = heap
}

func (h *ranks) pop() rank {
	heap, last := *h, len(*h)-1
	least := heap[0]
	heap[0], heap = heap[last], heap[:last]
	for i, child := 0, 1; child < last; i, child = child, 2*child+1 {
		if child+1 < last && heap[child+1].before(heap[child]) {
			child++
		}
		if !heap[child].before(heap[i]) {
			break
		}
		heap[i], heap[child] = heap[child], heap[i]
	}
	*h = heap
	return least
}
