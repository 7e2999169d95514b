package tree

import (
	"math"
	"strconv"
	"strings"

	"example.com/ncmp/pkg/plugin"
)

// Options narrow a read.
type Options struct {
	depth  int
	fields selection
}

// A selection names the members to keep. A nil selection keeps them all.
type selection map[string]selection

// ParseOptions reads text such as (depth=2,fields=name;books(title)). Options of other names are passed over.
func ParseOptions(source string) (Options, error) {
	named, err := plugin.ParseOptions(source)
	if err != nil {
		return Options{}, err
	}
	options := Options{depth: math.MaxInt}
	if depth, given := named["depth"]; given && depth != "unbounded" {
		if options.depth, err = strconv.Atoi(depth); err != nil || options.depth < 1 {
			return Options{}, invalid("depth is %q, and must be a number from 1 or unbounded", depth)
		}
	}
	if fields, given := named["fields"]; given {
		options.fields, err = parseFields(fields)
	}
	return options, err
}

// parseFields reads paths that are joined by ";" and grouped by parentheses, which are balanced.
func parseFields(source string) (selection, error) {
	root := selection{}
	groups, current := []selection{root}, root
	for rest, closed := source+";", false; rest != ""; {
		end := strings.IndexAny(rest, "/();")
		name, mark := localName(rest[:end]), rest[end]
		rest = rest[end+1:]
		descends := mark == '/' || mark == '('
		if closed && (name != "" || descends) || !closed && !identifier.MatchString(name) {
			return nil, invalid("fields is %q, and must be like name;books(title;price)", source)
		}
		if descends {
			current = current.descend(name)
		} else if !closed {
			current[name] = nil
		}
		if closed = mark == ')'; closed {
			groups = groups[:len(groups)-1]
		} else if mark == '(' {
			groups = append(groups, current)
		}
		if !descends {
			current = groups[len(groups)-1]
		}
	}
	return root, nil
}

func (s selection) descend(name string) selection {
	below, named := s[name]
	if below == nil {
		// A member that is wanted whole stays so.
		if below = (selection{}); !named {
			s[name] = below
		}
	}
	return below
}
