package console

import (
	"cmp"
	"encoding/json"
	"net/url"
	"slices"
	"strings"

	"github.com/tidwall/gjson"

	"example.com/ncmp/internal/apitypes"
)

// A record is JSON text, with XML and the like readable in it.
type record string

// The first pair keeps an escaped backslash from starting another escape.
var needlessEscapes = strings.NewReplacer(`\\`, `\\`, `\u003c`, "<", `\u003e`, ">", `\u0026`, "&")

func (r *record) UnmarshalJSON(data []byte) error {
	*r = record(needlessEscapes.Replace(string(data)))
	return nil
}

func previews(v visit) (page, error) {
	data := struct {
		apitypes.PreviewPage
		User      user
		Namespace string
		Pager     pager
	}{User: v.user, Namespace: cmp.Or(v.field("namespace"), "default")}
	err := v.get("/v3/namespaces/"+url.PathEscape(data.Namespace)+"/previews"+v.pageQuery(), &data.PreviewPage)
	data.Pager = v.pager(len(data.Previews), unknown, data.Next)
	return page{Template: "previews", Title: "Previews", Data: data, Live: true}, err
}

// A proposal is what a preview found on a device, and would send to it.
type proposal struct {
	Device, Operation, Current, Problem, Proposed string
}

type previewPage struct {
	apitypes.PreviewStatus
	apitypes.PreviewMetrics
	// Plan is that of a dry run of ncmpctl. Other previews of writes have Proposals.
	Plan      apitypes.Rollout
	Proposals []proposal
	Problems  int
	// Stage and Kind name the records that are open.
	Stage, Kind, Find string
	Records           []record
	Pager             pager
}

func preview(v visit) (page, error) {
	data := previewPage{Stage: v.field("stage"), Kind: cmp.Or(v.field("records"), "out"), Find: v.field("find")}
	err := data.load(v, "/v3/namespaces/"+v.param("namespace")+"/previews/"+v.param("id"))
	return page{Template: "preview", Title: "Preview " + data.Application, Data: data, Live: data.PreviewStatus.PreviewStatus == "RUNNING"}, v.owned(err)
}

func (p *previewPage) load(v visit, path string) error {
	var status json.RawMessage
	if err := v.get(path+"/status", &status); err != nil {
		return err
	}
	if err := cmp.Or(decode(status, &p.PreviewStatus), v.get(path+"/metrics", &p.PreviewMetrics)); err != nil {
		return err
	}
	if decode([]byte(gjson.GetBytes(status, "request.artifact.plan").Raw), &p.Plan) != nil {
		p.Plan = apitypes.Rollout{} // a client may put anything there
	}
	stage := p.Stage
	if stage == "" && p.Plan.Groups == nil && slices.ContainsFunc(p.Stages, func(s apitypes.PreviewMeasures) bool { return s.Name == "dispatch" }) {
		stage = "dispatch"
	}
	if stage == "" {
		return nil
	}
	var byKind map[string][]record
	err := v.get(path+"/loggers/"+url.PathEscape(stage), &byKind)
	find := v.filter()
	records := slices.DeleteFunc(byKind["records."+p.Kind], func(r record) bool { return !find.finds(string(r)) })
	if p.Stage != "" {
		p.Records, p.Pager = pageOf(v, records, 25)
		return err
	}
	for _, r := range records {
		if call := gjson.Parse(string(r)); call.Get("request.operation").Exists() {
			text := func(path string) string { return call.Get(path).String() }
			p.Proposals = append(p.Proposals, proposal{text("request.handle.id"), text("operationId"), text("current"), text("currentError"), text("request.data")})
			if text("currentError") != "" {
				p.Problems++
			}
		}
	}
	p.Proposals, p.Pager = pageOf(v, p.Proposals, 25)
	return err
}
