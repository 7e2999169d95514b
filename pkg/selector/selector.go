// Package selector reads the data node selectors of data jobs, such as
// /SubNetwork[id="1"]/ManagedElement[id="7"]/Cell. It finds only what NCMP
// needs, the device that a selector names; the rest is for plugins to interpret.
package selector

import (
	"iter"
	"regexp"
	"strings"
)

// Split returns the selectors in a text, trimmed and without repeats. A line
// break ends one, and so does the word OR outside quotes and brackets. A piece
// that starts with && is a comment, up to the end of its line.
func Split(text string) []string {
	var selectors []string
	seen := map[string]bool{}
	for line := range strings.FieldsFuncSeq(text, isLineBreak) {
		for piece := range alternatives(line) {
			piece = strings.TrimSpace(piece)
			if strings.HasPrefix(piece, "&&") {
				break
			}
			if piece != "" && !seen[piece] {
				seen[piece], selectors = true, append(selectors, piece)
			}
		}
	}
	return selectors
}

func isLineBreak(r rune) bool {
	return strings.ContainsRune("\n\v\f\r\u0085\u2028\u2029", r)
}

func alternatives(line string) iter.Seq[string] {
	return func(yield func(string) bool) {
		var quote byte
		start, depth := 0, 0
		for i := range len(line) {
			switch c := line[i]; {
			case quote != 0:
				if c == quote {
					quote = 0
				}
			case c == '"' || c == '\'':
				quote = c
			case c == '[':
				depth++
			case c == ']':
				depth = max(0, depth-1)
			case depth == 0 && isOR(line, i):
				if !yield(line[start:i]) {
					return
				}
				start = i + len("OR")
			}
		}
		yield(line[start:])
	}
}

// isOR leaves alone a node that is named OR, or has it in its name.
func isOR(line string, at int) bool {
	rest, found := strings.CutPrefix(line[at:], "OR")
	return found && (at == 0 || strings.IndexByte(" \t]", line[at-1]) >= 0) && (rest == "" || strings.IndexByte(" \t/", rest[0]) >= 0)
}

// maxDepth is far beyond any network's naming tree. It keeps the cost of Objects linear.
const maxDepth = 32

var objectStep = regexp.MustCompile(`^/([^/\[\]\s]+)\[\s*id\s*=\s*(?:"([^"]*)"|'([^']*)')\s*\]`)

// Object is a managed object on a selector's way.
type Object struct {
	// ID is the object's own, and Name its distinguished name, such as /SubNetwork=1/ManagedElement=7.
	ID, Name string
	// Below is the rest of the selector, or "/" if that ends here.
	Below string
}

// Objects returns those that the selector's leading Class[id="x"] steps name, outermost first.
func Objects(selector string) []Object {
	var objects []Object
	var name strings.Builder
	for rest := selector; len(objects) < maxDepth; {
		step := objectStep.FindStringSubmatch(rest)
		if step == nil {
			break
		}
		if rest = rest[len(step[0]):]; rest != "" && rest[0] != '/' {
			break
		}
		id := step[2] + step[3]
		name.WriteString("/" + step[1] + "=" + id)
		objects = append(objects, Object{ID: id, Name: name.String(), Below: "/" + strings.TrimPrefix(rest, "/")})
	}
	return objects
}
