package commands

import (
	"cmp"
	"encoding/json"
	"fmt"
	"net/url"
	"slices"
	"strconv"
	"strings"
	"time"

	"github.com/tidwall/gjson"

	"example.com/ncmp/cmd/ncmpctl/internal/api"
	"example.com/ncmp/cmd/ncmpctl/internal/output"
)

// Device is the argument of a command on one device's copy.
type Device struct {
	Reference string `arg:"" name:"device" help:"An id or alternate id."`
}

func (d Device) path() string {
	return "/ncmp/v1/ch/" + url.PathEscape(d.Reference) + "/configuration"
}

// moment turns a duration before now, or a local date and time, into RFC 3339. The gateway judges any other text.
func moment(text string) string {
	if ago, err := time.ParseDuration(text); err == nil && text != "0" {
		return time.Now().Add(-ago.Abs()).Format(time.RFC3339Nano)
	}
	for _, layout := range []string{time.DateOnly, time.DateTime, "2006-01-02 15:04"} {
		if at, err := time.ParseInLocation(layout, text, time.Local); err == nil {
			return at.Format(time.RFC3339)
		}
	}
	return text
}

// noteAge says how far a version can be trusted to be the device's present state.
func noteAge(age gjson.Result) {
	text := fmt.Sprintf("%s: version %d, read at %s", age.Get("cmHandleId").Str, age.Get("version").Int(), age.Get("readAt").Str)
	if age.Get("stale").Bool() {
		text += "; it has changed since"
	}
	if failure := age.Get("failure").Str; failure != "" {
		text += "; the last read failed: " + failure
	}
	if age.Get("retiredAt").Exists() {
		text += "; its copy is no longer kept current"
	}
	output.Note("%s", text)
}

func describeCause(cause gjson.Result) string {
	text := cause.Get("source").Str
	if id := cause.Get("requestId").Str; id != "" {
		text = "request " + id
	}
	if who := cmp.Or(cause.Get("client").Str, cause.Get("user").Str); who != "" {
		text += ", by " + who
	}
	if comment := cause.Get("comment").Str; comment != "" {
		text += ": " + comment
	}
	return text
}

// listWithCauses is List with a last column, cause, which describe fills.
func (s Session) listWithCauses(items []json.RawMessage, describe func(gjson.Result) string, shown ...string) error {
	if s.Output == "json" {
		return s.List(items)
	}
	rows := [][]string{append(slices.Clone(shown), "cause")}
	for _, raw := range items {
		var row []string
		item := gjson.ParseBytes(raw)
		for _, name := range shown {
			row = append(row, item.Get(name).String())
		}
		rows = append(rows, append(row, describe(item)))
	}
	return s.Rows(rows)
}

func (s Session) listChanges(changes []json.RawMessage, first ...string) error {
	if slices.ContainsFunc(changes, func(change json.RawMessage) bool { return gjson.GetBytes(change, "unmodelled").Bool() }) {
		output.Note("some nodes are in none of the device's modules, and were compared as JSON")
	}
	return s.listWithCauses(changes, func(change gjson.Result) string { return describeCause(change.Get("cause")) }, append(first, "path", "old", "new")...)
}

type showCopy struct {
	Device
	At string `help:"A version's number, a time, or how long ago."`
}

func (c showCopy) Run(s Session) error {
	var body json.RawMessage
	if err := s.gateway.Do(s.ctx, api.Get(c.path(), url.Values{"at": {moment(c.At)}}), &body); err != nil {
		return err
	}
	if s.Output == "json" {
		return output.JSON(body)
	}
	defer noteAge(gjson.ParseBytes(body))
	return output.JSON([]byte(gjson.GetBytes(body, "data").Raw))
}

type listVersions struct {
	Device
	Limit int `default:"20" help:"The most to list, or 0 for all."`
}

func (c listVersions) Run(s Session) error {
	var versions []json.RawMessage
	var page json.RawMessage
	for query := (url.Values{}); len(query) == 0 || query.Get("cursor") != "" && len(versions) != c.Limit; {
		query.Set("limit", strconv.Itoa(min(100, cmp.Or(max(0, c.Limit-len(versions)), 100))))
		if err := s.gateway.Do(s.ctx, api.Get(c.path()+"/versions", query), &page); err != nil {
			return err
		}
		versions = append(versions, elements(page, "versions")...)
		query.Set("cursor", gjson.GetBytes(page, "next").Str)
	}
	defer noteAge(gjson.ParseBytes(page))
	return s.listWithCauses(versions, func(version gjson.Result) string {
		var causes []string
		for _, cause := range version.Get("causes").Array() {
			causes = append(causes, describeCause(cause))
		}
		if version.Get("version").Int() == 1 {
			return "the first copy"
		}
		return strings.Join(slices.Compact(causes), "; ")
	}, "version", "time", "changes")
}

type diffCopies struct {
	Device
	From string `arg:"" optional:"" help:"A version's number, a time, or how long ago. The default is the version before the other."`
	To   string `arg:"" optional:"" help:"The same. The default is the latest."`
	With string `placeholder:"DEVICE" help:"Take the second version from this device. Both are then the latest by default."`
}

func (c diffCopies) Run(s Session) error {
	var body json.RawMessage
	if err := s.gateway.Do(s.ctx, api.Get(c.path()+"/diff", url.Values{"from": {moment(c.From)}, "to": {moment(c.To)}, "with": {c.With}}), &body); err != nil {
		return err
	}
	from := gjson.GetBytes(body, "from")
	if c.With != "" {
		noteAge(from)
	} else {
		output.Note("from version %d, of %s, to", from.Get("version").Int(), from.Get("time").Str)
	}
	noteAge(gjson.GetBytes(body, "to"))
	return s.listChanges(elements(body, "changes"))
}

type listChanges struct {
	Since string `default:"24h" help:"A time, or how long ago."`
	Until string `help:"The same. The default is now."`
}

func (c listChanges) Run(s Session) error {
	r, err := s.report(api.Get(configurationsPath+"/changes", url.Values{"since": {moment(c.Since)}, "until": {moment(c.Until)}}), nil)
	if err != nil {
		return err
	}
	return s.listChanges(r.items, "time", "cmHandleId", "version")
}
