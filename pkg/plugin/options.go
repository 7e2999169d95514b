package plugin

import (
	"maps"
	"net/http"
	"slices"
	"strings"

	"example.com/ncmp/pkg/dmi"
)

// The options that restrain a write. One that has either reaches only an OptionWriter that names it.
const (
	// ValidateOnly, as in (validate-only=true), checks a write and changes nothing.
	ValidateOnly = dmi.ValidateOnly
	// Confirmed, as in (confirmed=60), has the device undo a write that is not confirmed within so many seconds.
	Confirmed = dmi.Confirmed
)

// OptionWriter is a Driver that honours Write.Options.
type OptionWriter interface {
	// WriteOptions names them. The kit refuses a write that has any other, so that a misspelt
	// option changes nothing. It lets fields and depth pass, which clients send with any call.
	WriteOptions() []string
}

// ParseOptions reads a client's options, such as (depth=2,fields=name;books(title)), by name.
// The outer parentheses are optional. Its error is an *Error with status 400.
func ParseOptions(text string) (map[string]string, error) {
	rest := strings.TrimSpace(text)
	if inner, ok := strings.CutPrefix(rest, "("); ok {
		rest = strings.TrimSuffix(inner, ")")
	}
	options := map[string]string{}
	for rest != "" {
		end, balanced := endOfOption(rest)
		name, value, hasValue := strings.Cut(rest[:end], "=")
		name, value, rest = strings.TrimSpace(name), strings.TrimSpace(value), rest[min(end+1, len(rest)):]
		switch earlier, repeated := options[name]; {
		case !balanced:
			return nil, Errorf(http.StatusBadRequest, "the option %.100q has a parenthesis without its partner", name)
		case name == "" && !hasValue:
		case name == "":
			return nil, Errorf(http.StatusBadRequest, "the option with the value %.100q has no name", value)
		case !hasValue:
			return nil, Errorf(http.StatusBadRequest, `the option %.100q has no value; options are like (a=b,c=d), and fields are joined by ";"`, name)
		case repeated && earlier != value:
			return nil, Errorf(http.StatusBadRequest, "the option %.100q has two values", name)
		default:
			options[name] = value
		}
	}
	return options, nil
}

// endOfOption finds the first comma outside parentheses, or the end.
func endOfOption(text string) (end int, balanced bool) {
	depth := 0
	for i := range len(text) {
		switch {
		case text[i] == '(':
			depth++
		case text[i] == ')' && depth == 0:
			return i, false
		case text[i] == ')':
			depth--
		case text[i] == ',' && depth == 0:
			return i, true
		}
	}
	return len(text), depth == 0
}

// checkWriteOptions refuses a write that a driver, which honours these options, would not do as the client asked.
func checkWriteOptions(text string, honoured []string) error {
	if name := dmi.UnhonouredRestraint(text, honoured); name != "" {
		return Errorf(http.StatusBadRequest, "the plugin does not honour the write option %s", name)
	}
	if len(honoured) == 0 {
		return nil
	}
	options, err := ParseOptions(text)
	if err != nil {
		return err
	}
	names := slices.Sorted(maps.Keys(options))
	for _, name := range names {
		if !slices.Contains(honoured, name) && name != "fields" && name != "depth" {
			return Errorf(http.StatusBadRequest, "there is no write option %.100q; the plugin takes %s", name, strings.Join(honoured, ", "))
		}
	}
	if name := dmi.UnhonouredRestraint(text, names); name != "" {
		return Errorf(http.StatusBadRequest, "%s is inside the value of another option; options are joined by commas", name)
	}
	return nil
}
