package console

import (
	"bytes"
	"encoding/json"
	"html/template"
	"net/url"
	"strings"
	"time"

	"github.com/dustin/go-humanize"

	"example.com/ncmp/pkg/events"
)

func formats() template.FuncMap {
	return template.FuncMap{
		"number":   func(n int) string { return humanize.Comma(int64(n)) },
		"count":    func(n int32) string { return humanize.Comma(int64(n)) },
		"time":     func(t time.Time) string { return t.UTC().Format(time.DateTime) },
		"millis":   time.UnixMilli,
		"segment":  url.PathEscape,
		"words":    func(name string) string { return strings.ReplaceAll(strings.ToLower(name), "_", " ") },
		"tone":     toneOf,
		"pretty":   pretty,
		"progress": progressOf,
		"list":     func(items ...string) []string { return items },
	}
}

// toneOf is the class that colours a state.
func toneOf(state string) string {
	switch strings.ToUpper(state) {
	case "READY", "COMPLETE", "COMPLETED", "ACCEPTED", "SUCCEEDED", "UP":
		return "good"
	case "ADVISED", "RUNNING", "PENDING", "DELETING":
		return "busy"
	case "LOCKED", "NONE", "REJECTED", "PARTLY_ACCEPTED", "FAILED", "DEPLOY_FAILED", "RUNTIME_FAILED", "DOWN":
		return "bad"
	}
	return "plain"
}

// pretty indents JSON, and leaves other text as it is.
func pretty(text string) string {
	// Indentation grows with the square of the depth, so only modest texts get it.
	const maxBrackets = 1000
	var indented bytes.Buffer
	if strings.Count(text, "[")+strings.Count(text, "{") > maxBrackets || json.Indent(&indented, []byte(text), "", "  ") != nil {
		return text
	}
	return indented.String()
}

// A progress has percentages of a request's targets.
type progress struct {
	Succeeded, Failed, Cancelled, Done float64
}

func progressOf(c events.Counts) progress {
	percent := func(n int32) float64 { return 100 * float64(n) / float64(max(c.Total, 1)) }
	return progress{percent(c.Succeeded), percent(c.Failed - c.Cancelled), percent(c.Cancelled), percent(c.Total - c.Pending)}
}

// Ended is where the bar of the cancelled starts.
func (p progress) Ended() float64 {
	return p.Succeeded + p.Failed
}
