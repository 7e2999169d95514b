package tree

import (
	"math"
	"strconv"
	"strings"
)

// Options narrow a read.
type Options struct {
	depth  int
	fields selection
}

// A selection names the members to keep. A nil selection keeps them all.
type selection map[string]selection

// ParseOptions reads text such as (depth=2,fields=name;books(title)). The outer
// parentheses are optional, and options of other names are passed over.
func ParseOptions(source string) (Options, error) {
	options := Options{depth: math.MaxInt}
	source = strings.TrimSpace(source)
	if inner, ok := strings.CutPrefix(source, "("); ok {
		source = strings.TrimSuffix(inner, ")")
	}
	for option := range strings.SplitSeq(source, ",") {
		name, value, hasValue := strings.Cut(option, "=")
		name, value = strings.TrimSpace(name), strings.TrimSpace(value)
		var err error
		switch {
		case name != "" && !hasValue:
			err = invalid(`the option %q has no value; fields are joined by ";"`, name)
		case name == "fields":
			options.fields, err = parseFields(value)
		case name == "depth" && value != "unbounded":
			if options.depth, err = strconv.Atoi(value); err != nil || options.depth < 1 {
				err = invalid("depth is %q, and must be a number from 1 or unbounded", value)
			}
		}
		if err != nil {
			return Options{}, err
		}
	}
	return options, nil
}

// parseFields reads paths that are joined by ";" and grouped by parentheses.
func parseFields(source string) (selection, error) {
	root := selection{}
	groups, current := []selection{root}, root
	for rest, closed := source+";", false; rest != ""; {
		end := strings.IndexAny(rest, "/();")
		name, mark := localName(rest[:end]), rest[end]
		rest = rest[end+1:]
		descends := mark == '/' || mark == '('
		if closed && (name != "" || descends) || !closed && !identifier.MatchString(name) || mark == ')' && len(groups) == 1 {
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
	if len(groups) > 1 {
		return nil, invalid("fields is %q, which leaves a parenthesis open", source)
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
