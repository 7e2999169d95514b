package request

// Waiting is a request's next chunk in a plugin's line.
type Waiting struct {
	RequestID string
	Number    int
	Size      int
}

// Load is a plugin's unanswered targets.
type Load struct {
	Max       int
	Total     int
	ByRequest map[string]int
}

// Admit takes from a line, in order, the chunks that the plugin has room for,
// and adds them to the load.
//
// A request that already has targets out gets more only while it leaves as
// much room as it holds. So one huge batch, even of silent devices, fills half
// of the plugin at most, and a newcomer does not wait for its timeouts.
func (l *Load) Admit(line []Waiting) (admitted []Waiting) {
	for _, next := range line {
		held, left := l.ByRequest[next.RequestID], l.Max-l.Total-next.Size
		if held > 0 && held+next.Size > left {
			continue
		}
		// Nothing overtakes a newcomer, or small requests would starve a large one.
		if left < 0 && l.Total > 0 {
			break
		}
		l.ByRequest[next.RequestID] += next.Size
		l.Total += next.Size
		admitted = append(admitted, next)
	}
	return admitted
}
