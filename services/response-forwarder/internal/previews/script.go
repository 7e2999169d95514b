package previews

import (
	"cmp"
	"encoding/json"
	"errors"
	"net/http"
	"time"

	"example.com/ncmp/pkg/dmi"
	"example.com/ncmp/pkg/preview"
)

// Where an answer comes from.
const (
	mocked  = "mock"
	assumed = "assumed"
	fetched = "device"
)

// A selection is the targets that a mock is for. What it leaves empty matches all.
type selection struct {
	Operation string `json:"operationId"`
	Handle    string `json:"cmHandle"`
	Plugin    string `json:"plugin"`
}

// A mock is what a plugin does with a call.
type mock struct {
	selection
	Status      int             `json:"status"`
	Body        json.RawMessage `json:"body"`
	ContentType string          `json:"contentType"`
	Error       string          `json:"error"`
	Silent      bool            `json:"silent"`
	Delay       preview.Delay   `json:"delay"`
}

// Check implements preview.Checked.
func (m mock) Check() error {
	answers := m.Status != 0 || m.Body != nil
	switch {
	case m.Error != "" && m.Error != "unreachable" && m.Error != "interrupted":
		return errors.New("its error is not unreachable or interrupted")
	case m.Status != 0 && (m.Status < 200 || m.Status > 599):
		return errors.New("its status is not from 200 to 599")
	case m.Silent && (answers || m.Error != "") || answers && m.Error != "":
		return errors.New("it is an answer, an error or silent, and not two of these")
	}
	return nil
}

// A reply is how a call ends, and after how long.
type reply struct {
	source  string
	after   time.Duration
	answer  dmi.Answer
	failure *dmi.Error
}

func (m mock) reply() reply {
	r, body := reply{source: mocked, after: time.Duration(m.Delay)}, []byte(m.Body)
	var text string
	if !(dmi.Answer{ContentType: m.ContentType}).IsJSON() && json.Unmarshal(body, &text) == nil {
		body = []byte(text)
	}
	switch status := cmp.Or(m.Status, http.StatusOK); {
	case m.Silent:
		r.failure = &dmi.Error{Kind: dmi.TimedOut}
	case m.Error == "unreachable":
		r.failure = dmi.NotSent()
	case m.Error == "interrupted":
		r.failure = &dmi.Error{Kind: dmi.Interrupted}
	case status/100 != 2:
		r.failure = &dmi.Error{Kind: dmi.Refused, Status: status, Body: body}
	default:
		r.answer = dmi.Answer{Status: status, ContentType: m.ContentType, Body: body}
	}
	return r
}

// within is the reply that a caller with this timeout gets.
func (r reply) within(timeout time.Duration) reply {
	if r.after > timeout || r.failure != nil && r.failure.Kind == dmi.TimedOut {
		return reply{source: r.source, after: timeout, failure: &dmi.Error{Kind: dmi.TimedOut}}
	}
	return r
}

// A script finds a target's mock in constant time.
type script struct {
	replies []reply
	first   map[selection]int
}

func newScript(config preview.Config) (script, error) {
	mocks, err := preview.Mocks[mock](config, preview.Dispatch)
	s := script{first: map[selection]int{}}
	for i, m := range mocks {
		s.replies = append(s.replies, m.reply())
		if _, shadowed := s.first[m.selection]; !shadowed {
			s.first[m.selection] = i
		}
	}
	return s, err
}

// reply is that of the first mock that matches, or else an empty success.
func (s script) reply(target selection) reply {
	best := len(s.replies)
	for _, operation := range [...]string{"", target.Operation} {
		for _, handle := range [...]string{"", target.Handle} {
			for _, plugin := range [...]string{"", target.Plugin} {
				if i, found := s.first[selection{operation, handle, plugin}]; found {
					best = min(best, i)
				}
			}
		}
	}
	if best == len(s.replies) {
		return reply{source: assumed, answer: dmi.Answer{Status: http.StatusOK}}
	}
	return s.replies[best]
}
