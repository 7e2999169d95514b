package input

import (
	"fmt"
	"regexp"
	"slices"
	"strings"

	"example.com/ncmp/internal/invisible"
)

var (
	sumLabel = regexp.MustCompile(`(?i)^(grand |sub)?(totals?|sum)($|[: ])`)
	// nameSegment starts a part of a distinguished name, such as ManagedElement=7.
	nameSegment = regexp.MustCompile(`^/?[\w-]+=`)
	rowNumber   = regexp.MustCompile(`^\d*$`)
)

// Targets are the devices that a file names.
type Targets struct {
	Devices []string
	// Columns are those that they came from. A plain list has none.
	Columns []string
	// PassedOver counts the titles and comments.
	PassedOver int

	sheet sheet
}

// Summary lets the user see whether the file was read as it was meant.
func (t Targets) Summary() string {
	summary := count(len(t.Devices), "device") + ", one on each line"
	if len(t.Columns) > 0 {
		summary = count(len(t.Devices), "device") + ` from the column "` + strings.Join(t.Columns, `" or "`) + `"`
	}
	if t.PassedOver > 0 {
		summary += "; passed over " + count(t.PassedOver, "line") + " of titles and comments"
	}
	return summary
}

func count(n int, thing string) string {
	if n != 1 {
		thing += "s"
	}
	return fmt.Sprint(n, " ", thing)
}

// Targets reads a CSV file, or a list with one device on each line. Without a column, it takes
// that of the ids or else of the alternate ids, and refuses a file that leaves any doubt.
func (f File) Targets(column string) (t Targets, err error) {
	wanted := func(header string) bool {
		return isIDColumn(header) || isAlternateColumn(header) || isNameColumn(header)
	}
	if column != "" {
		wanted = func(header string) bool { return columnName(header) == columnName(column) }
	}
	s, err := f.sheet(wanted)
	if err != nil {
		return t, err
	}
	columns, err := s.targetColumns(column, wanted)
	if err != nil {
		return t, err
	}
	for n, r := range s.rows {
		at := slices.IndexFunc(columns, func(column int) bool { return r.cell(column) != "" })
		if at < 0 {
			return t, f.fault(r.line, "it names no device")
		}
		device, name := r.cell(columns[at]), s.header.cell(columns[at])
		if s.header.cells == nil && (len(r.cells) > 1 || strings.ContainsAny(device, ";\t")) {
			return t, f.fault(r.line, "it has several columns, but no header that names one cmHandle; give --column, or put quotes around a name with a comma")
		}
		if err := s.checkReference(n, columns[at]); err != nil {
			return t, err
		}
		t.Devices = append(t.Devices, device)
		if name != "" && !slices.Contains(t.Columns, name) {
			t.Columns = append(t.Columns, name)
		}
	}
	if len(t.Devices) == 0 {
		return t, f.fault(0, "it names no device")
	}
	t.PassedOver, t.sheet = s.passedOver, s
	return t, nil
}

// targetColumns are tried in order.
func (s sheet) targetColumns(given string, wanted func(string) bool) ([]int, error) {
	header := s.header.cells
	matching := func(matches func(string) bool) []string {
		return slices.DeleteFunc(slices.Clone(header), func(name string) bool { return !matches(name) })
	}
	named := func(names ...string) int {
		return slices.IndexFunc(header, func(name string) bool { return slices.Contains(names, columnName(name)) })
	}
	doubt := func(candidates []string) error {
		return s.fault(s.header.line, "both %q and %q could name the devices; say which with --column", candidates[0], candidates[1])
	}
	handles := matching(func(name string) bool { return slices.Contains([]string{"cmhandle", "cmhandleid"}, columnName(name)) })
	ids, names, alternate := matching(isIDColumn), matching(isNameColumn), named("alternateid")
	switch {
	case given != "" && len(matching(wanted)) != 1:
		return nil, s.fault(s.header.line, "it needs a header with one column %q", given)
	case given != "":
		return []int{slices.IndexFunc(header, wanted)}, nil
	case header == nil:
		return []int{0}, nil
	case len(handles) > 1:
		return nil, doubt(handles)
	case len(handles) == 1:
		// An export of targets has only the reference of a device that was not found.
		return []int{slices.Index(header, handles[0]), alternate, named("reference")}, nil
	case len(ids) > 1, len(ids) == 0 && alternate < 0 && len(names) > 1:
		return nil, doubt(append(ids, names...))
	case len(ids) == 0 && alternate < 0:
		return []int{slices.Index(header, names[0])}, nil
	case named("id") >= 0 && len(names) > 0:
		return nil, doubt([]string{names[0], ids[0]})
	case named("id") >= 0 && s.mayCountRows(named("id")):
		return nil, s.fault(s.header.line, "the column %q holds only numbers, which may count rows; say which column names the devices with --column", ids[0])
	}
	return []int{slices.IndexFunc(header, isIDColumn), alternate}, nil
}

// mayCountRows holds for numbers in another system's export, which has columns that a registration lacks.
func (s sheet) mayCountRows(column int) bool {
	return slices.ContainsFunc(s.header.cells, func(name string) bool { return columnOf(name).set == nil }) &&
		!slices.ContainsFunc(s.rows, func(r row) bool { return !rowNumber.MatchString(r.cell(column)) })
}

// checkReference refuses a cell that may not be the whole name of a device.
func (s sheet) checkReference(n, column int) error {
	r := s.rows[n]
	reference := r.cell(column)
	switch hidden, hasHidden := invisible.Find(reference); {
	case reference == "":
	case hasHidden:
		return s.fault(r.line, "%+.100q has the invisible character %U", reference, hidden)
	case column == 0 && len(r.cells) > 1 && reference[0] == '#':
		return s.fault(r.line, "%q could be a device or a comment; put a space after the # of a comment", reference)
	case s.delimiter == ',' && !r.quoted[column] && nameSegment.MatchString(reference) && nameSegment.MatchString(r.cell(column+1)):
		return s.fault(r.line, "%q may go on with %q; put quotes around the whole name", reference, r.cell(column+1))
	case s.header.cells != nil && n > 0 && n == len(s.rows)-1 && sumLabel.MatchString(reference):
		return s.fault(r.line, "%q looks like a sum; remove the row, or move it up if it is a device", reference)
	case n == 0 && len(reference) > 2 && strings.Trim(reference, ":-") == "":
		return s.fault(r.line, "it is a table's rule, and no device; remove it")
	}
	return nil
}
