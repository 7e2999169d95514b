package console

import (
	"errors"
	"net/http"
	"time"

	requestsapi "example.com/ncmp/services/ncmp-gateway/internal/api/requests"
)

type summary struct {
	CmHandles int
	States    map[string]int
	Plugins   []struct {
		Plugin    string
		CmHandles int
		Healthy   bool
	}
}

const summaryPath = "/ncmpInventory/v1/summary"

func overview(v visit) (page, error) {
	var data struct {
		summary
		Plot plot
		// Cut says that the hour had more requests than are plotted.
		Cut    bool
		Recent []requestsapi.Status
		// NoRequests says why there are none to show, such as the user's role.
		NoRequests *failure
	}
	if err := v.get(summaryPath, &data.summary); err != nil {
		return page{}, err
	}
	now := time.Now()
	var lastHour requestList
	err := v.get(requestsPath+"?limit=1000&since="+now.Add(-time.Hour).UTC().Format(time.RFC3339), &lastHour)
	if data.NoRequests, _ = errors.AsType[*failure](err); data.NoRequests != nil && data.NoRequests.Status != http.StatusUnauthorized {
		err = nil
	}
	data.Plot, data.Cut = plotOf(lastHour.Requests, now), lastHour.Next != ""
	data.Recent = lastHour.Requests[:min(len(lastHour.Requests), 5)]
	return page{Template: "overview", Title: "Overview", Data: data, Live: true}, err
}
