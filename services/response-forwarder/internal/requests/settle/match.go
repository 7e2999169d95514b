package settle

import (
	"encoding/json"
	"errors"
	"fmt"
	"net/http"
	"time"

	"example.com/ncmp/pkg/events"
	"example.com/ncmp/services/response-forwarder/internal/requests/request"
	"example.com/ncmp/services/response-forwarder/internal/requests/results"
)

// Match is an answer, and the targets that it says it answers.
type Match struct {
	Answer
	Request *request.Request
	Parts   []Part
}

// Part is one response of a batch, or a single result in those terms.
type Part struct {
	Response  events.Response
	Positions []int
	// AlternateIDs has, by position, those by which the plugin has named targets.
	AlternateIDs map[int]string
	// Unpublished says that the plugin has a result, and found it too large for Kafka.
	Unpublished bool
	// Large is the result, if the client's topic would not take it. Set Stored once it is.
	Large  *request.Large
	Stored bool
}

// MatchTargets finds the targets that an answer names. r is nil for an unknown
// request. An error can come with a Match of the targets that were found.
func MatchTargets(answer Answer, r *request.Request) (Match, error) {
	match := Match{Answer: answer, Request: r}
	var stray error
	switch {
	case r == nil:
		return match, fmt.Errorf("there is no request %q", answer.RequestID)
	case r.Single != (answer.Single != nil):
		return match, errors.New("a single request and a batch are answered by different events")
	case r.Single:
		stray = match.add(Part{Response: responseOf(answer), Positions: []int{0}})
	default:
		for _, response := range answer.Batch.Responses {
			part := Part{Response: response}
			for _, id := range response.IDs {
				if !part.addTarget(r, id) && stray == nil {
					stray = fmt.Errorf("the request has no operation %q on %q", response.OperationID, id)
				}
			}
			if err := match.add(part); stray == nil {
				stray = err
			}
		}
	}
	return match, stray
}

func (p *Part) addTarget(r *request.Request, name string) bool {
	position, found := r.Find(p.Response.OperationID, name)
	if !found {
		if position, found = r.FindByAlternateID(p.Response.OperationID, name); !found {
			return false
		}
		if p.AlternateIDs == nil {
			p.AlternateIDs = map[int]string{}
		}
		p.AlternateIDs[position] = name
	}
	p.Positions = append(p.Positions, position)
	return true
}

func (c *Match) add(part Part) error {
	if len(part.Positions) == 0 {
		return nil
	}
	own, isWrite := results.IsOwn(c.Record), c.Request.OperationAt(part.Positions[0]).IsWrite()
	if isWrite && !own {
		return errors.New("a write is answered by its call, not on Kafka")
	}
	part.Unpublished = !own && part.Response.StatusCode == events.TooLarge
	if !isWrite && part.Response.StatusCode.Succeeded() && c.exceedsTopic(part) {
		part.Large = new(request.NewLarge(part.Response.Result, ""))
	}
	c.Parts = append(c.Parts, part)
	return nil
}

func (c *Match) exceedsTopic(part Part) bool {
	// What NCMP adds to a result takes less than this, so most need no trial.
	const mostAdded = 512 << 10
	if len(part.Response.Result) == 0 || c.Record.Size()+mostAdded <= c.Request.MaxRecordBytes {
		return false
	}
	trial := renderer{match: *c, at: time.Unix(0, 0)}
	return trial.isTooLarge(newEntry(c.Request, part, part.Positions[:1], false))
}

// responseOf is a single result as a batch would have given it.
func responseOf(answer Answer) events.Response {
	response := events.Response{StatusCode: events.ReadFailed, Result: answer.Single.Data}
	var failure struct {
		Code events.Code `json:"statusCode"`
	}
	switch status, _ := answer.Single.Code.Number(); {
	case status/100 == 2:
		response.StatusCode = events.Success
	case results.IsOwn(answer.Record) && json.Unmarshal(answer.Single.Data, &failure) == nil && failure.Code != "":
		response.StatusCode = failure.Code
	case status == http.StatusRequestEntityTooLarge:
		response.StatusCode = events.TooLarge
	}
	return response
}
