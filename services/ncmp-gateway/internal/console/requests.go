package console

import (
	"cmp"
	"encoding/json"
	"errors"
	"net/http"
	"strconv"

	"example.com/ncmp/internal/apitypes"
)

const requestsPath = "/ncmp/v1/requests"

func requests(v visit) (page, error) {
	data := struct {
		apitypes.RequestPage
		User                         user
		State, Topic, Device, Client string
		Pager                        pager
	}{User: v.user, State: v.field("state"), Topic: v.field("topic"), Device: v.field("cmHandle"), Client: v.field("client")}
	err := v.get(requestsPath+v.pageQuery("state", "topic", "cmHandle", "client"), &data.RequestPage)
	data.Pager = v.pager(len(data.Requests), unknown, data.Next)
	return page{Template: "requests", Title: "Requests", Data: data, Live: true}, err
}

func request(v visit) (page, error) {
	data := struct {
		Status   apitypes.RequestStatus
		User     user
		Failures part[apitypes.Failures]
		// Writes says that some operation does, and Other counts the targets that failed for certain.
		Writes bool
		Other  int
	}{User: v.user}
	path := requestsPath + "/" + v.param("id")
	err := v.get(path, &data.Status)
	counts := data.Status.Counts
	if data.Other = counts.Failed - counts.Cancelled - counts.Unknown; counts.Failed > 0 {
		data.Failures.get(v, path+"/failures?byReason=true")()
	}
	for _, operation := range data.Status.Operations {
		data.Writes = data.Writes || operation.Operation != "read"
	}
	return page{Template: "request", Title: "Request " + data.Status.RequestID, Data: data, Live: data.Status.FinishedAt.IsZero()}, v.owned(err)
}

func targets(v visit) (page, error) {
	data := struct {
		apitypes.TargetPage
		Status            apitypes.RequestStatus
		User              user
		State, Code, Text string
		Pager             pager
	}{User: v.user, State: v.field("state"), Code: v.field("statusCode"), Text: v.field("text")}
	path := requestsPath + "/" + v.param("id")
	if err := v.get(path, &data.Status); err != nil {
		return page{}, v.owned(err)
	}
	header, err := v.call(http.MethodGet, path+"/targets"+v.pageQuery("state", "statusCode", "text")+"&details=true", nil, &data.TargetPage)
	data.Pager = v.pager(len(data.Targets), totalOf(header), data.Next)
	return page{Template: "targets", Title: "Targets", Data: data, Live: data.Status.FinishedAt.IsZero()}, err
}

var errEnough = errors.New("the page has what it shows")

func result(v visit) (page, error) {
	data := struct {
		apitypes.Result
		Data            json.RawMessage `json:"result"`
		RequestID, Find string          `json:"-"`
		Tree            tree            `json:"-"`
	}{RequestID: v.param("id"), Find: v.field("find")}
	number, _ := strconv.Atoi(v.param("number")) // the API refuses what follows from anything else
	err := v.eachLine(http.MethodGet, requestsPath+"/"+data.RequestID+"/results?after="+strconv.Itoa(number-1), nil, func(line []byte) error {
		return cmp.Or(decode(line, &data), errEnough)
	})
	if !errors.Is(err, errEnough) {
		return page{}, cmp.Or[error](v.owned(err), &failure{Status: http.StatusNotFound, Message: "Result not found", Details: "The request has none of that number."})
	}
	if len(data.Data) > 0 {
		data.Tree = treeOf(v, data.Data)
	}
	return page{Template: "result", Title: "Result of " + data.Reference, Data: data}, nil
}

func cancelRequest(v visit) (page, error) {
	var status apitypes.RequestStatus
	err := v.post(requestsPath+"/"+v.param("id")+"/cancel", nil, &status)
	if refused, _ := errors.AsType[*failure](err); statusOf(err) >= http.StatusTooManyRequests {
		refused.Details += " The cancel was not confirmed, so the request may go on, and may still write to devices. Go back, and cancel it again."
	}
	return v.redirect("/ui/requests/"+status.RequestID, v.owned(err))
}
