package console

import (
	"bytes"
	"crypto/rand"
	"encoding/base64"
	"encoding/json"
	"fmt"
	"html/template"
	"net/url"
	"regexp"
	"strings"
	"time"

	"github.com/dustin/go-humanize"

	"example.com/ncmp/internal/plainjson"
	"example.com/ncmp/pkg/events"
)

func formats() template.FuncMap {
	return template.FuncMap{
		"number":   number,
		"counted":  counted,
		"time":     func(t time.Time) string { return t.UTC().Format(time.DateTime) },
		"ago":      humanize.Time,
		"millis":   time.UnixMilli,
		"stamp":    func(text string) (time.Time, error) { return time.Parse(events.TimestampLayout, text) },
		"segment":  url.PathEscape,
		"words":    words,
		"tone":     toneOf,
		"pretty":   pretty,
		"isJSON":   func(text string) bool { return json.Valid([]byte(text)) },
		"minus":    func(a, b int) int { return a - b },
		"value":    valueOf,
		"shorten":  shorten,
		"progress": progressOf,
		"outcome":  outcomeOf,
		"list":     func(items ...string) []string { return items },
		"next":     func(n int) int { return n + 1 },
		"base64":   base64.StdEncoding.EncodeToString,
		"key":      rand.Text,
	}
}

func number(n int) string {
	return humanize.Comma(int64(n))
}

func counted(n int, noun string) string {
	if n == 1 {
		return "1 " + noun
	}
	return number(n) + " " + noun + "s"
}

var wordStart = regexp.MustCompile(`([a-z])([A-Z])|_`)

// words takes names such as PARTLY_ACCEPTED and wouldChange.
func words(name any) string {
	return strings.ToLower(wordStart.ReplaceAllString(fmt.Sprint(name), "$1 $2"))
}

// toneOf is the class that colours a state.
func toneOf(state any) string {
	switch words(state) {
	case "ready", "complete", "completed", "accepted", "succeeded", "up", "changed", "restored", "compliant":
		return "good"
	case "advised", "running", "pending", "deleting", "planning", "planned", "would change", "writing", "undoing", "restoring", "undo pending", "stopping":
		return "busy"
	case "perhaps written", "paused", "held", "partial", "conflict", "unchecked", "partly accepted", "awaiting approval":
		return "warn"
	case "not written", "not read":
		return "absent"
	case "locked", "none", "rejected", "refused", "failed", "would fail", "undo failed", "deploy failed", "runtime failed", "down", "deviating":
		return "bad"
	}
	return "plain"
}

func shorten(text string, runes int) string {
	if short := fmt.Sprintf("%.*s", runes, text); len(short) < len(text) {
		return short + "…"
	}
	return text
}

// valueOf shows a leaf's value, which is nil where the leaf is absent.
func valueOf(value any) string {
	if pointer, is := value.(*any); is && pointer != nil {
		value = *pointer
	} else if is || value == nil {
		return "(absent)"
	}
	if text, isText := value.(string); isText && text != "" {
		return text
	}
	return plainjson.String(value)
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
