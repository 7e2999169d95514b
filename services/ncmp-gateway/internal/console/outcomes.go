package console

import (
	"example.com/ncmp/internal/apitypes"
	"example.com/ncmp/pkg/events"
)

// outcomeOf says what a code means for the device, where the API says only "failed".
func outcomeOf(code string, writes bool) string {
	switch code := events.Code(code); {
	case code == "":
		return "pending"
	case code.Succeeded():
		return "succeeded"
	case code == events.Cancelled:
		return "cancelled"
	case code == events.OutcomeUnknown:
		return "perhaps written"
	case code == events.WriteRefused, code == events.ReadFailed:
		return "refused"
	case code == events.UnknownError, code == events.TooLarge:
		return "failed"
	case writes:
		return "not written"
	}
	return "not read"
}

// A segment of a progress bar is in per cent.
type segment struct {
	Tone     string
	X, Width float64
}

type progress struct {
	Done     float64
	Segments []segment
}

func (p *progress) add(tone string, count, total int) {
	if width := 100 * float64(count) / float64(max(total, 1)); count > 0 {
		p.Segments, p.Done = append(p.Segments, segment{tone, p.Done, width}), p.Done+width
	}
}

func progressOf(r apitypes.RequestStatus) (p progress) {
	c := r.Counts
	p.add("good", c.Succeeded, c.Total)
	p.add("bad", c.Failed-c.Unknown-c.Cancelled, c.Total)
	p.add("warn", c.Unknown, c.Total)
	p.add("plain", c.Cancelled, c.Total)
	return p
}
