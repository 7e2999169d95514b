package input

import (
	"bytes"
	"encoding/csv"
	"errors"
	"io"
	"regexp"
	"slices"
	"strings"
)

// A row is a line of a spreadsheet that holds something, without the empty cells at its end.
type row struct {
	line  int
	cells []string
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

func isAlternateColumn(header string) bool {
	return columnName(header) == "alternateid"
}

// sheet returns a CSV file's header, which is the first row with a column that
// is wanted, and the rows below it. Without one, it returns no header and all rows.
func (f File) sheet(wanted func(header string) bool) (header row, rows []row, err error) {
	// A header that is split has the right delimiter. One of a single column fits any.
	for _, columns := range []int{2, 1} {
		for _, delimiter := range ",;\t|" {
			top, _ := f.rows(delimiter, titleRows+1)
			at := slices.IndexFunc(top, func(r row) bool { return len(r.cells) >= columns && slices.ContainsFunc(r.cells, wanted) })
			if at < 0 {
				continue
			}
			if rows, err = f.rows(delimiter, -1); err != nil {
				return row{}, nil, err
			}
			return rows[at], rows[at+1:], f.checkWidths(rows[at], rows[at+1:])
		}
	}
	rows, err = f.rows(',', -1)
	return row{}, rows, err
}

func (f File) checkWidths(header row, rows []row) error {
	for _, r := range rows {
		for i, cell := range r.cells {
			if cell != "" && header.cell(i) == "" {
				return f.fault(r.line, "%q is in a column that line %d does not name; put quotes around a value with a comma", cell, header.line)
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

// rows returns up to limit rows, or all for -1.
func (f File) rows(delimiter rune, limit int) (rows []row, err error) {
	text := f.Text
	if !bytes.Contains(text, []byte("\n")) {
		text = bytes.ReplaceAll(text, []byte("\r"), []byte("\n")) // as Excel for Mac ends lines
	}
	reader := csv.NewReader(bytes.NewReader(withoutComments(text, delimiter)))
	reader.Comma, reader.FieldsPerRecord, reader.TrimLeadingSpace = delimiter, -1, delimiter != '\t'
	for len(rows) != limit {
		cells, err := reader.Read()
		if errors.Is(err, io.EOF) {
			break
		}
		if parse, ok := errors.AsType[*csv.ParseError](err); ok {
			return rows, f.fault(parse.StartLine, "%v", parse.Err)
		}
		for i, cell := range cells {
			if cells[i] = strings.TrimSpace(cell); strings.Contains(cell, "'") {
				cells[i] = guardedFormula.ReplaceAllString(cells[i], "$1$2")
			}
		}
		for len(cells) > 0 && cells[len(cells)-1] == "" {
			cells = cells[:len(cells)-1]
		}
		if line, _ := reader.FieldPos(0); len(cells) > 0 {
			rows = append(rows, row{line, cells})
		}
	}
	return rows, nil
}

// withoutComments empties their lines, so that the others keep their numbers.
func withoutComments(text []byte, delimiter rune) []byte {
	kept, inQuotes := make([]byte, 0, len(text)), false
	for line := range bytes.Lines(text) {
		if !inQuotes && isComment(line, delimiter) {
			line = []byte("\n")
		}
		kept, inQuotes = append(kept, line...), inQuotes != (bytes.Count(line, []byte(`"`))%2 == 1)
	}
	return kept
}

// isComment holds for a line that starts with #, unless that could be the first of several cells, such as #12.
// It also holds for the fences of a block that was copied from Markdown.
func isComment(line []byte, delimiter rune) bool {
	if line[0] != '#' {
		return bytes.HasPrefix(line, []byte("```"))
	}
	return bytes.HasPrefix(line, []byte("# ")) || !bytes.ContainsRune(bytes.TrimRight(line, string(delimiter)+"\r\n"), delimiter)
}
