// Package output prints for people and for scripts. What devices say stays
// text: it can neither steer a terminal nor run in a spreadsheet.
package output

import (
	"fmt"
	"regexp"
	"strings"
	"unicode"
)

// Safe writes the characters that a terminal would obey as JSON does.
func Safe(text string) string {
	var safe strings.Builder
	for _, r := range text {
		if unicode.In(r, unicode.Cc, unicode.Bidi_Control, unicode.Zl, unicode.Zp) {
			fmt.Fprintf(&safe, `\u%04x`, r)
		} else {
			safe.WriteRune(r)
		}
	}
	return safe.String()
}

// SafeLines is Safe, but keeps line breaks.
func SafeLines(text string) string {
	lines := strings.Split(text, "\n")
	for i, line := range lines {
		lines[i] = Safe(line)
	}
	return strings.Join(lines, "\n")
}

// Where the list separator is a semicolon, a spreadsheet starts a cell after each.
var formula = regexp.MustCompile(`(^|;)([\p{Z}"]*[=+\-@])`)

// inert keeps a spreadsheet from taking a cell for a formula.
func inert(cell string) string {
	return formula.ReplaceAllString(Safe(cell), "$1'$2")
}
