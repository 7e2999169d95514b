package console

import (
	"net/http"
	"net/url"
	"slices"
	"strings"

	"github.com/labstack/echo/v4"

	"example.com/ncmp/internal/apitypes"
)

// A search is the filters of the inventory, which also choose the devices of other pages.
type search struct {
	Text, State, Trust, Plugin, Module string
}

func searchOf(form url.Values) search {
	return search{form.Get("text"), form.Get("state"), form.Get("trust"), form.Get("plugin"), strings.TrimSpace(form.Get("module"))}
}

func (s search) body() echo.Map {
	conditions := []echo.Map{}
	add := func(name, key, value string) {
		if value != "" {
			conditions = append(conditions, echo.Map{"conditionName": name, "conditionParameters": []echo.Map{{key: value}}})
		}
	}
	for word := range strings.FieldsSeq(s.Text) {
		add("cmHandleWithText", "text", word)
	}
	add("cmHandleWithTrustLevel", "trustLevel", s.Trust)
	add("cmHandleWithDmiPlugin", "dmiPluginName", s.Plugin)
	add("hasAllModules", "moduleName", s.Module)
	if s.State != "" {
		add("cmHandleWithCpsPath", "cpsPath", "//state[@cm-handle-state='"+strings.ReplaceAll(s.State, "'", "''")+"']")
	}
	return echo.Map{"cmHandleQueryParameters": conditions}
}

func inventory(v visit) (page, error) {
	data := struct {
		Search  search
		User    user
		Summary apitypes.Summary
		Handles []apitypes.Handle
		// Modules are those that the user may have meant.
		Modules []string
		Pager   pager
	}{Search: searchOf(v.QueryParams()), User: v.user}
	if typed := data.Search.Module; typed != "" {
		if err := v.get("/ncmpInventory/v1/modules?text="+url.QueryEscape(typed), &data.Modules); err != nil {
			return page{}, err
		}
		if len(data.Modules) == 1 {
			data.Search.Module = data.Modules[0]
		}
		if slices.Contains(data.Modules, data.Search.Module) {
			data.Modules = nil
		}
	}
	header, err := v.call(http.MethodPost, "/ncmpInventory/v1/ch/searchCmHandles"+v.pageQuery()+"&count=true&outputPlugins=true", data.Search.body(), &data.Handles)
	if err != nil {
		return page{}, err
	}
	link, _, _ := strings.Cut(strings.TrimPrefix(header.Get("Link"), "<"), ">")
	next, err := url.Parse(link)
	if err != nil {
		return page{}, err
	}
	data.Pager = v.pager(len(data.Handles), totalOf(header), next.Query().Get("cursor"))
	err = v.get(summaryPath, &data.Summary)
	return page{Template: "inventory", Title: "Inventory", Data: data}, err
}
