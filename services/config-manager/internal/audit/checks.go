// Package audit holds a device's data against a baseline's checks. It does no I/O.
package audit

import (
	"encoding/json"
	"fmt"
	"slices"
	"strings"

	"github.com/tidwall/gjson"

	"example.com/ncmp/internal/jsonbody"
	"example.com/ncmp/internal/placeholder"
	"example.com/ncmp/internal/problem"
	"example.com/ncmp/pkg/yang/apipath"
	"example.com/ncmp/services/config-manager/internal/document"
)

const (
	// MaxBytes bounds the checks of one audit, and so what they cost for each device.
	MaxBytes = 1 << 20
	// anyKey stands for every value of a key.
	anyKey = "*"
)

// Checks are what a baseline asks of each device.
type Checks struct {
	rules  []rule
	ignore [][]apipath.Segment
	// properties are the names in its placeholders.
	properties []string
}

// A rule has exactly one of the members after Resource.
type rule struct {
	Resource     string          `json:"resource"`
	MustHave     json.RawMessage `json:"mustHave"`
	MustBe       json.RawMessage `json:"mustBe"`
	MustNotHave  json.RawMessage `json:"mustNotHave"`
	MustNotExist bool            `json:"mustNotExist"`
}

func (r rule) pattern() json.RawMessage {
	return slices.Concat(r.MustHave, r.MustBe, r.MustNotHave)
}

// Parse reads an object with rules and ignore. It fails with a *problem.Problem.
func Parse(body []byte) (*Checks, error) {
	if len(body) > MaxBytes {
		return nil, problem.TooLarge("The rules are too large", "An audit's rules take at most %d bytes.", MaxBytes)
	}
	var written struct {
		Rules  jsonbody.List[rule] `json:"rules"`
		Ignore []string            `json:"ignore"`
	}
	if err := jsonbody.Decode(body, &written); err != nil {
		return nil, err
	}
	c := &Checks{}
	if err := written.Rules.EachWithText("rules", c.add); err != nil {
		return nil, err
	}
	if len(c.rules) == 0 {
		return nil, jsonbody.Invalid("An audit needs rules.")
	}
	for _, text := range written.Ignore {
		path, err := apipath.Parse(text)
		if err != nil || len(path) == 0 {
			return nil, jsonbody.Invalid("ignore takes the names of nodes, and paths to them; %.100q is neither.", text)
		}
		c.ignore = append(c.ignore, path)
	}
	return c, nil
}

func (c *Checks) add(r rule, text []byte) error {
	if err := jsonbody.OnlyMembers(text, "resource", "mustHave", "mustBe", "mustNotHave", "mustNotExist"); err != nil {
		return err
	}
	number, demands := len(c.rules)+1, 0
	for _, given := range []bool{r.MustHave != nil, r.MustBe != nil, r.MustNotHave != nil, r.MustNotExist} {
		if given {
			demands++
		}
	}
	path, err := apipath.Parse(r.Resource)
	switch {
	case demands != 1 || string(r.pattern()) == "null":
		return jsonbody.Invalid("Rule %d needs exactly one of mustHave, mustBe, mustNotHave and mustNotExist.", number)
	case err != nil:
		return jsonbody.Invalid("The resource of rule %d is wrong: %v.", number, err)
	case r.Resource == "", len(path) == 0 && r.MustNotExist:
		return jsonbody.Invalid("Rule %d needs a resource, such as radio:node/cell=1.", number)
	case len(path) == 0 && !gjson.ParseBytes(r.pattern()).IsObject():
		return jsonbody.Invalid("Rule %d is for the root, and so needs an object.", number)
	}
	c.properties = placeholder.AppendNames(c.properties, r.Resource+" "+string(r.pattern()))
	if len(path) > 0 {
		c.rules = append(c.rules, r)
		return nil
	}
	// Each part is checked by itself, so a rule for the root is one for each node that it names.
	for name, value := range gjson.ParseBytes(r.pattern()).ForEach {
		if _, err := apipath.Parse(name.Str); err != nil || strings.ContainsAny(name.Str, "/=") || name.Str == "" {
			return jsonbody.Invalid("Rule %d names %.100q, which cannot be a node.", number, name.Str)
		}
		wrapped := fmt.Sprintf("{%s:%s}", name.Raw, value.Raw)
		c.rules = append(c.rules, r.with(name.Str, func(string) string { return wrapped }))
	}
	return nil
}

// with returns the rule for another resource, with its pattern changed.
func (r rule) with(resource string, change func(string) string) rule {
	r.Resource = resource
	for _, pattern := range []*json.RawMessage{&r.MustHave, &r.MustBe, &r.MustNotHave} {
		if *pattern != nil {
			*pattern = json.RawMessage(change(string(*pattern)))
		}
	}
	return r
}

// UsesProperties tells whether any rule has a placeholder.
func (c *Checks) UsesProperties() bool {
	return len(c.properties) > 0
}

// ValuesOf reads a JSON object of properties, and fails if it lacks one.
func (c *Checks) ValuesOf(properties string) (placeholder.Values, error) {
	return placeholder.Lookup(c.properties, nil, properties)
}

// ignores holds at and below a path that is to be ignored. One that is a single name counts at any depth.
func (c *Checks) ignores(path document.Path) bool {
	return slices.ContainsFunc(c.ignore, func(ignored []apipath.Segment) bool {
		if len(ignored) == 1 {
			return slices.ContainsFunc(path, func(s apipath.Segment) bool { return covers(ignored[0], s) })
		}
		return len(ignored) <= len(path) && slices.EqualFunc(ignored, path[:len(ignored)], covers)
	})
}

func covers(wanted, s apipath.Segment) bool {
	return wanted.Name == s.Name && picks(wanted.Keys, s.Keys)
}

// picks takes a key that is left out for anyKey.
func picks(wanted, keys []string) bool {
	return len(wanted) <= len(keys) && slices.EqualFunc(wanted, keys[:len(wanted)], func(w, key string) bool { return w == anyKey || w == key })
}
