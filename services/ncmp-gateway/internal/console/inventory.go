package console

import (
	"encoding/json"
	"net/http"
	"net/url"
	"strings"
	"time"

	"github.com/labstack/echo/v4"

	"example.com/ncmp/pkg/events"
)

type handleBody struct {
	ID           string `json:"cmHandle"`
	AlternateID  string
	ModuleSetTag string
	DataProducer string `json:"dataProducerIdentifier"`
	TrustLevel   string
	Properties   []map[string]string `json:"publicCmHandleProperties"`
	State        struct {
		Name       string `json:"cmHandleState"`
		LockReason *struct{ Reason, Details string }
		Changed    stateTime `json:"lastUpdateTime"`
	}
}

type stateTime struct {
	time.Time
}

func (t *stateTime) UnmarshalJSON(data []byte) (err error) {
	t.Time, err = time.Parse(`"`+events.TimestampLayout+`"`, string(data))
	return err
}

type search struct {
	Text, State, Trust, Plugin, Module string
}

func (s search) body() ([]byte, error) {
	var conditions []echo.Map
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
	return json.Marshal(echo.Map{"cmHandleQueryParameters": conditions})
}

func inventory(v visit) (page, error) {
	var data struct {
		search
		Summary summary
		Handles []handleBody
		Next    string
	}
	data.search = search{v.QueryParam("text"), v.QueryParam("state"), v.QueryParam("trust"), v.QueryParam("plugin"), strings.TrimSpace(v.QueryParam("module"))}
	body, err := data.body()
	if err != nil {
		return page{}, err
	}
	header, err := v.call(http.MethodPost, "/ncmpInventory/v1/ch/searchCmHandles"+v.pageQuery(), body, &data.Handles)
	if err != nil {
		return page{}, err
	}
	link, _, _ := strings.Cut(strings.TrimPrefix(header.Get("Link"), "<"), ">")
	next, err := url.Parse(link)
	if err != nil {
		return page{}, err
	}
	data.Next = v.nextPage(next.Query().Get("cursor"))
	err = v.get(summaryPath, &data.Summary)
	return page{Template: "inventory", Title: "Inventory", Data: data}, err
}

func handle(v visit) (page, error) {
	var data struct {
		handleBody
		Modules []struct{ ModuleName, Revision string }
	}
	if err := v.get("/ncmp/v1/ch/"+url.PathEscape(v.QueryParam("id")), &data.handleBody); err != nil {
		return page{}, err
	}
	err := v.get("/ncmp/v1/ch/"+url.PathEscape(data.ID)+"/modules", &data.Modules)
	return page{Template: "handle", Title: data.ID, Data: data}, err
}
