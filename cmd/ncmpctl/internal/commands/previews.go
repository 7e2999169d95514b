package commands

import (
	"cmp"
	"encoding/json"
	"fmt"
	"net/url"

	"github.com/tidwall/gjson"

	"example.com/ncmp/cmd/ncmpctl/internal/api"
	"example.com/ncmp/cmd/ncmpctl/internal/exit"
	"example.com/ncmp/cmd/ncmpctl/internal/output"
)

// Previews is `ncmpctl previews`.
type Previews struct {
	Flags
	Namespace string       `default:"default" help:"The previews' namespace."`
	List      listPreviews `cmd:"" help:"List previews, newest first." example:"previews list"`
	Start     startPreview `cmd:"" name:"run" help:"Run a preview from its request, with mocks if it has any." example:"previews run preview.yaml"`
	Show      showPreview  `cmd:"" help:"Show a preview's stages, or the records of one." example:"previews show <id> --stage dispatch"`
	Stop      stopPreview  `cmd:"" help:"Stop a preview." example:"previews stop <id>"`
}

func previewsPath(namespace string) string {
	return "/v3/namespaces/" + url.PathEscape(namespace) + "/previews"
}

// PreviewID is the argument of a command on one preview.
type PreviewID struct {
	ID string `arg:"" help:"The preview's id."`
}

func (id PreviewID) path(in *Previews) string {
	return previewsPath(in.Namespace) + "/" + url.PathEscape(id.ID)
}

type listPreviews struct {
	Limit int `default:"20" help:"At most this many; 0 is all."`
}

func (c listPreviews) Run(s Session, in *Previews) error {
	previews, err := s.gateway.List(s.ctx, previewsPath(in.Namespace), "previews", url.Values{}, c.Limit)
	if err != nil {
		return err
	}
	return s.List(previews, columns("application", "programId", "previewStatus", "failureMessage", "summary")...)
}

type startPreview struct {
	File string `arg:"" help:"The request in JSON or YAML, or - for standard input."`
}

func (c startPreview) Run(s Session, in *Previews) error {
	request, err := s.readBody(c.File)
	if err != nil {
		return err
	}
	report, err := s.preview(previewsPath(in.Namespace), request)
	if err != nil {
		return err
	}
	return s.printPreview(report)
}

type showPreview struct {
	PreviewID
	Stage string `help:"Print this stage's records."`
}

func (c showPreview) Run(s Session, in *Previews) error {
	if c.Stage == "" {
		report, err := s.awaitPreview(c.path(in))
		if err != nil {
			return err
		}
		return s.printPreview(report)
	}
	records, err := s.get(c.path(in) + "/loggers/" + url.PathEscape(c.Stage))
	if err != nil {
		return err
	}
	return output.JSON(records)
}

type stopPreview struct{ PreviewID }

func (c stopPreview) Run(s Session, in *Previews) error {
	return s.gateway.Do(s.ctx, api.Post(c.path(in)+"/stop", nil))
}

// dryRun fails as the real command would for the targets that are known to fail.
func (s Session) dryRun(program string, options map[string]string, input any, datasets ...string) error {
	report, err := s.preview(previewsPath("default"), previewOf(program, options, input, datasets...))
	if err != nil {
		return err
	}
	return s.endDryRun(report)
}

func previewOf(program string, options map[string]string, input any, datasets ...string) object {
	return object{
		"preview": object{"programId": program, "runtimeArgs": options},
		"config":  object{"input": input, "appPreviewConfig": object{"useRealDatasets": datasets}},
	}
}

// dryRunBatch adds the plan of a batch's writes.
func (s Session) dryRunBatch(options map[string]string, batch object) error {
	plan, err := s.planOf(batch)
	if err != nil {
		return err
	}
	request := previewOf("data-operation", options, batch, "inventory", "devices")
	if plan != nil {
		request["artifact"] = object{"plan": plan.text} // for the console
	}
	report, err := s.preview(previewsPath("default"), request)
	if err != nil {
		return err
	} else if plan == nil {
		return s.endDryRun(report)
	}
	report.Plan = plan.text
	if err = s.endDryRun(report); s.Output == "table" {
		fmt.Println()
		err = cmp.Or(s.printGroups(*plan), err)
	}
	return cmp.Or(plan.planVerdict(), err)
}

func (s Session) endDryRun(report previewReport) error {
	if err := s.printPreview(report); err != nil {
		return err
	}
	output.Note("dry run: nothing was changed")
	if len(report.Errors) > 0 {
		return exit.PartialFailure("some targets would fail, as listed")
	}
	return nil
}

func (s Session) preview(path string, request any) (previewReport, error) {
	var started struct{ Application string }
	if err := s.gateway.Do(s.ctx, api.Post(path, request), &started); err != nil {
		return previewReport{}, err
	}
	return s.awaitPreview(path + "/" + url.PathEscape(started.Application))
}

// A previewReport has the full counts, and the records that were kept.
type previewReport struct {
	ID             string            `json:"application"`
	Status         string            `json:"previewStatus"`
	FailureMessage string            `json:"failureMessage,omitempty"`
	Stages         []json.RawMessage `json:"stages"`
	Calls          []json.RawMessage `json:"calls"`
	Errors         []json.RawMessage `json:"errors"`
	Plan           json.RawMessage   `json:"plan,omitempty"`
}

func (s Session) awaitPreview(path string) (report previewReport, err error) {
	for report.Status == "" || report.Status == "RUNNING" {
		if err := s.gateway.Do(s.ctx, api.Get(path+"/status", url.Values{"wait": {"30s"}}), &report); err != nil {
			return report, err
		}
	}
	switch report.Status {
	case "COMPLETED":
	case "DEPLOY_FAILED":
		return report, exit.Refusal("%s", report.FailureMessage)
	default:
		return report, fmt.Errorf("the preview ended as %s: %s", report.Status, report.FailureMessage)
	}
	if err := s.gateway.Do(s.ctx, api.Get(path+"/metrics", nil), &report); err != nil {
		return report, err
	}
	for _, stage := range report.Stages {
		name := gjson.GetBytes(stage, "name").String()
		records, err := s.get(path + "/loggers/" + url.PathEscape(name))
		if err != nil {
			return report, err
		}
		if report.Errors = append(report.Errors, elements(records, `records\.error`)...); name == "dispatch" {
			report.Calls = elements(records, `records\.out`)
		}
	}
	return report, nil
}

func (s Session) printPreview(report previewReport) error {
	if s.Output == "json" {
		encoded, err := json.Marshal(report)
		if err != nil {
			return err
		}
		return output.JSON(encoded)
	}
	output.Note("preview %s; `ncmpctl previews show %[1]s --stage <stage>` has the records", report.ID)
	err := s.List(report.Stages, column("stage", "name"),
		column("in", `counts.records\.in`), column("out", `counts.records\.out`), column("errors", `counts.records\.error`))
	if err == nil {
		err = s.Section(elementsOf(report.Calls, "request.operation"), column("device", "request.handle.id"), column("operation", "operationId"),
			column("current", "[current,currentError]|0"), column("proposed", "request.data"))
	}
	if err == nil {
		err = s.Section(elementsOf(report.Calls, "value"), column("plugin", "plugin"), column("would be asked", "value.data"))
	}
	if err == nil {
		err = s.Section(report.Errors, column("would fail", "@this"))
	}
	if s.Output == "csv" {
		for _, failure := range report.Errors {
			output.Note("would fail: %s", failure)
		}
	}
	return err
}

// elementsOf returns the records that have a member.
func elementsOf(records []json.RawMessage, member string) (having []json.RawMessage) {
	for _, record := range records {
		if gjson.GetBytes(record, member).Exists() {
			having = append(having, record)
		}
	}
	return having
}
