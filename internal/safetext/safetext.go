// Package safetext keeps what devices and users say from steering a terminal, or running in a spreadsheet.
package safetext

import (
	"fmt"
	"regexp"
	"strings"
	"unicode"
)

// Line writes the characters that a terminal would obey as JSON does.
func Line(text string) string {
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

// Lines is Line, but keeps line breaks.
func Lines(text string) string {
	lines := strings.Split(text, "\n")
	for i, line := range lines {
		lines[i] = Line(line)
	}
	return strings.Join(lines, "\n")
}

// Where the list separator is a semicolon, a spreadsheet starts a cell after each.
var formula = regexp.MustCompile(`(^|;)([\p{Z}"]*[=+\-@])`)

var negative = regexp.MustCompile(`^-\d+(\.\d+)?$`)

// Cell keeps a spreadsheet from taking a cell for a formula. A number stays one.
func Cell(cell string) string {
	if strings.HasPrefix(cell, "-") && negative.MatchString(cell) {
		return cell
	}
	return formula.ReplaceAllString(Line(cell), "$1'$2")
}
