package console

import "example.com/ncmp/pkg/events"

const requestsPath = "/ncmp/v1/requests"

type requestList struct {
	Requests []events.RequestStatus
	Next     string
}

func requests(v visit) (page, error) {
	data := struct {
		requestList
		State, Topic string
	}{State: v.QueryParam("state"), Topic: v.QueryParam("topic")}
	err := v.get(requestsPath+v.pageQuery("state", "topic"), &data.requestList)
	data.Next = v.nextPage(data.Next)
	return page{Template: "requests", Title: "Requests", Data: data, Live: true}, err
}

func request(v visit) (page, error) {
	var data struct {
		events.RequestStatus
		Failures []struct {
			StatusCode, StatusMessage string
			Count                     int
			References                []string
		}
	}
	path := requestsPath + "/" + v.param("id")
	err := v.get(path, &data.RequestStatus)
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
	var status events.RequestStatus
	err := v.post(requestsPath+"/"+v.param("id")+"/cancel", &status)
	return "/ui/requests/" + status.RequestID, err
}
