// Package placeholder puts a device's own values in the place of {{name}}, so that no value can change the structure around it.
package placeholder

import (
	"fmt"
	"net/url"
	"regexp"
	"slices"
	"strings"

	"github.com/go-json-experiment/json/jsontext"
	"github.com/tidwall/gjson"
)

// In JSON, this can only be inside a string.
var pattern = regexp.MustCompile(`\{\{ *([^{}"\\ ]+(?: +[^{}"\\ ]+)*) *\}\}`)

// AppendNames adds those that a text has, and that are not there yet.
func AppendNames(names []string, text string) []string {
	for _, match := range pattern.FindAllStringSubmatch(text, -1) {
		names = append(names, match[1])
	}
	slices.Sort(names)
	return slices.Compact(names)
}

// Values are one device's, by name.
type Values map[string]string

// Lookup takes each value from given, or else from a JSON object of public properties. It fails if both lack one.
func Lookup(names []string, given Values, properties string) (values Values, err error) {
	if len(names) > 0 {
		values = Values{}
	}
	for _, name := range names {
		value, found := given[name]
		if !found {
			property := gjson.Get(properties, gjson.Escape(name))
			if value = property.Str; !property.Exists() {
				return nil, fmt.Errorf("it lacks the public property %q", name)
			}
		}
		values[name] = value
	}
	return values, nil
}

func (v Values) fill(text string, encode func(string) string) string {
	return pattern.ReplaceAllStringFunc(text, func(match string) string { return encode(v[strings.Trim(match, "{} ")]) })
}

// InPath fills the keys of a RESTCONF path.
func (v Values) InPath(path string) string {
	return v.fill(path, url.PathEscape)
}

// InJSON fills strings. The modules then give each value its type.
func (v Values) InJSON(json string) string {
	return v.fill(json, func(value string) string {
		quoted, _ := jsontext.AppendQuote(nil, value) // bytes that are not UTF-8 become U+FFFD
		return string(quoted[1 : len(quoted)-1])
	})
}
