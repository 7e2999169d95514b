package console

import (
	"example.com/ncmp/pkg/events"
	requestsapi "example.com/ncmp/services/ncmp-gateway/internal/api/requests"
)

const requestsPath = "/ncmp/v1/requests"

type requestList struct {
	Requests []requestsapi.Status
	Next     string
}

func requests(v visit) (page, error) {
	data := struct {
		requestList
		State, Topic, Device, Client string
	}{State: v.QueryParam("state"), Topic: v.QueryParam("topic"), Device: v.QueryParam("cmHandle"), Client: v.QueryParam("client")}
	err := v.get(requestsPath+v.pageQuery("state", "topic", "cmHandle", "client"), &data.requestList)
	data.Next = v.nextPage(data.Next)
	return page{Template: "requests", Title: "Requests", Data: data, Live: true}, err
}

func request(v visit) (page, error) {
	var data struct {
		requestsapi.Status
		Failures []struct {
			StatusCode, StatusMessage string
			Count                     int
			References                []string
		}
	}
	path := requestsPath + "/" + v.param("id")
	err := v.get(path, &data.Status)
	if err == nil && data.Counts.Failed > 0 {
		err = v.get(path+"/failures", &data)
	}
	return page{Template: "request", Title: "Request " + data.RequestID, Data: data, Live: data.FinishedAt.IsZero()}, err
}

func targets(v visit) (page, error) {
	data := struct {
		RequestID, State, Code string `json:"-"`
		Targets                []struct {
			OperationID, Reference, CmHandle, State string
			StatusCode                              events.Code
			Undeliverable                           bool
		}
		Next string
	}{RequestID: v.param("id"), State: v.QueryParam("state"), Code: v.QueryParam("statusCode")}
	err := v.get(requestsPath+"/"+data.RequestID+"/targets"+v.pageQuery("state", "statusCode"), &data)
	data.Next = v.nextPage(data.Next)
	return page{Template: "targets", Title: "Targets", Data: data}, err
}

func cancelRequest(v visit) (string, error) {
	var status requestsapi.Status
	err := v.post(requestsPath+"/"+v.param("id")+"/cancel", &status)
	return "/ui/requests/" + status.RequestID, err
}
