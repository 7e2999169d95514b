package console

import (
	"cmp"
	"encoding/json"
	"net/http"
	"slices"
	"strings"
	"time"
	"unicode"

	"github.com/labstack/echo/v4"
	"github.com/tidwall/gjson"

	"example.com/ncmp/internal/apitypes"
)

const (
	auditPath     = configurationsPath + "/audit"
	baselinesPath = configurationsPath + "/baselines"
)

// chosen adds the devices that the parameter `devices` searches for. Without it, the API takes all that have a copy.
func (v visit) chosen(body echo.Map) echo.Map {
	if text := v.field("devices"); text != "" {
		body["targetQuery"] = search{Text: text}.body()
	}
	return body
}

// ageCells say when a line's copy was read, and what is wrong with it.
func ageCells(line []byte) ([]string, error) {
	var l apitypes.ProblemLine
	err := decode(line, &l)
	readAt, problem := "", cmp.Or(l.Reason, l.Failure)
	if !l.ReadAt.IsZero() {
		readAt = l.ReadAt.UTC().Format(time.DateTime)
	}
	if problem == "" && l.Stale {
		problem = "it has changed since"
	}
	return []string{readAt, problem}, err
}

func fleetQuery(v visit) (page, error) {
	data := struct {
		Path, Leaves, Devices, Find string
		Report                      part[report]
	}{Path: v.field("path"), Leaves: v.field("leaves"), Devices: v.field("devices"), Find: v.field("find")}
	if data.Path != "" {
		data.Report.Value = queryReport(v, data.Path, strings.FieldsFunc(data.Leaves, func(r rune) bool { return r == ',' || unicode.IsSpace(r) }))
		data.Report.note(data.Report.Value.run(v, "query"))
	}
	return page{Template: "queries", Title: "Queries", Data: data, status: data.Report.status()}, nil
}

func queryReport(v visit, path string, leaves []string) report {
	columns := leaves
	if len(leaves) == 0 {
		columns = []string{"Leaves"}
	}
	return report{
		method: http.MethodPost, path: configurationsPath + "/query", body: v.chosen(echo.Map{"cpsPath": path, "leaves": leaves}),
		Headings: slices.Concat([]string{"Device", "Node"}, columns, []string{"Read at", "Problem"}),
		rowsOf: func(line []byte) ([][]string, error) {
			var match apitypes.MatchLine
			err := decode(line, &match)
			cells := make([]string, len(columns))
			for i, name := range leaves {
				if value, has := match.Leaves[name]; has {
					cells[i] = valueOf(value)
				}
			}
			if len(leaves) == 0 {
				cells[0] = gjson.GetBytes(line, "leaves").Raw
			}
			age, ageErr := ageCells(line)
			return [][]string{slices.Concat([]string{match.CmHandleID, match.Xpath}, cells, age)}, cmp.Or(err, ageErr)
		},
	}
}

func auditReport(method, path string, body any) report {
	return report{
		method: method, path: path, body: body, Headings: []string{"Device", "Leaf", "Rule", "Expected", "Actual", "Read at", "Problem"},
		rowsOf: func(line []byte) ([][]string, error) {
			var d apitypes.DeviationLine
			err := decode(line, &d)
			row := []string{d.CmHandleID, d.Path, words(d.Rule), valueOf(d.Expected), valueOf(d.Actual)}
			if d.Path == "" {
				clear(row[1:])
			}
			age, ageErr := ageCells(line)
			return [][]string{append(row, age...)}, cmp.Or(err, ageErr)
		},
	}
}

// jsonField names the field whose text is not JSON.
func jsonField(label, text string) (data json.RawMessage, err error) {
	if err := json.Unmarshal([]byte(text), &data); err != nil {
		return nil, &failure{Status: http.StatusBadRequest, Message: label + " is not JSON", Details: err.Error() + "."}
	}
	return data, nil
}

func audits(v visit) (page, error) {
	data := struct {
		Baselines                           part[apitypes.Baselines]
		Resource, Rule, Data, Devices, Find string
		Report                              part[report]
	}{Resource: v.field("resource"), Rule: cmp.Or(v.field("rule"), "mustHave"), Data: v.field("data"), Devices: v.field("devices"), Find: v.field("find")}
	if data.Resource != "" {
		expected, err := jsonField("The data", data.Data)
		if err == nil {
			data.Report.Value = auditReport(http.MethodPost, auditPath, v.chosen(echo.Map{"rules": []echo.Map{{"resource": data.Resource, data.Rule: expected}}}))
			err = data.Report.Value.run(v, "audit")
		}
		data.Report.note(err)
	}
	data.Baselines.get(v, baselinesPath+"?samples=1")()
	return page{Template: "audits", Title: "Audits", Data: data, status: cmp.Or(data.Report.status(), data.Baselines.status())}, nil
}

func baseline(v visit) (page, error) {
	var data struct {
		apitypes.Baseline
		Plot   stepPlot
		Find   string
		Report part[report]
	}
	path := baselinesPath + "/" + v.param("name")
	if err := v.get(path+"?samples=1000", &data.Baseline); err != nil {
		return page{}, err
	}
	data.Find, data.Report.Value = v.field("find"), auditReport(http.MethodGet, path+"/report", nil)
	data.Report.note(data.Report.Value.run(v, "audit"))
	if len(data.Counts) > 0 {
		data.Plot = stepPlotOf(data.Counts, time.Now())
	}
	return page{Template: "baseline", Title: data.Name, Data: data, status: data.Report.status()}, nil
}
