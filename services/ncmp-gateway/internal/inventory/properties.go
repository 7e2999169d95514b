package inventory

import (
	"encoding/json"
	"iter"
	"maps"

	"example.com/ncmp/internal/plainjson"
)

// Properties are a compact JSON object of strings, sorted by name. As text they
// take a fraction of a map's memory, and go into answers and rows as they are.
type Properties string

const noProperties Properties = "{}"

// All yields each name and value. It allocates only for text with escapes.
func (p Properties) All() iter.Seq2[string, string] {
	return func(yield func(string, string) bool) {
		for rest := string(p); len(rest) > len(noProperties); {
			var name, value string
			name, rest = cutString(rest[1:])  // after { or ,
			value, rest = cutString(rest[1:]) // after :
			if !yield(name, value) {
				return
			}
		}
	}
}

// cutString splits off the JSON string that text starts with.
func cutString(text string) (value, rest string) {
	end, escaped := 1, false
	for ; text[end] != '"'; end++ {
		if text[end] == '\\' {
			end, escaped = end+1, true
		}
	}
	if escaped {
		return unquote(text[:end+1]), text[end+1:]
	}
	return text[1:end], text[end+1:]
}

func unquote(quoted string) (value string) {
	_ = json.Unmarshal([]byte(quoted), &value) // encoding/json wrote it
	return value
}

// Map returns a copy that the caller may change.
func (p Properties) Map() map[string]string {
	return maps.Collect(p.All())
}

func (p Properties) has(wanted Property) bool {
	for name, value := range p.All() {
		if name == wanted.Name {
			return value == wanted.Value
		}
	}
	return false
}

// with makes changes, in which nil deletes.
func (p Properties) with(changes map[string]*string) Properties {
	if len(changes) == 0 {
		return p
	}
	properties := p.Map()
	for name, value := range changes {
		if value == nil {
			delete(properties, name)
		} else {
			properties[name] = *value
		}
	}
	return propertiesOf(properties)
}

func propertiesOf(properties map[string]string) Properties {
	if len(properties) == 0 {
		return noProperties
	}
	return Properties(plainjson.Bytes(properties))
}
