package commands

import (
	"encoding/json"
	"errors"
	"fmt"
	"io"
	"net/http"
	"net/url"
	"slices"

	"github.com/tidwall/gjson"

	"example.com/ncmp/cmd/ncmpctl/internal/api"
	"example.com/ncmp/cmd/ncmpctl/internal/exit"
	"example.com/ncmp/cmd/ncmpctl/internal/output"
	"example.com/ncmp/pkg/events"
)

const requestsPath = "/ncmp/v1/requests"

// Requests is `ncmpctl requests`.
type Requests struct {
	Flags
	List   listRequests  `cmd:"" help:"List async requests and synchronous writes, newest first." example:"requests list --device device-1"`
	Show   showRequest   `cmd:"" help:"Show how far a request has come, or its targets." example:"requests show <id> --targets failed -o csv > retry.csv"`
	Watch  watchRequest  `cmd:"" help:"Wait for a request to end, and print its results." example:"requests watch <id>"`
	Cancel cancelRequest `cmd:"" help:"Cancel the targets that have not been sent." example:"requests cancel <id>"`
	Delete deleteRequest `cmd:"" help:"Delete the stored results of a finished request." example:"requests delete <id>"`
}

// RequestID is the argument of a command on one request.
type RequestID struct {
	ID string `arg:"" help:"The request's id."`
}

func requestPath(id string) string {
	return requestsPath + "/" + url.PathEscape(id)
}

func statusColumns(counts ...string) []output.Column {
	all := columns("requestId", "state", "acceptedAt")
	for _, count := range append([]string{"total", "pending", "succeeded", "failed"}, counts...) {
		all = append(all, column(count, "counts."+count))
	}
	return all
}

// purposeColumns name the first operation.
func purposeColumns() []output.Column {
	return append([]output.Column{column("operation", "operations.0.operation"), column("resource", "operations.0.resourceIdentifier")}, columns("client", "comment")...)
}

func (s Session) printStatus(status json.RawMessage) error {
	return s.Object(status, slices.Concat(statusColumns("cancelled", "unknown", "undeliverable"),
		columns("cancelledBy", "finishedAt", "deadline", "topic", "operationCount"), purposeColumns())...)
}

type listRequests struct {
	State  string `enum:",running,completed,cancelled" default:"" help:"Only those that are running, completed or cancelled."`
	Topic  string `help:"Only those with this topic."`
	Device string `help:"Only those that name this device."`
	Client string `help:"Only those of this client."`
	Limit  int    `default:"20" help:"At most this many; 0 is all."`
}

func (c listRequests) Run(s Session) error {
	filter := url.Values{"state": {c.State}, "topic": {c.Topic}, "cmHandle": {c.Device}, "client": {c.Client}}
	requests, err := s.gateway.List(s.ctx, requestsPath, "requests", filter, c.Limit)
	if err != nil {
		return err
	}
	return s.List(requests, append(statusColumns(), purposeColumns()...)...)
}

type showRequest struct {
	RequestID
	Targets string `enum:",all,pending,succeeded,failed,cancelled,unknown,undeliverable" default:"" help:"List these targets: all, pending, succeeded, failed, cancelled, unknown or undeliverable."`
}

func (c showRequest) Run(s Session) error {
	if c.Targets == "" {
		status, err := s.get(requestPath(c.ID))
		if err != nil {
			return err
		}
		return s.printStatus(status)
	}
	query := url.Values{}
	if c.Targets != "all" {
		query.Set("state", c.Targets)
	}
	targets, err := s.gateway.List(s.ctx, requestPath(c.ID)+"/targets", "targets", query, 0)
	if err != nil {
		return err
	}
	return s.List(targets, columns("reference", "cmHandle", "operationId", "state", "statusCode")...)
}

type cancelRequest struct{ RequestID }

func (c cancelRequest) Run(s Session) error {
	var status json.RawMessage
	if err := s.gateway.Do(s.ctx, api.Post(requestPath(c.ID)+"/cancel", nil), &status); err != nil {
		return err
	}
	return s.printStatus(status)
}

type deleteRequest struct{ RequestID }

func (c deleteRequest) Run(s Session) error {
	return s.gateway.Do(s.ctx, api.Call{Method: http.MethodDelete, Path: requestPath(c.ID)})
}

type watchRequest struct{ RequestID }

func (c watchRequest) Run(s Session) error {
	return s.watch(c.ID)
}

// watch prints a request's results once it has ended. People are spared the writes that simply worked.
func (s Session) watch(id string) error {
	status, err := s.await(id)
	if err != nil {
		return fmt.Errorf("%w; the request goes on: see `ncmpctl requests watch %[2]s`, or cancel it", err, id)
	}
	var results []json.RawMessage
	if status.Keep {
		results, err = s.results(id)
	} else {
		results, err = s.gateway.List(s.ctx, requestPath(id)+"/targets", "targets", url.Values{}, 0)
	}
	if err != nil {
		return err
	}
	if s.Output == "table" {
		results = slices.DeleteFunc(results, func(result json.RawMessage) bool {
			code := gjson.GetBytes(result, "statusCode").String()
			return code == string(events.Cancelled) || events.Code(code).Succeeded() && !gjson.GetBytes(result, "result").Exists()
		})
	}
	if len(results) > 0 || s.Output != "table" {
		outcome := column("result", "[result.url,result.errorDetails,result,statusMessage]|0")
		if err := s.List(results, append(columns("reference", "operationId", "statusCode"), outcome)...); err != nil {
			return err
		}
	}
	return verdictOf(status)
}

func verdictOf(status events.RequestStatus) error {
	counts := status.Counts
	output.Note("%s: %d of %d succeeded", status.State, counts.Succeeded, counts.Total)
	if counts.Failed == 0 {
		return nil
	}
	return exit.PartialFailure("%d failed, of which %d were cancelled and %d are writes that may have been applied; `ncmpctl requests show %s --targets failed` lists them",
		counts.Failed, counts.Cancelled, counts.Unknown, status.RequestID)
}

func (s Session) await(id string) (status events.RequestStatus, err error) {
	bar, wait := output.NewBar(), "30s"
	defer bar.Clear()
	if bar.Live {
		wait = "200ms"
	}
	for status.State == "" || status.State == "running" {
		if err := s.gateway.Do(s.ctx, api.Get(requestPath(id), url.Values{"wait": {wait}}), &status); err != nil {
			return status, err
		}
		bar.Show(int(status.Counts.Total-status.Counts.Pending), int(status.Counts.Failed), int(status.Counts.Total))
	}
	return status, nil
}

// results takes the stream up again for as long as each try brings something.
func (s Session) results(id string) (results []json.RawMessage, err error) {
	for {
		before := len(results)
		stream, err := s.gateway.Open(s.ctx, api.Get(requestPath(id)+"/results", url.Values{"after": {fmt.Sprint(before)}}))
		if err != nil {
			return nil, err
		}
		for lines := json.NewDecoder(stream); err == nil; {
			var line json.RawMessage
			if err = lines.Decode(&line); err == nil {
				results = append(results, line)
			}
		}
		if _ = stream.Close(); errors.Is(err, io.EOF) {
			return results, nil
		} else if len(results) == before {
			return nil, fmt.Errorf("the results of request %s broke off: %w", id, err)
		}
	}
}
