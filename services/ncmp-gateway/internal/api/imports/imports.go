// Package imports serves the routes through which ncmpctl takes an inventory over from ONAP, and lists it for the way back.
package imports

import (
	"cmp"
	"fmt"
	"net/http"
	"strconv"

	"github.com/labstack/echo/v4"
	"github.com/rs/zerolog"

	"example.com/ncmp/internal/jsonbody"
	"example.com/ncmp/internal/problem"
	"example.com/ncmp/internal/transfer"
	"example.com/ncmp/pkg/dmi"
	ncmpv1 "example.com/ncmp/proto/ncmp/v1"
	"example.com/ncmp/services/ncmp-gateway/internal/access"
	"example.com/ncmp/services/ncmp-gateway/internal/api/httpx"
	"example.com/ncmp/services/ncmp-gateway/internal/audit"
	"example.com/ncmp/services/ncmp-gateway/internal/inventory"
)

// API holds the handlers' collaborators.
type API struct {
	Inventory   *inventory.Store
	Coordinator ncmpv1.SubscriptionsClient
	// PluginCalls say which plugins may be registered.
	PluginCalls dmi.Settings
}

type importer func(c echo.Context, body []byte, dryRun bool) ([]transfer.Entry, error)

// Mount adds the routes.
func (a API) Mount(r *httpx.Router) {
	for path, take := range map[string]importer{transfer.ModulesPath: a.modules, transfer.HandlesPath: a.handles, transfer.SubscriptionsPath: a.subscription} {
		r.Add("POST "+path, httpx.Rule{Roles: access.Admin, Changes: true}, serve(take, false))
		r.Add("POST "+path+transfer.Check, httpx.Rule{Roles: access.Admin}, serve(take, true))
	}
	r.Add("GET "+transfer.ExportPath, httpx.Rule{Roles: access.Admin, Private: true}, a.export)
}

func serve(take importer, dryRun bool) echo.HandlerFunc {
	return func(c echo.Context) error {
		body, err := httpx.ReadJSON(c)
		if err != nil {
			return err
		}
		entries, err := take(c, body, dryRun)
		if err != nil {
			return err
		}
		if !dryRun {
			audit.Note(c.Request().Context(), func(line *zerolog.Event) {
				line.Dict("imported", audit.List(entries, func(e transfer.Entry) string { return e.ID + " " + string(e.Outcome) }))
			})
		}
		return c.JSON(http.StatusOK, transfer.Report{Entries: append([]transfer.Entry{}, entries...)})
	}
}

// decodeList stops at transfer.MaxEntries.
func decodeList[T any](name string, list jsonbody.List[T], into *[]T) error {
	return list.Each(name, func(entry T) error {
		if *into = append(*into, entry); len(*into) > transfer.MaxEntries {
			return problem.TooLarge("The import is too large for one call", "%s takes at most %d entries.", name, transfer.MaxEntries)
		}
		return nil
	})
}

func (a API) modules(c echo.Context, body []byte, dryRun bool) ([]transfer.Entry, error) {
	var written struct {
		Modules jsonbody.List[transfer.Module]
	}
	var modules []transfer.Module
	if err := cmp.Or(jsonbody.Decode(body, &written), jsonbody.OnlyMembers(body, "modules"), decodeList("modules", written.Modules, &modules)); err != nil {
		return nil, err
	}
	return a.Inventory.ImportModules(c.Request().Context(), modules, dryRun)
}

func (a API) handles(c echo.Context, body []byte, dryRun bool) ([]transfer.Entry, error) {
	var written struct {
		Removed    jsonbody.List[string]            `json:"removedCmHandles"`
		ModuleSets jsonbody.List[[]transfer.Module] `json:"moduleSets"`
		Handles    jsonbody.List[transfer.Handle]   `json:"cmHandles"`
	}
	in := inventory.Import{CheckPlugins: a.pluginChecker(), DryRun: dryRun}
	if err := cmp.Or(
		jsonbody.Decode(body, &written), jsonbody.OnlyMembers(body, "removedCmHandles", "moduleSets", "cmHandles"),
		decodeList("removedCmHandles", written.Removed, &in.Removed), decodeList("moduleSets", written.ModuleSets, &in.ModuleSets),
		decodeList("cmHandles", written.Handles, &in.Handles.Handles),
	); err != nil {
		return nil, err
	}
	return a.Inventory.Import(c.Request().Context(), in)
}

// pluginChecker remembers its verdicts, since many handles share few URLs.
func (a API) pluginChecker() func(inventory.Plugins) error {
	verdicts := map[inventory.Plugins]error{}
	return func(plugins inventory.Plugins) error {
		if verdict, known := verdicts[plugins]; known {
			return verdict
		}
		var verdict error
		for _, url := range plugins.All() {
			if _, fault := a.PluginCalls.Allowed(url); fault != nil {
				verdict = fmt.Errorf("one of its plugin URLs is refused because %w", fault)
			}
		}
		verdicts[plugins] = verdict
		return verdict
	}
}

func (a API) subscription(c echo.Context, body []byte, dryRun bool) ([]transfer.Entry, error) {
	var job transfer.Subscription
	if err := cmp.Or(jsonbody.Decode(body, &job), jsonbody.OnlyMembers(body, "subscriptionId", "accepted", "rejected", "unanswered")); err != nil {
		return nil, err
	}
	adopted, err := a.Coordinator.AdoptSubscription(c.Request().Context(), &ncmpv1.AdoptSubscriptionRequest{
		Id: job.ID, Accepted: job.Accepted, Rejected: job.Rejected, Unanswered: job.Unanswered, DryRun: dryRun,
	})
	entry := transfer.Entry{ID: job.ID, Outcome: transfer.Outcome(adopted.GetOutcome())}
	if refusal := problem.Of(err); refusal != nil && !problem.IsTemporary(refusal) && refusal.Status/100 == 4 {
		entry.Outcome, entry.Reason, err = transfer.Refused, refusal.Details, nil
	} else if entry.Outcome == transfer.Kept {
		entry.Reason = "it was made here"
	}
	return []transfer.Entry{entry}, err
}

func (a API) export(c echo.Context) error {
	page := httpx.PageOf(c, 100, 1000)
	wanted := inventory.Page{After: int64(page.Number("cursor", 0, 1<<62)), Limit: page.Limit + 1}
	if err := page.Err(); err != nil {
		return err
	}
	handles, err := a.Inventory.Search(c.Request().Context(), inventory.Query{}, wanted)
	if err != nil {
		return err
	}
	next := ""
	if len(handles) > page.Limit {
		handles, next = handles[:page.Limit], strconv.FormatInt(handles[page.Limit-1].Serial, 10)
	}
	return httpx.WritePage(c, page, "cmHandles", handles, (*inventory.Handle).Export, next)
}
