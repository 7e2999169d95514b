package console

import (
	"encoding/csv"
	"net/http"

	"github.com/labstack/echo/v4"
	"github.com/tidwall/gjson"

	"example.com/ncmp/internal/apitypes"
	"example.com/ncmp/internal/safetext"
	"example.com/ncmp/services/ncmp-gateway/internal/api/httpx"
)

const configurationsPath = "/ncmp/v1/configurations"

// eachOfReport visits the lines of an answer of config-manager, but for its progress and its summary.
func (v visit) eachOfReport(method, path string, body any, visitLine func(kind string, line []byte) error) (summary apitypes.SummaryLine, err error) {
	err = v.eachLine(method, path, body, func(line []byte) error {
		switch kind := gjson.GetBytes(line, "type").Str; kind {
		case "progress":
			return nil
		case "summary":
			return decode(line, &summary)
		default:
			return visitLine(kind, line)
		}
	})
	if err == nil && summary.Type == "" {
		err = &failure{Status: http.StatusBadGateway, Message: "The report broke off", Details: "Load the page again."}
	}
	return summary, err
}

// A report is an answer of config-manager as a table, whose first column names a device.
type report struct {
	method, path string
	body         any
	// rowsOf is given each line that is no warning.
	rowsOf   func(line []byte) ([][]string, error)
	Headings []string

	Rows     [][]string
	Warnings []string
	Summary  apitypes.SummaryLine
	Pager    pager
	// Find filters the rows, and Download is the address of all that pass.
	Find, Download string
}

// run holds one page of rows. With the parameter format=csv, it sends them all instead.
func (r *report) run(v visit, name string) error {
	if r.Find = v.field("find"); v.field("format") == "csv" {
		return r.download(v, name)
	}
	query := v.Request().URL.Query()
	query.Set("format", "csv")
	r.Download = "?" + query.Encode()
	shown := v.window(pageSize)
	err := r.eachRow(v, func(row []string) error {
		if shown.takes() {
			r.Rows = append(r.Rows, row)
		}
		return nil
	})
	r.Pager = shown.pager(v)
	return err
}

func (r *report) eachRow(v visit, visitRow func([]string) error) (err error) {
	find := v.filter()
	r.Summary, err = v.within(slowTimeout).eachOfReport(r.method, r.path, r.body, func(kind string, line []byte) error {
		if kind == "warning" {
			r.Warnings = append(r.Warnings, gjson.GetBytes(line, "reason").Str)
			return nil
		}
		rows, err := r.rowsOf(line)
		for _, row := range rows {
			if err == nil && find.finds(row...) {
				err = visitRow(row)
			}
		}
		return err
	})
	return err
}

func (r *report) download(v visit, name string) error {
	response := v.Response()
	response.Before(func() {
		if response.Status == http.StatusOK {
			response.Header().Set(echo.HeaderContentType, "text/csv; charset=utf-8")
			response.Header().Set(echo.HeaderContentDisposition, `attachment; filename="`+name+`.csv"`)
		}
	})
	file := csv.NewWriter(response) // its buffer lets an early failure still be a page
	write := func(row []string) error {
		for i, cell := range row {
			row[i] = safetext.Cell(cell)
		}
		return file.Write(row)
	}
	_ = write(r.Headings) // the next write fails too
	err := r.eachRow(v, write)
	if err == nil {
		file.Flush()
		return file.Error()
	}
	httpx.BreakOff(response)
	return err
}
