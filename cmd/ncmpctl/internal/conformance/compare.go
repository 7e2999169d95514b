package conformance

import (
	"encoding/json"
	"fmt"
	"reflect"
	"strings"
)

func sameJSON(a, b []byte) bool {
	var first, second any
	return json.Unmarshal(a, &first) == nil && json.Unmarshal(b, &second) == nil && reflect.DeepEqual(first, second)
}

// holdsValues tells whether each leaf of part is somewhere in whole, under the same name.
func holdsValues(whole, part []byte) bool {
	has := leaves(whole)
	for leaf := range leaves(part) {
		if !has[leaf] {
			return false
		}
	}
	return true
}

// leaves drops module prefixes, and takes 1 and "1" for one value, as YANG's JSON writes wide numbers as text.
func leaves(body []byte) map[[2]string]bool {
	found := map[[2]string]bool{}
	var visit func(name string, value any)
	visit = func(name string, value any) {
		switch value := value.(type) {
		case map[string]any:
			for member, child := range value {
				visit(member[strings.IndexByte(member, ':')+1:], child)
			}
		case []any:
			for _, entry := range value {
				visit(name, entry)
			}
		default:
			found[[2]string{name, fmt.Sprint(value)}] = true
		}
	}
	var root any
	decoder := json.NewDecoder(strings.NewReader(string(body)))
	if decoder.UseNumber(); decoder.Decode(&root) == nil {
		visit("", root)
	}
	return found
}
