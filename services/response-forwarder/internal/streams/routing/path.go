package routing

import (
	"net/url"
	"strings"
)

// A step is one node of a path, without its module.
type step struct {
	name string
	// key is the values that pick one entry of a list, each behind a zero byte. It is empty for all entries.
	key string
}

// The names of two steps that only filters have.
const (
	anyDepth = "//"
	anyName  = "*"
)

// parseFilter returns the alternatives of a subscription's path. No text is refused:
// the plugin has accepted it, and what cannot be understood must not narrow it.
func parseFilter(text string) [][]step {
	var alternatives [][]step
	for more := true; more; text, more = strings.CutPrefix(text, "|") {
		if text = strings.TrimSpace(text); text == "" || text[0] == '|' {
			continue
		}
		var path []step
		if path, text = readPath(nil, text, true); len(path) > 0 && path[len(path)-1].name == anyDepth {
			path = path[:len(path)-1]
		}
		alternatives = append(alternatives, path)
	}
	if len(alternatives) == 0 {
		return [][]step{nil}
	}
	return alternatives
}

// appendTarget appends the steps of an edit's target, or of an alternate id.
func appendTarget(to []step, text string) []step {
	to, _ = readPath(to, strings.TrimSpace(text), false)
	return to
}

// readPath reads steps written as in RESTCONF (cell=7) or XPath (cell[@id='7']), up to a filter's "|".
func readPath(path []step, text string, filter bool) (_ []step, rest string) {
	stops := "/"
	if filter {
		stops = "/|"
	}
	for text != "" && (!filter || text[0] != '|') {
		if text[0] == '/' {
			if filter && strings.HasPrefix(text, "//") && (len(path) == 0 || path[len(path)-1].name != anyDepth) {
				path = append(path, step{name: anyDepth})
			}
			text = text[1:]
			continue
		}
		var s step
		if s, text = readStep(text, stops); s.name != "" && s.name != "." {
			path = append(path, s)
		}
	}
	return path, text
}

func readStep(text, stops string) (s step, rest string) {
	name, rest := cutBefore(text, stops+"=[")
	s.name = strings.TrimSpace(name[strings.LastIndexByte(name, ':')+1:])
	var key []byte
	if keys, isEntry := strings.CutPrefix(rest, "="); isEntry {
		keys, rest = cutBefore(keys, stops)
		for value := range strings.SplitSeq(strings.TrimSpace(keys), ",") {
			if plain, err := url.PathUnescape(value); err == nil {
				value = plain
			}
			key = append(append(key, 0), value...)
		}
		return step{s.name, string(key)}, rest
	}
	understood := true
	for strings.HasPrefix(rest, "[") {
		end := closingBracket(rest)
		var ok bool
		key, ok = appendEqualities(key, rest[1:end])
		understood, rest = understood && ok, rest[min(end+1, len(rest)):]
	}
	if understood {
		s.key = string(key)
	}
	_, rest = cutBefore(rest, stops)
	return s, rest
}

func cutBefore(text, stops string) (before, rest string) {
	if i := strings.IndexAny(text, stops); i >= 0 {
		return text[:i], text[i:]
	}
	return text, ""
}

// closingBracket finds the end of the predicate that text starts with, or else of text.
func closingBracket(text string) int {
	var quote byte
	for i, depth := 0, 0; i < len(text); i++ {
		switch c := text[i]; {
		case quote != 0:
			if c == quote {
				quote = 0
			}
		case c == '\'' || c == '"':
			quote = c
		case c == '[':
			depth++
		case c == ']':
			if depth--; depth == 0 {
				return i
			}
		}
	}
	return len(text)
}

// appendEqualities takes the values out of a predicate such as @a='1' and b=2.
func appendEqualities(key []byte, predicate string) (_ []byte, understood bool) {
	for {
		leaf, rest, found := strings.Cut(predicate, "=")
		if rest = strings.TrimSpace(rest); !found || rest == "" || strings.ContainsAny(strings.TrimSpace(leaf), "!<>(/[ '\"") {
			return key, false
		}
		var value string
		if rest[0] == '\'' || rest[0] == '"' {
			value, rest, found = strings.Cut(rest[1:], rest[:1])
		} else {
			value, rest = cutBefore(rest, " ")
		}
		key = append(append(key, 0), value...)
		if rest = strings.TrimSpace(rest); rest == "" {
			return key, found
		}
		if predicate, found = strings.CutPrefix(rest, "and "); !found {
			return key, false
		}
	}
}
