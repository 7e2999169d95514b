package input

import (
	"maps"
	"slices"
)

// Values returns each device's cells in the columns that some placeholders name. A name without a column is left out.
func (t Targets) Values(names []string) (map[string]map[string]string, error) {
	s, columns := t.sheet, map[string]int{}
	for column, header := range s.header.cells {
		for _, name := range names {
			if _, repeated := columns[name]; columnName(header) == columnName(name) && repeated {
				return nil, s.fault(s.header.line, "two columns could fill {{%s}}", name)
			} else if columnName(header) == columnName(name) {
				columns[name] = column
			}
		}
	}
	values := map[string]map[string]string{}
	for i, r := range s.rows {
		own := map[string]string{}
		for _, name := range slices.Sorted(maps.Keys(columns)) {
			if own[name] = r.cell(columns[name]); own[name] == "" {
				return nil, s.fault(r.line, "%s has no value for {{%s}}", t.Devices[i], name)
			}
		}
		if earlier, listed := values[t.Devices[i]]; listed && !maps.Equal(earlier, own) {
			return nil, s.fault(r.line, "%s is on an earlier line too, with other values", t.Devices[i])
		}
		if len(own) > 0 {
			values[t.Devices[i]] = own
		}
	}
	return values, nil
}
