package console

import (
	"cmp"
	"net/url"
	"strings"
)

type previewBody struct {
	Namespace           string
	ID                  string `json:"application"`
	Program             string `json:"programId"`
	State               string `json:"previewStatus"`
	FailureMessage      string
	SubmitTime, EndTime int64
}

type stage struct {
	Name   string
	Counts struct {
		In    int `json:"records.in"`
		Out   int `json:"records.out"`
		Error int `json:"records.error"`
	}
}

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
		Namespace string
		Previews  []previewBody
		Next      string
	}{Namespace: cmp.Or(strings.TrimSpace(v.QueryParam("namespace")), "default")}
	err := v.get("/v3/namespaces/"+url.PathEscape(data.Namespace)+"/previews"+v.pageQuery(), &data)
	data.Next = v.nextPage(data.Next)
	return page{Template: "previews", Title: "Previews", Data: data, Live: true}, err
}

func preview(v visit) (page, error) {
	data := struct {
		previewBody
		Stages []stage
		// Stage and Kind name the records that are open.
		Stage, Kind string
		Records     []record
		Kept        int
		Next        string
	}{Stage: v.QueryParam("stage"), Kind: cmp.Or(v.QueryParam("records"), "out")}
	path := "/v3/namespaces/" + v.param("namespace") + "/previews/" + v.param("id")
	err := v.get(path+"/status", &data.previewBody)
	if err == nil {
		err = v.get(path+"/metrics", &data)
	}
	if err == nil && data.Stage != "" {
		var byKind map[string][]record
		err = v.get(path+"/loggers/"+url.PathEscape(data.Stage), &byKind)
		data.Kept = len(byKind["records."+data.Kind])
		data.Records, data.Next = pageOf(v, byKind["records."+data.Kind], 25)
	}
	return page{Template: "preview", Title: "Preview " + data.ID, Data: data, Live: data.State == "RUNNING"}, err
}
