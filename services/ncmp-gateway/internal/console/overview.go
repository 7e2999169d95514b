package console

import (
	"sync"
	"time"

	"example.com/ncmp/internal/apitypes"
)

const summaryPath = "/ncmpInventory/v1/summary"

func overview(v visit) (page, error) {
	data := struct {
		User     user
		Summary  part[apitypes.Summary]
		Requests part[apitypes.RequestPage]
		Rollouts part[apitypes.RolloutPage]
		Plot     plot
		Recent   []apitypes.RequestStatus
	}{User: v.user}
	now := time.Now()
	var parts sync.WaitGroup
	parts.Go(data.Summary.get(v, summaryPath))
	parts.Go(data.Requests.get(v, requestsPath+"?limit=1000&since="+now.Add(-time.Hour).UTC().Format(time.RFC3339)))
	if v.user.ConfigManager && v.user.Has("read") {
		parts.Go(data.Rollouts.get(v, rolloutsPath+"?limit=3"))
	}
	parts.Wait()
	lastHour := data.Requests.Value.Requests
	data.Plot, data.Recent = plotOf(lastHour, now), lastHour[:min(len(lastHour), 5)]
	return page{Template: "overview", Title: "Overview", Data: data, Live: true}, nil
}
