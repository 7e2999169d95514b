package input

import (
	"bytes"
	"cmp"
	"encoding/csv"
	"errors"
	"io"
	"regexp"
	"slices"
	"strings"
)

// A row is a line of a spreadsheet that holds something, without the empty cells at its end.
type row struct {
	line   int
	cells  []string
	quoted []bool
}

// A sheet is a CSV file. A plain list has no header.
type sheet struct {
	File
	delimiter rune
	header    row
	rows      []row
	// passedOver counts the titles and comments.
	passedOver int
}

// titleRows is how many rows may stand above the header.
const titleRows = 10

var (
	notInNames = regexp.MustCompile(`[\s\p{Z}_-]`)
	// An export puts an apostrophe before what a spreadsheet would run.
	guardedFormula = regexp.MustCompile(`(^|;)'([\p{Z}"]*[=+\-@])`)
)

// columnName ignores case, spaces, hyphens and underscores.
func columnName(header string) string {
	return strings.ToLower(notInNames.ReplaceAllString(header, ""))
}

func isIDColumn(header string) bool {
	return slices.Contains([]string{"cmhandle", "cmhandleid", "handle", "id", "target", "reference", "device"}, columnName(header))
}

// isNameColumn knows the exports of inventory systems, such as NetBox.
func isNameColumn(header string) bool {
	return slices.Contains([]string{"name", "hostname", "devicename"}, columnName(header))
}

func isAlternateColumn(header string) bool {
	return columnName(header) == "alternateid"
}

// sheet takes the first row with a column that is wanted for the header.
func (f File) sheet(wanted func(header string) bool) (sheet, error) {
	// A header that is split has the right delimiter. One of a single column fits any.
	for _, columns := range []int{2, 1} {
		for _, delimiter := range ",;\t|" {
			top, _ := f.parse(delimiter, titleRows+1)
			at := headerAmong(top.rows, columns, wanted)
			if at < 0 {
				continue
			}
			s, err := f.parse(delimiter, -1)
			if err != nil {
				return s, err
			}
			titles := s.rows[:at]
			s.header, s.passedOver = s.rows[at], s.passedOver+at
			// Files that were joined repeat their header.
			s.rows = slices.DeleteFunc(s.rows[at+1:], func(r row) bool { return slices.Equal(r.cells, s.header.cells) })
			return s, cmp.Or(s.checkTitles(titles, slices.IndexFunc(s.header.cells, wanted)), s.checkWidths())
		}
	}
	return f.parse(',', -1)
}

// headerAmong prefers any other wanted column to Name, which is also a label in titles.
func headerAmong(rows []row, columns int, wanted func(string) bool) int {
	first := func(wanted func(string) bool) int {
		return slices.IndexFunc(rows, func(r row) bool { return len(r.cells) >= columns && slices.ContainsFunc(r.cells, wanted) })
	}
	if at := first(func(header string) bool { return wanted(header) && !isNameColumn(header) }); at >= 0 {
		return at
	}
	return first(wanted)
}

// checkTitles refuses devices above the header, as after a sort that took the header along.
func (s sheet) checkTitles(titles []row, column int) error {
	for _, r := range titles {
		cell := r.cell(column)
		if len(r.cells) == len(s.header.cells) && cell != "" && !strings.ContainsAny(cell, " :") && !strings.HasPrefix(cell, "sep=") &&
			(strings.ContainsAny(cell, "0123456789") || len(titles) > 1) {
			return s.fault(r.line, "%q could be a device or a title, as line %d is a header; move the header up, or start this line with \"# \"", cell, s.header.line)
		}
	}
	return nil
}

func (s sheet) checkWidths() error {
	for _, r := range s.rows {
		for i, cell := range r.cells {
			if cell != "" && s.header.cell(i) == "" {
				return s.fault(r.line, "%q is in a column that line %d does not name; put quotes around a value with a comma", cell, s.header.line)
			}
		}
	}
	return nil
}

func (r row) cell(column int) string {
	if column < 0 || column >= len(r.cells) {
		return ""
	}
	return r.cells[column]
}

// parse reads up to limit rows, or all for -1.
func (f File) parse(delimiter rune, limit int) (sheet, error) {
	text := f.Text
	if !bytes.Contains(text, []byte("\n")) {
		text = bytes.ReplaceAll(text, []byte("\r"), []byte("\n")) // as Excel for Mac ends lines
	}
	lines, comments := withoutComments(text, delimiter)
	s := sheet{File: f, delimiter: delimiter, passedOver: comments}
	reader := csv.NewReader(bytes.NewReader(bytes.Join(lines, nil)))
	reader.Comma, reader.FieldsPerRecord, reader.TrimLeadingSpace = delimiter, -1, delimiter != '\t'
	for len(s.rows) != limit {
		cells, err := reader.Read()
		if errors.Is(err, io.EOF) {
			break
		}
		if parse, ok := errors.AsType[*csv.ParseError](err); ok {
			return s, f.fault(parse.StartLine, "%v", parse.Err)
		}
		quoted := make([]bool, len(cells))
		for i, cell := range cells {
			line, column := reader.FieldPos(i)
			quoted[i] = line <= len(lines) && column <= len(lines[line-1]) && lines[line-1][column-1] == '"'
			cells[i] = strings.TrimSpace(cell)
			if strings.Contains(cell, "'") {
				cells[i] = guardedFormula.ReplaceAllString(cells[i], "$1$2")
			}
		}
		for len(cells) > 0 && cells[len(cells)-1] == "" {
			cells = cells[:len(cells)-1]
		}
		if line, _ := reader.FieldPos(0); len(cells) > 0 {
			s.rows = append(s.rows, row{line, cells, quoted})
		}
	}
	return s, nil
}

// withoutComments empties their lines, so that the others keep their numbers.
func withoutComments(text []byte, delimiter rune) (lines [][]byte, comments int) {
	inQuotes := false
	for line := range bytes.Lines(text) {
		if !inQuotes && isComment(line, delimiter) {
			line, comments = []byte("\n"), comments+1
		}
		lines, inQuotes = append(lines, line), inQuotes != (bytes.Count(line, []byte(`"`))%2 == 1)
	}
	return lines, comments
}

// isComment holds for a line that starts with #, unless that could be the first of several cells, such as #12.
// It also holds for the fences of a block that was copied from Markdown.
func isComment(line []byte, delimiter rune) bool {
	if line[0] != '#' {
		return bytes.HasPrefix(line, []byte("```"))
	}
	return bytes.HasPrefix(line, []byte("# ")) || !bytes.ContainsRune(bytes.TrimRight(line, string(delimiter)+"\r\n"), delimiter)
}
