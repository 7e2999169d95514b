package netconf

import (
	"bytes"
	"encoding/xml"
	"errors"
	"fmt"
	"iter"
	"strings"
)

const (
	maxDepth    = 256
	maxElements = 1_000_000
)

// Element is a node of a protocol message, such as a hello or a notification. A device's data is read by package yang.
// The methods of a nil Element give empty results, so a lookup can be chained.
type Element struct {
	Name     xml.Name
	Children []*Element

	attributes []xml.Attr
	text       []byte
	parent     *Element
}

// ParseElement reads a whole message.
func ParseElement(message []byte) (*Element, error) {
	return parseElement(message, false)
}

// parseElement stops after the root's start tag, if so asked.
func parseElement(message []byte, startTagOnly bool) (*Element, error) {
	decoder := xml.NewDecoder(bytes.NewReader(bytes.TrimSpace(message)))
	var open *Element
	for depth, count := 0, 0; ; {
		token, err := decoder.Token()
		if err != nil {
			return nil, fmt.Errorf("the device's message is not well-formed XML: %s", err.Error()) // not wrapped, or its EOF would pass for the stream's
		}
		switch token := token.(type) {
		case xml.StartElement:
			depth, count = depth+1, count+1
			if depth > maxDepth || count > maxElements {
				return nil, errors.New("the device's message is nested too deeply, or has too many elements")
			}
			child := &Element{Name: token.Name, attributes: token.Attr, parent: open}
			if startTagOnly {
				return child, nil
			}
			if open != nil {
				open.Children = append(open.Children, child)
			}
			open = child
		case xml.CharData:
			if open != nil {
				open.text = append(open.text, token...)
			}
		case xml.EndElement:
			if open.parent == nil {
				return open, nil
			}
			open, depth = open.parent, depth-1
		}
	}
}

// All yields the children of a name, in whatever namespace.
func (e *Element) All(name string) iter.Seq[*Element] {
	return func(yield func(*Element) bool) {
		if e == nil {
			return
		}
		for _, child := range e.Children {
			if child.Name.Local == name && !yield(child) {
				return
			}
		}
	}
}

// Child is the first of All, or nil.
func (e *Element) Child(name string) *Element {
	for child := range e.All(name) {
		return child
	}
	return nil
}

// Text is without the white space around it.
func (e *Element) Text() string {
	if e == nil {
		return ""
	}
	return strings.TrimSpace(string(e.text))
}

// Attribute is the value of one without a namespace.
func (e *Element) Attribute(name string) string {
	return e.attribute(xml.Name{Local: name})
}

// Namespace is what a prefix stands for in the element's text, or empty.
func (e *Element) Namespace(prefix string) string {
	for ; e != nil; e = e.parent {
		if namespace := e.attribute(xml.Name{Space: "xmlns", Local: prefix}); namespace != "" {
			return namespace
		}
	}
	return ""
}

func (e *Element) attribute(name xml.Name) string {
	for _, attribute := range e.attributes {
		if attribute.Name == name {
			return attribute.Value
		}
	}
	return ""
}

// escape makes text safe as an element's content.
func escape(text string) string {
	var escaped strings.Builder
	_ = xml.EscapeText(&escaped, []byte(text)) // a Builder never fails
	return escaped.String()
}
