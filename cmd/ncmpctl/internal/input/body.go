package input

import (
	"bytes"
	"encoding/json"
	"errors"
	"io"
	"strings"

	"go.yaml.in/yaml/v3"
)

// IsJSON tells whether the text is meant as JSON. Read as YAML, its slips, such as curly quotes, would become data.
func (f File) IsJSON() bool {
	text := bytes.TrimSpace(f.Text)
	return strings.HasSuffix(strings.ToLower(f.Name), ".json") || bytes.HasPrefix(text, []byte("{")) || bytes.HasPrefix(text, []byte("["))
}

// Body returns JSON or YAML as compact JSON, with its order and its digits as they were written.
func (f File) Body() (json.RawMessage, error) {
	if f.IsJSON() {
		var compact bytes.Buffer
		if syntax, ok := errors.AsType[*json.SyntaxError](json.Unmarshal(f.Text, new(json.RawMessage))); ok {
			return nil, f.fault(f.lineAt(int(syntax.Offset)-1), "it is not JSON: %v", syntax)
		}
		err := json.Compact(&compact, f.Text)
		return compact.Bytes(), err
	}
	var root *yaml.Node
	for documents := yaml.NewDecoder(bytes.NewReader(f.Text)); ; {
		var document yaml.Node
		switch err := documents.Decode(&document); {
		case errors.Is(err, io.EOF) && (root == nil || root.Kind == yaml.ScalarNode):
			return nil, f.fault(0, "it holds no JSON or YAML object")
		case errors.Is(err, io.EOF):
			return f.appendNode(nil, root, 0)
		case err != nil:
			return nil, f.fault(0, "it is not YAML: %s", strings.TrimPrefix(err.Error(), "yaml: "))
		case document.Content[0].ShortTag() == "!!null":
		case root != nil:
			return nil, f.fault(document.Line, "a second YAML document starts; give one")
		default:
			root = document.Content[0]
		}
	}
}

func (f File) appendNode(to []byte, node *yaml.Node, depth int) (_ []byte, err error) {
	const maxDepth = 200
	if depth > maxDepth || len(to) > maxBytes {
		return nil, f.fault(node.Line, "it nests too deeply, or its aliases make it over %d MiB", maxBytes>>20)
	}
	switch node.Kind {
	case yaml.AliasNode:
		return f.appendNode(to, node.Alias, depth+1)
	case yaml.MappingNode:
		return f.appendMapping(to, node, depth)
	case yaml.SequenceNode:
		to = append(to, '[')
		for i, element := range node.Content {
			if i > 0 {
				to = append(to, ',')
			}
			if to, err = f.appendNode(to, element, depth+1); err != nil {
				return nil, err
			}
		}
		return append(to, ']'), nil
	default:
		return f.appendScalar(to, node)
	}
}

func (f File) appendMapping(to []byte, node *yaml.Node, depth int) (_ []byte, err error) {
	to = append(to, '{')
	seen := map[string]bool{}
	for i := 0; i < len(node.Content); i += 2 {
		key := node.Content[i]
		switch {
		case key.Kind != yaml.ScalarNode || key.ShortTag() == "!!merge":
			return nil, f.fault(key.Line, "a key must be plain text")
		case seen[key.Value]:
			return nil, f.fault(key.Line, "%q is given twice", key.Value)
		case i > 0:
			to = append(to, ',')
		}
		seen[key.Value] = true
		if to, err = f.appendNode(append(appendString(to, key.Value), ':'), node.Content[i+1], depth+1); err != nil {
			return nil, err
		}
	}
	return append(to, '}'), nil
}

func (f File) appendScalar(to []byte, node *yaml.Node) ([]byte, error) {
	tag, text := node.ShortTag(), node.Value
	switch tag {
	case "!!null":
		return append(to, "null"...), nil
	case "!!bool":
		text = strings.ToLower(text)
	case "!!int", "!!float":
	default:
		return appendString(to, text), nil
	}
	// 010 is 8 to YAML, 10 to a person, and often a key that is text.
	if !json.Valid([]byte(text)) {
		return nil, f.fault(node.Line, "%s could be a number or text; put it in quotes, or write the plain number", text)
	}
	return append(to, text...), nil
}

func appendString(to []byte, text string) []byte {
	buffer := bytes.NewBuffer(to)
	encoder := json.NewEncoder(buffer)
	encoder.SetEscapeHTML(false)
	_ = encoder.Encode(text) // a string always encodes
	return bytes.TrimSuffix(buffer.Bytes(), []byte("\n"))
}
