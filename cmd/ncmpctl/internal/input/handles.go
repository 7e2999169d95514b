package input

import (
	"cmp"
	"regexp"
	"slices"
	"strings"
)

const commentOrDevice = "%q could be a device or a comment; put a space after the # of a comment"

var sumLabel = regexp.MustCompile(`(?i)^(grand |sub)?(totals?|sum)($|[: ])`)

// Targets returns the references in a CSV file's column of ids or else of
// alternate ids, or in a file with one on each line.
func (f File) Targets() (targets []string, err error) {
	header, rows, err := f.sheet(func(header string) bool { return isIDColumn(header) || isAlternateColumn(header) })
	if err != nil {
		return nil, err
	}
	columns, err := f.targetColumns(header)
	if err != nil {
		return nil, err
	}
	for _, r := range rows {
		target := ""
		for _, column := range columns {
			target = cmp.Or(target, r.cell(column))
		}
		switch {
		case header.cells == nil && (len(r.cells) > 1 || strings.ContainsAny(target, ";\t")):
			return nil, f.fault(r.line, "it has several columns, but no header that names one cmHandle; a name with a comma needs quotes")
		case target == "":
			return nil, f.fault(r.line, "it names no device")
		case len(r.cells) > 1 && r.cell(0) == target && target[0] == '#':
			return nil, f.fault(r.line, commentOrDevice, target)
		}
		targets = append(targets, target)
	}
	if len(targets) == 0 {
		return nil, f.fault(0, "it names no device")
	}
	return targets, nil
}

// targetColumns are tried in order. Beside cmHandle, a column such as id may well count rows.
func (f File) targetColumns(header row) ([]int, error) {
	if header.cells == nil {
		return []int{0}, nil
	}
	ids := slices.DeleteFunc(slices.Clone(header.cells), func(name string) bool { return !isIDColumn(name) })
	alternate := slices.IndexFunc(header.cells, isAlternateColumn)
	if len(ids) < 2 {
		return []int{slices.IndexFunc(header.cells, isIDColumn), alternate}, nil
	}
	named := func(names ...string) int {
		return slices.IndexFunc(header.cells, func(name string) bool { return slices.Contains(names, columnName(name)) })
	}
	handle := named("cmhandle", "cmhandleid")
	if handle < 0 {
		return nil, f.fault(header.line, "both %q and %q could name the devices; call the one that does cmHandle", ids[0], ids[1])
	}
	// An export of targets has only the reference of a device that was not found.
	return []int{handle, alternate, named("reference")}, nil
}

// Handle is a device to register.
type Handle struct {
	ID           string            `json:"cmHandle"`
	AlternateID  string            `json:"alternateId,omitempty"`
	ModuleSetTag string            `json:"moduleSetTag,omitempty"`
	DataProducer string            `json:"dataProducerIdentifier,omitempty"`
	TrustLevel   string            `json:"trustLevel,omitempty"`
	Public       map[string]string `json:"publicCmHandleProperties,omitempty"`
	Private      map[string]string `json:"cmHandleProperties,omitempty"`
	Plugin       string            `json:"-"`
}

// Handles returns the devices of a CSV file. Those without a plugin get defaultPlugin.
func (f File) Handles(defaultPlugin string) (handles []Handle, err error) {
	header, rows, err := f.sheet(isIDColumn)
	if err != nil {
		return nil, err
	}
	if header.cells == nil || len(rows) == 0 {
		return nil, f.fault(0, "it needs a header with the column cmHandle, and a row for each device")
	}
	columns, err := f.columnsOf(header)
	if err != nil {
		return nil, err
	}
	lines := map[string]int{}
	for n, r := range rows {
		h := Handle{Plugin: defaultPlugin, Public: map[string]string{}, Private: map[string]string{}}
		for i, cell := range r.cells {
			if cell != "" {
				columns[i].set(&h, cell)
			}
		}
		switch {
		case h.ID == "":
			return nil, f.fault(r.line, "it has no cmHandle")
		case r.cell(0) == h.ID && h.ID[0] == '#':
			return nil, f.fault(r.line, commentOrDevice, h.ID)
		case n > 0 && n == len(rows)-1 && sumLabel.MatchString(h.ID):
			return nil, f.fault(r.line, "%q looks like a sum; remove the row, or move it up if it is a device", h.ID)
		case isIDColumn(h.ID) && slices.Equal(r.cells, header.cells):
			continue // two files that were joined
		case lines[h.ID] != 0:
			return nil, f.fault(r.line, "%s is on line %d too", h.ID, lines[h.ID])
		case h.Plugin == "":
			return nil, f.fault(r.line, "%s has no plugin; add the column plugin, or give --plugin", h.ID)
		case !slices.Contains([]string{"", "COMPLETE", "NONE"}, h.TrustLevel):
			return nil, f.fault(r.line, "the trustLevel %q is not COMPLETE or NONE", h.TrustLevel)
		}
		handles, lines[h.ID] = append(handles, h), r.line
	}
	return handles, nil
}

type column struct {
	name string
	set  func(*Handle, string)
}

func (f File) columnsOf(header row) ([]column, error) {
	columns := make([]column, len(header.cells))
	for i, text := range header.cells {
		switch columns[i] = columnOf(text); {
		case text == "":
		case columns[i].set == nil:
			// It is not taken for a public property, since it could be a password.
			return nil, f.fault(header.line, "the column %q is unknown; name a property public.%[1]s or private.%[1]s", text)
		case slices.ContainsFunc(columns[:i], func(c column) bool { return c.name == columns[i].name }):
			return nil, f.fault(header.line, "the column %q repeats another", text)
		}
	}
	return columns, nil
}

func columnOf(header string) column {
	kind, property, _ := strings.Cut(header, ".")
	switch name := columnName(kind); {
	case name == "public" && property != "":
		return column{"public." + property, func(h *Handle, value string) { h.Public[property] = value }}
	case name == "private" && property != "":
		return column{"private." + property, func(h *Handle, value string) { h.Private[property] = value }}
	case property != "":
	case isIDColumn(header):
		return column{"id", func(h *Handle, value string) { h.ID = value }}
	case name == "alternateid":
		return column{name, func(h *Handle, value string) { h.AlternateID = value }}
	case name == "modulesettag":
		return column{name, func(h *Handle, value string) { h.ModuleSetTag = value }}
	case name == "dataproduceridentifier":
		return column{name, func(h *Handle, value string) { h.DataProducer = value }}
	case name == "trustlevel":
		return column{name, func(h *Handle, value string) { h.TrustLevel = strings.ToUpper(value) }}
	case name == "plugin" || name == "dmiplugin":
		return column{"plugin", func(h *Handle, value string) { h.Plugin = value }}
	case name == "state" || name == "#": // `handles list` has the one, and the other counts rows
		return column{name, func(*Handle, string) {}}
	}
	return column{}
}
