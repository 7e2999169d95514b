package previews

import (
	"cmp"
	"fmt"
	"maps"
	"net/http"
	"slices"
	"strings"
	"time"
	"unicode"

	"github.com/labstack/echo/v4"

	"example.com/ncmp/internal/problem"
	"example.com/ncmp/pkg/service"
	"example.com/ncmp/pkg/trace"
	"example.com/ncmp/services/ncmp-gateway/internal/api/httpx"
	"example.com/ncmp/services/ncmp-gateway/internal/previews"
)

func (a API) report(c echo.Context) (previews.Preview, trace.Trace, error) {
	found, err := a.find(c)
	if err != nil {
		return found, trace.Trace{}, err
	}
	report, err := a.Runner.Report(c.Request().Context(), found)
	return found, report, err
}

func loggerNames(report trace.Trace) []string {
	names := []string{}
	for _, stage := range report.Stages {
		names = append(names, stage.Name)
	}
	return names
}

func (a API) loggers(c echo.Context) error {
	_, report, err := a.report(c)
	if err != nil {
		return err
	}
	return c.JSON(http.StatusOK, loggerNames(report))
}

func (a API) logger(c echo.Context) error {
	found, report, err := a.report(c)
	if err != nil {
		return err
	}
	name, names := service.PathParam(c, "name"), loggerNames(report)
	if !slices.Contains(names, name) {
		return problem.New(http.StatusNotFound, "Logger not found", "The preview is %s, and has the loggers [%s].", found.State, strings.Join(names, ", "))
	}
	records, err := a.Runner.Records(c.Request().Context(), found, name)
	if err != nil {
		return err
	}
	return c.JSONBlob(http.StatusOK, records)
}

func (a API) logs(c echo.Context) error {
	query := httpx.Query(c)
	format := query.Choice("format", "text", "json")
	_, report, err := a.report(c)
	if err := cmp.Or(query.Err(), err); err != nil {
		return err
	}
	if format == "json" {
		return c.JSON(http.StatusOK, append([]trace.Entry{}, report.Log...))
	}
	var text strings.Builder
	for _, entry := range report.Log {
		oneLine := strings.Join(strings.FieldsFunc(entry.Message, unicode.IsControl), " ")
		fmt.Fprintf(&text, "%s %s %s\n", entry.Time.Format("2006-01-02T15:04:05.000Z"), entry.Level, oneLine)
	}
	return c.String(http.StatusOK, text.String())
}

type previewTimes struct {
	Elapsed   float64 `json:"elapsedMs"`
	Simulated float64 `json:"simulatedMs"`
}

func previewTimesOf(elapsed, simulated time.Duration) previewTimes {
	return previewTimes{float64(elapsed.Microseconds()) / 1000, float64(simulated.Microseconds()) / 1000}
}

type stageMetrics struct {
	Name   string         `json:"name"`
	Counts map[string]int `json:"counts"`
	previewTimes
}

type pluginMetrics struct {
	URL    string         `json:"plugin"`
	Counts map[string]int `json:"counts"`
	previewTimes
}

func (a API) metrics(c echo.Context) error {
	_, report, err := a.report(c)
	if err != nil {
		return err
	}
	stages, plugins := []stageMetrics{}, []pluginMetrics{}
	for _, s := range report.Stages {
		stages = append(stages, stageMetrics{s.Name, s.Counts, previewTimesOf(s.Elapsed, s.Simulated)})
	}
	for _, url := range slices.Sorted(maps.Keys(report.Plugins)) {
		u := report.Plugins[url]
		counts := map[string]int{"calls": u.Calls, "targets": u.Targets, "succeeded": u.Succeeded, "failed": u.Failed, "realReads": u.RealReads}
		plugins = append(plugins, pluginMetrics{url, counts, previewTimesOf(u.Elapsed, u.Simulated)})
	}
	return c.JSON(http.StatusOK, map[string]any{"stages": stages, "plugins": plugins})
}
