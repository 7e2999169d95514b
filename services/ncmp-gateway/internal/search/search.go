// Package search reads the body of an inventory search, which also serves as a targetQuery.
package search

import (
	"cmp"
	"encoding/json"
	"strings"

	"example.com/ncmp/internal/cpspath"
	"example.com/ncmp/internal/jsonbody"
	"example.com/ncmp/internal/problem"
	"example.com/ncmp/services/ncmp-gateway/internal/inventory"
	"example.com/ncmp/services/ncmp-gateway/internal/registrypath"
)

// maxSearchParameters bounds what a search costs for each handle.
const maxSearchParameters = 1000

// Audience says which conditions a search may have.
type Audience int

// ForClients is /ncmp, which shows nothing private. ForPlugins is /ncmpInventory.
const (
	ForClients Audience = iota
	ForPlugins
)

type searchBody struct {
	Conditions jsonbody.List[conditionBody] `json:"cmHandleQueryParameters"`
	// Deprecated by ONAP, which reads it only without the other.
	OldConditions jsonbody.List[conditionBody] `json:"conditions"`
}

type conditionBody struct {
	Name       string                                   `json:"conditionName"`
	OldName    string                                   `json:"name"`
	Parameters jsonbody.List[map[string]*jsonbody.Text] `json:"conditionParameters"`
}

// ParseTargets reads a search that picks targets. It takes no unknown member, since a misspelt one would pick them all.
func ParseTargets(body []byte) (inventory.Query, error) {
	query, err := Parse(body, ForClients)
	return query, cmp.Or(jsonbody.OnlyMembers(body, "cmHandleQueryParameters", "conditions"), err)
}

// CheckForWrite refuses a search that picks more devices than it seems to. Conditions that are all commented out in YAML leave a null.
func CheckForWrite(body []byte) error {
	var written searchBody
	_ = json.Unmarshal(body, &written) // ParseTargets has read it
	hasConditions := func(list jsonbody.List[conditionBody]) (found bool) {
		_ = list.Each("", func(conditionBody) error { found = true; return nil })
		return found
	}
	current, old := hasConditions(written.Conditions), hasConditions(written.OldConditions)
	switch isNull := string(written.Conditions.RawMessage) == "null" || string(written.OldConditions.RawMessage) == "null"; {
	case isNull && !current && !old:
		return invalidSearch("The conditions of a write's targetQuery are null. For every device, give {} or an empty list.")
	case current && old:
		return invalidSearch("A write's targetQuery has both cmHandleQueryParameters and conditions, of which only the first would count.")
	}
	return written.Conditions.EachWithText("", func(_ conditionBody, text []byte) error {
		return jsonbody.OnlyMembers(text, "conditionName", "name", "conditionParameters")
	})
}

// Parse reads a search, and ignores members that it does not know.
func Parse(body []byte, audience Audience) (inventory.Query, error) {
	var written searchBody
	if err := jsonbody.Decode(body, &written); err != nil {
		return inventory.Query{}, err
	}
	b := &queryBuilder{audience: audience}
	err := written.Conditions.Each("cmHandleQueryParameters", b.addCondition)
	if err == nil && b.parameters == 0 {
		err = written.OldConditions.Each("conditions", b.addCondition)
	}
	return b.query, err
}

type queryBuilder struct {
	audience              Audience
	query                 inventory.Query
	parameters, pathBytes int
}

func (b *queryBuilder) addCondition(condition conditionBody) error {
	name, before := cmp.Or(condition.Name, condition.OldName), b.parameters
	add := b.adderOf(name)
	if add == nil {
		return invalidSearch("Wrong 'conditionName': %.100s - please supply a valid name.", name)
	}
	err := condition.Parameters.Each("conditionParameters", func(parameter map[string]*jsonbody.Text) error {
		if b.parameters++; b.parameters > maxSearchParameters {
			return invalidSearch("A search takes at most %d condition parameters.", maxSearchParameters)
		}
		if len(parameter) > 1 {
			return invalidSearch("Too many names in one 'conditionsParameter' - please supply one name in one condition parameter.")
		}
		for key, value := range parameter {
			switch {
			case key == "":
				return invalidSearch("Missing 'conditionsParameterName' - please supply a valid name.")
			case value == nil:
				return invalidSearch("The value of %.100q is null.", key)
			}
			return add(key, string(*value))
		}
		return invalidSearch("Empty 'conditionsParameter' - please supply a valid condition parameter.")
	})
	if err == nil && b.parameters == before {
		return invalidSearch("Empty 'conditionsParameters' - please supply a valid condition parameter.")
	}
	return err
}

// adderOf is nil for a condition that the audience does not have.
func (b *queryBuilder) adderOf(condition string) func(key, value string) error {
	switch {
	case condition == "hasAllModules":
		return b.addModule
	case condition == "hasAllProperties":
		return propertyAdder(&b.query.Public)
	case condition == "cmHandleWithTrustLevel":
		return b.addTrustLevel
	case condition == "cmHandleWithCpsPath":
		return b.addPath
	case condition == "cmHandleWithText":
		return b.addText
	case condition == "hasAllAdditionalProperties" && b.audience == ForPlugins:
		return propertyAdder(&b.query.Private)
	case condition == "cmHandleWithDmiPlugin" && b.audience == ForPlugins:
		return b.addPlugin
	}
	return nil
}

func propertyAdder(to *[]inventory.Property) func(key, value string) error {
	return func(key, value string) error {
		*to = append(*to, inventory.Property{Name: key, Value: value})
		return nil
	}
}

func (b *queryBuilder) addModule(key, name string) error {
	if key != "moduleName" || name == "" {
		return invalidSearch("Wrong module condition property. - please supply a valid condition property.")
	}
	b.query.Modules = append(b.query.Modules, name)
	return nil
}

func (b *queryBuilder) addTrustLevel(_, level string) error {
	if level != inventory.TrustComplete && level != inventory.TrustNone {
		return invalidSearch("A trustLevel is COMPLETE or NONE.")
	}
	b.query.TrustLevels = append(b.query.TrustLevels, level)
	return nil
}

func (b *queryBuilder) addPlugin(key, url string) error {
	if key != "dmiPluginName" || url == "" {
		return invalidSearch(`cmHandleWithDmiPlugin takes {"dmiPluginName":"<the plugin's URL>"}.`)
	}
	b.query.Plugins = append(b.query.Plugins, url)
	return nil
}

func (b *queryBuilder) addText(key, text string) error {
	if key != "text" || text == "" {
		return invalidSearch(`cmHandleWithText takes {"text":"<a part of an id, alternate id or public property's value>"}.`)
	}
	b.query.Texts = append(b.query.Texts, strings.ToLower(text))
	return nil
}

func (b *queryBuilder) addPath(key, path string) error {
	switch b.pathBytes += len(path); {
	case key != "cpsPath":
		return invalidSearch(`Wrong CPS path condition property. - expecting "cpsPath" as the condition property.`)
	case strings.TrimSpace(path) == "":
		return invalidSearch("Wrong CPS path. - please supply a valid CPS path.")
	case b.pathBytes > cpspath.MaxBytes:
		return invalidSearch("The cps-paths of a search take at most %d bytes in all.", cpspath.MaxBytes)
	}
	selects, err := registrypath.Compile(path)
	if err != nil {
		return invalidSearch("The cps-path is wrong %v.", err)
	}
	b.query.Paths = append(b.query.Paths, selects)
	return nil
}

func invalidSearch(details string, args ...any) error {
	return problem.Invalid("Invalid Query Parameter.", details, args...)
}
