package inventory

import (
	"cmp"
	"errors"
	"net/http"

	"github.com/labstack/echo/v4"
	"github.com/rs/zerolog"

	"example.com/ncmp/internal/jsonbody"
	"example.com/ncmp/internal/problem"
	"example.com/ncmp/pkg/dmi"
	"example.com/ncmp/services/ncmp-gateway/internal/access"
	"example.com/ncmp/services/ncmp-gateway/internal/api/httpx"
	"example.com/ncmp/services/ncmp-gateway/internal/audit"
	"example.com/ncmp/services/ncmp-gateway/internal/inventory"
)

const maxPluginURLBytes = 2048

func (a API) register(c echo.Context) error {
	body, err := httpx.ReadJSON(c)
	if err != nil {
		return err
	}
	registration, err := parseRegistration(body, a.MaxHandles)
	if err != nil {
		return err
	}
	audit.Note(c.Request().Context(), changesOf(registration, 0))
	registration.Scope = access.From(c.Request().Context()).Scope()
	if err := a.checkPlugins(registration); err != nil {
		return err
	}
	report, err := a.Inventory.Register(c.Request().Context(), registration)
	if err != nil {
		return err
	}
	refused := len(report.Removed) + len(report.Created) + len(report.Updated) + len(report.Upgraded)
	if refused == 0 {
		return c.NoContent(http.StatusOK)
	}
	audit.Note(c.Request().Context(), changesOf(registration, refused))
	none := []inventory.Failure{}
	return c.JSON(http.StatusInternalServerError, map[string][]inventory.Failure{
		"failedCreatedCmHandles": append(none, report.Created...),
		"failedUpdatedCmHandles": append(none, report.Updated...),
		"failedRemovedCmHandles": append(none, report.Removed...),
		"failedUpgradeCmHandles": append(none, report.Upgraded...),
	})
}

func changesOf(r inventory.Registration, refused int) audit.Details {
	id := func(e inventory.Entry) string { return e.ID }
	return func(line *zerolog.Event) {
		line.Strs("plugins", r.Plugins.All()).Int("refused", refused).
			Dict("removed", audit.List(r.Removed, audit.Text)).Dict("created", audit.List(r.Created, id)).
			Dict("updated", audit.List(r.Updated, id)).Dict("upgraded", audit.List(r.Upgraded, audit.Text))
	}
}

// checkPlugins looks at the URLs only where they are stored, so that a plugin that is no longer allowed can still remove its handles.
func (a API) checkPlugins(r inventory.Registration) error {
	if len(r.Created) == 0 {
		return nil
	}
	p := r.Plugins
	if !r.Scope.Covers(p) {
		return foreignURL()
	}
	return cmp.Or(
		a.checkAllowed("dmiPlugin", p.Common), a.checkAllowed("dmiDataPlugin", p.Data), a.checkAllowed("dmiModelPlugin", p.Model),
		a.checkAllowed("dmiDatajobsReadPlugin", p.DataJobsRead), a.checkAllowed("dmiDatajobsWritePlugin", p.DataJobsWrite),
	)
}

func (a API) checkAllowed(field, pluginURL string) error {
	if pluginURL == "" {
		return nil
	}
	_, fault := a.PluginCalls.Allowed(pluginURL)
	return refusedURL(field, fault)
}

type registrationBody struct {
	Plugin              jsonbody.Text `json:"dmiPlugin"`
	DataPlugin          jsonbody.Text `json:"dmiDataPlugin"`
	ModelPlugin         jsonbody.Text `json:"dmiModelPlugin"`
	DataJobsReadPlugin  jsonbody.Text `json:"dmiDatajobsReadPlugin"`
	DataJobsWritePlugin jsonbody.Text `json:"dmiDatajobsWritePlugin"`

	Created  jsonbody.List[entryBody]     `json:"createdCmHandles"`
	Updated  jsonbody.List[entryBody]     `json:"updatedCmHandles"`
	Removed  jsonbody.List[jsonbody.Text] `json:"removedCmHandles"`
	Upgraded struct {
		Handles jsonbody.List[jsonbody.Text] `json:"cmHandles"`
		Tag     jsonbody.Text                `json:"moduleSetTag"`
	} `json:"upgradedCmHandles"`
}

type entryBody struct {
	ID           jsonbody.Text             `json:"cmHandle"`
	AlternateID  jsonbody.Text             `json:"alternateId"`
	ModuleSetTag jsonbody.Text             `json:"moduleSetTag"`
	DataProducer jsonbody.Text             `json:"dataProducerIdentifier"`
	TrustLevel   string                    `json:"trustLevel"`
	Public       map[string]*jsonbody.Text `json:"publicCmHandleProperties"`
	Private      map[string]*jsonbody.Text `json:"cmHandleProperties"`
}

func parseRegistration(body []byte, maxHandles int) (r inventory.Registration, err error) {
	var written registrationBody
	if err := jsonbody.Decode(body, &written); err != nil {
		return r, err
	}
	if r.Plugins, err = written.plugins(); err != nil {
		return r, err
	}
	r.UpgradeTag = written.Upgraded.Tag.Trimmed()
	withinLimit := func() error {
		if len(r.Removed)+len(r.Created)+len(r.Updated)+len(r.Upgraded) > maxHandles {
			return problem.TooLarge("Registration has too many cm handles", "It takes at most %d in all (NCMP_MAX_TARGETS).", maxHandles)
		}
		return nil
	}
	into := func(entries *[]inventory.Entry) func(entryBody) error {
		return func(e entryBody) error {
			*entries = append(*entries, e.entry())
			return cmp.Or(e.validate(), withinLimit())
		}
	}
	err = cmp.Or(
		written.Removed.Each("removedCmHandles", func(id jsonbody.Text) error {
			r.Removed = append(r.Removed, string(id))
			return withinLimit()
		}),
		written.Created.Each("createdCmHandles", into(&r.Created)),
		written.Updated.Each("updatedCmHandles", into(&r.Updated)),
		written.Upgraded.Handles.Each("upgradedCmHandles.cmHandles", func(id jsonbody.Text) error {
			r.Upgraded = append(r.Upgraded, string(id))
			return withinLimit()
		}),
	)
	return r, err
}

func (b registrationBody) plugins() (p inventory.Plugins, err error) {
	checked := func(field string, written jsonbody.Text) string {
		pluginURL := written.Trimmed()
		if pluginURL != "" {
			err = cmp.Or(err, checkPluginURL(field, pluginURL))
		}
		return pluginURL
	}
	p = inventory.Plugins{
		Common:        checked("dmiPlugin", b.Plugin),
		Data:          checked("dmiDataPlugin", b.DataPlugin),
		Model:         checked("dmiModelPlugin", b.ModelPlugin),
		DataJobsRead:  checked("dmiDatajobsReadPlugin", b.DataJobsReadPlugin),
		DataJobsWrite: checked("dmiDatajobsWritePlugin", b.DataJobsWritePlugin),
	}
	return p, err
}

func checkPluginURL(field, pluginURL string) error {
	_, fault := dmi.ParseURL(pluginURL)
	if len(pluginURL) > maxPluginURLBytes {
		fault = errors.New("it is too long")
	}
	return refusedURL(field, fault)
}

func foreignURL() error {
	return problem.New(http.StatusForbidden, "The plugin URL is not the client's own", "A plugin names at least one URL, and only those that the clients file gives it.")
}

func refusedURL(field string, fault error) error {
	if fault != nil {
		return problem.Invalid("Invalid DMI plugin URL for "+field, "The URL is refused because %v.", fault)
	}
	return nil
}

func (e entryBody) validate() error {
	switch {
	case e.ID == "":
		return jsonbody.Invalid("Each created or updated handle needs a cmHandle.")
	case e.TrustLevel != "" && e.TrustLevel != inventory.TrustComplete && e.TrustLevel != inventory.TrustNone:
		return jsonbody.Invalid("The trustLevel of %s must be COMPLETE or NONE.", e.ID)
	}
	return nil
}

func (e entryBody) entry() inventory.Entry {
	properties := func(written map[string]*jsonbody.Text) map[string]*string {
		changes := make(map[string]*string, len(written))
		for name, value := range written {
			changes[name] = (*string)(value)
		}
		return changes
	}
	return inventory.Entry{
		ID: string(e.ID), AlternateID: e.AlternateID.Trimmed(), ModuleSetTag: e.ModuleSetTag.Trimmed(), DataProducer: e.DataProducer.Trimmed(),
		TrustLevel: e.TrustLevel, Public: properties(e.Public), Private: properties(e.Private),
	}
}
