package input

import (
	"bytes"
	"encoding/json"
	"errors"
	"slices"
	"strings"

	"github.com/go-json-experiment/json/jsontext"
	"github.com/tidwall/gjson"
)

// IsJSON tells whether the text is meant as JSON. Read as YAML, its slips, such as curly quotes, would become data.
func (f File) IsJSON() bool {
	text := bytes.TrimSpace(f.Text)
	return strings.HasSuffix(strings.ToLower(f.Name), ".json") || bytes.HasPrefix(text, []byte("{")) || bytes.HasPrefix(text, []byte("["))
}

// Body returns JSON or YAML as compact JSON, with its order and its digits as they were written.
func (f File) Body() (json.RawMessage, error) {
	if !f.IsJSON() {
		return f.yamlAsJSON()
	}
	if syntax, ok := errors.AsType[*json.SyntaxError](json.Unmarshal(f.Text, new(json.RawMessage))); ok {
		return nil, f.fault(f.lineAt(int(syntax.Offset)-1), "it is not JSON: %v", syntax)
	}
	if repeat, ok := errors.AsType[*jsontext.SyntacticError](jsontext.NewDecoder(bytes.NewBuffer(f.Text), jsontext.AllowInvalidUTF8(true)).SkipValue()); ok {
		return nil, f.fault(f.lineAt(int(repeat.ByteOffset)), "%q is given twice", repeat.JSONPointer.LastToken())
	}
	var compact bytes.Buffer
	err := json.Compact(&compact, f.Text)
	return compact.Bytes(), err
}

// Registration is Body for a registration. It refuses a member that the gateway would pass over, as ONAP's plugins need it to.
func (f File) Registration() (json.RawMessage, error) {
	body, err := f.Body()
	if err != nil {
		return nil, err
	}
	only := func(object gjson.Result, names ...string) {
		object.ForEach(func(name, _ gjson.Result) bool {
			if object.IsObject() && err == nil && !slices.Contains(names, name.Str) {
				err = f.fault(0, "%.100q is unknown; the members there are %s", name.Str, strings.Join(names, ", "))
			}
			return err == nil
		})
	}
	registration := gjson.ParseBytes(body)
	only(registration, "dmiPlugin", "dmiDataPlugin", "dmiModelPlugin", "dmiDatajobsReadPlugin", "dmiDatajobsWritePlugin",
		"createdCmHandles", "updatedCmHandles", "removedCmHandles", "upgradedCmHandles")
	only(registration.Get("upgradedCmHandles"), "cmHandles", "moduleSetTag")
	for _, handle := range append(registration.Get("createdCmHandles").Array(), registration.Get("updatedCmHandles").Array()...) {
		only(handle, "cmHandle", "alternateId", "moduleSetTag", "dataProducerIdentifier", "trustLevel", "publicCmHandleProperties", "cmHandleProperties")
	}
	return body, err
}
