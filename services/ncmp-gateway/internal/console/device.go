package console

import (
	"cmp"
	"encoding/json"
	"net/http"
	"net/url"
	"slices"
	"strconv"
	"sync"

	"github.com/labstack/echo/v4"

	"example.com/ncmp/internal/apitypes"
)

// recentItems is how many versions, requests, subscriptions and baselines a device's page shows.
const recentItems = 5

func handlePath(id string) string {
	return "/ncmp/v1/ch/" + url.PathEscape(id)
}

// deviceData is a copy if it has a Version, and otherwise a live answer.
type deviceData struct {
	apitypes.CopyAge
	Tree tree
}

type devicePage struct {
	apitypes.Handle
	User user
	// Live is the datastore to read: running, operational, or none for the copy.
	Live, Resource, Find string

	Data          part[deviceData]
	Modules       part[[]apitypes.Module]
	History       part[apitypes.VersionPage]
	Requests      part[apitypes.RequestPage]
	Subscriptions part[apitypes.SubscriptionPage]
	Deviations    part[[]deviation]
}

type deviation struct {
	Baseline string
	apitypes.DeviationLine
}

func device(v visit) (page, error) {
	d := devicePage{User: v.user, Live: v.field("live"), Resource: cmp.Or(v.field("resource"), "/"), Find: v.field("find")}
	if err := v.get(handlePath(v.field("id"))+"?outputPlugins=true", &d.Handle); err != nil {
		return page{}, err
	}
	path, id, recent := handlePath(d.CmHandle), url.QueryEscape(d.CmHandle), "?limit="+strconv.Itoa(recentItems)
	var parts sync.WaitGroup
	parts.Go(d.Modules.get(v, path+"/modules"))
	if v.user.Has("read") {
		parts.Go(func() { d.Data.note(d.loadData(v)) })
		parts.Go(d.Requests.get(v, requestsPath+recent+"&cmHandle="+id))
		parts.Go(d.Subscriptions.get(v, subscriptionsPath+recent+"&cmHandle="+id))
	}
	if v.user.Has("read") && v.user.ConfigManager {
		parts.Go(d.History.get(v, path+"/configuration/versions"+recent))
		parts.Go(func() { d.Deviations.note(d.loadDeviations(v.within(partTimeout))) })
	}
	parts.Wait()
	return page{Template: "handle", Title: d.CmHandle, Data: d}, nil
}

// loadData reaches the device only when the user asks for that.
func (d *devicePage) loadData(v visit) (err error) {
	var data []byte
	switch {
	case d.Live != "":
		err = v.toDevice().get(handlePath(d.CmHandle)+"/data/ds/ncmp-datastore:passthrough-"+url.PathEscape(d.Live)+"?resourceIdentifier="+url.QueryEscape(d.Resource), &data)
	case v.user.ConfigManager:
		var stored struct {
			apitypes.CopyAge
			Data json.RawMessage
		}
		err = v.within(partTimeout).get(handlePath(d.CmHandle)+"/configuration", &stored)
		d.Data.Value.CopyAge, data = stored.CopyAge, stored.Data
	default:
		err = &failure{Status: http.StatusNotFound}
	}
	if err == nil {
		d.Data.Value.Tree = treeOf(v, data)
	}
	return err
}

func (d *devicePage) loadDeviations(v visit) error {
	var broken apitypes.Baselines
	if err := v.get(baselinesPath+"?deviatingDevice="+url.QueryEscape(d.CmHandle), &broken); err != nil {
		return err
	}
	for _, b := range broken.Baselines[:min(len(broken.Baselines), recentItems)] {
		shown, audit := 0, echo.Map{"targetIds": []string{d.CmHandle}, "rules": b.Rules, "ignore": b.Ignore}
		if _, err := v.eachOfReport(http.MethodPost, auditPath, audit, func(kind string, line []byte) error {
			found := deviation{Baseline: b.Name}
			if err := decode(line, &found.DeviationLine); err != nil {
				return err
			}
			if shown++; shown <= 20 && kind != "warning" {
				d.Deviations.Value = append(d.Deviations.Value, found)
			}
			return nil
		}); err != nil {
			return err
		}
	}
	return nil
}

func syncDevice(v visit) (page, error) {
	id := v.field("id")
	_, err := v.within(slowTimeout).eachOfReport(http.MethodPost, configurationsPath+"/sync", echo.Map{"targetIds": []string{id}}, func(_ string, line []byte) error {
		var problem apitypes.ProblemLine
		if err := decode(line, &problem); err != nil {
			return err
		}
		return &failure{Status: http.StatusBadGateway, Message: "The device was not copied", Details: problem.Reason}
	})
	return v.redirect("/ui/handle?id="+url.QueryEscape(id), err)
}

func history(v visit) (page, error) {
	var data struct {
		apitypes.VersionPage
		Pager pager
	}
	err := v.get(handlePath(v.field("id"))+"/configuration/versions"+v.pageQuery(), &data.VersionPage)
	data.Pager = v.pager(len(data.Versions), unknown, data.Next)
	return page{Template: "history", Title: "History of " + data.CmHandleID, Data: data}, err
}

func difference(v visit) (page, error) {
	data := struct {
		apitypes.Difference
		Find  string
		Pager pager
	}{Find: v.field("find")}
	versions := url.Values{"to": {v.field("to")}}
	if from := v.field("from"); from != "" {
		versions.Set("from", from)
	}
	err := v.get(handlePath(v.field("id"))+"/configuration/diff?"+versions.Encode(), &data.Difference)
	find := v.filter()
	data.Changes, data.Pager = pageOf(v, slices.DeleteFunc(data.Changes, func(leaf apitypes.ChangedLeaf) bool {
		return !find.finds(leaf.Path, valueOf(leaf.Old), valueOf(leaf.New))
	}), pageSize)
	return page{Template: "difference", Title: "Changes of " + data.To.CmHandleID, Data: data}, err
}
