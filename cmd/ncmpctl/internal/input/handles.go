package input

import (
	"cmp"
	"slices"
	"strings"
)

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

// HandlesToRegister is Handles, where those without a plugin get defaultPlugin.
func (f File) HandlesToRegister(defaultPlugin string) ([]Handle, error) {
	return f.handles(func(h *Handle, line int) error {
		if h.Plugin = cmp.Or(h.Plugin, defaultPlugin); h.Plugin == "" {
			return f.fault(line, "%s has no plugin; add the column plugin, or give --plugin", h.ID)
		}
		return nil
	})
}

// Handles returns the devices of a CSV file.
func (f File) Handles() ([]Handle, error) {
	return f.handles(func(*Handle, int) error { return nil })
}

func (f File) handles(complete func(h *Handle, line int) error) (handles []Handle, err error) {
	s, err := f.sheet(isIDColumn)
	if err != nil {
		return nil, err
	}
	header, rows := s.header, s.rows
	if header.cells == nil || len(rows) == 0 {
		return nil, f.fault(0, "it needs a header with the column cmHandle, and a row for each device")
	}
	columns, err := f.columnsOf(header)
	if err != nil {
		return nil, err
	}
	lines := map[string]int{}
	references := []int{slices.IndexFunc(header.cells, isIDColumn), slices.IndexFunc(header.cells, isAlternateColumn)}
	for n, r := range rows {
		if err := cmp.Or(s.checkReference(n, references[0]), s.checkReference(n, references[1])); err != nil {
			return nil, err
		}
		h := Handle{Public: map[string]string{}, Private: map[string]string{}}
		for i, cell := range r.cells {
			if cell != "" {
				columns[i].set(&h, cell)
			}
		}
		switch {
		case h.ID == "":
			return nil, f.fault(r.line, "it has no cmHandle")
		case lines[h.ID] != 0:
			return nil, f.fault(r.line, "%s is on line %d too", h.ID, lines[h.ID])
		case !slices.Contains([]string{"", "COMPLETE", "NONE"}, h.TrustLevel):
			return nil, f.fault(r.line, "the trustLevel %q is not COMPLETE or NONE", h.TrustLevel)
		}
		if err := complete(&h, r.line); err != nil {
			return nil, err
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
