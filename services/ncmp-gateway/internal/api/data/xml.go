package data

import (
	"bytes"
	"encoding/json"
	"encoding/xml"
	"errors"
	"io"
	"strings"

	"example.com/ncmp/internal/jsonbody"
	"example.com/ncmp/internal/problem"
)

const (
	// A tree takes many times the memory of its text, which the budget does not count.
	maxXMLBytes = 1 << 20
	maxXMLDepth = 100
)

// An element keeps its members in the order of their first mention, since a list's keys come first.
type element struct {
	names   []string
	members map[string][]*element
	text    []byte
}

// xmlToJSON converts a patch as ONAP's JSON library does: the root's name is dropped,
// attributes and elements become members, repeated ones an array, and every value a string.
func xmlToJSON(body []byte) ([]byte, error) {
	if len(body) > maxXMLBytes {
		return nil, problem.TooLarge("The request body is too large", "One in XML takes at most %d bytes. Send JSON.", maxXMLBytes)
	}
	document := &element{}
	open := []*element{document}
	for decoder := xml.NewDecoder(bytes.NewReader(body)); ; {
		token, err := decoder.Token()
		if errors.Is(err, io.EOF) {
			break
		} else if err != nil {
			return nil, jsonbody.Invalid("It is neither JSON nor XML: %v.", err)
		}
		switch token := token.(type) {
		case xml.StartElement:
			if open = append(open, open[len(open)-1].start(token)); len(open) > maxXMLDepth {
				return nil, jsonbody.Invalid("Its XML is nested more than %d deep.", maxXMLDepth)
			}
		case xml.EndElement:
			open = open[:len(open)-1]
		case xml.CharData:
			open[len(open)-1].text = append(open[len(open)-1].text, token...)
		}
	}
	if len(document.names) != 1 || len(document.members[document.names[0]]) != 1 || len(bytes.TrimSpace(document.text)) > 0 {
		return nil, jsonbody.Invalid("It is neither JSON nor XML with one root element.")
	}
	return document.members[document.names[0]][0].appendObject(nil), nil
}

func (e *element) start(token xml.StartElement) *element {
	child := &element{}
	for _, attribute := range token.Attr {
		if attribute.Name.Space != "xmlns" && attribute.Name.Local != "xmlns" {
			child.add(attribute.Name.Local, &element{text: []byte(attribute.Value)})
		}
	}
	e.add(token.Name.Local, child)
	return child
}

func (e *element) add(name string, member *element) {
	if e.members == nil {
		e.members = map[string][]*element{}
	}
	if e.members[name] == nil {
		e.names = append(e.names, name)
	}
	e.members[name] = append(e.members[name], member)
}

func (e *element) appendValue(to []byte) []byte {
	if e.names == nil {
		return appendString(to, string(e.text))
	}
	return e.appendObject(to)
}

// appendObject gives text that stands beside members the name "".
func (e *element) appendObject(to []byte) []byte {
	if strings.TrimSpace(string(e.text)) != "" {
		e.add("", &element{text: e.text})
	}
	to = append(to, '{')
	for _, name := range e.names {
		to = append(appendString(to, name), ':')
		if members := e.members[name]; len(members) == 1 {
			to = members[0].appendValue(to)
		} else {
			to = append(to, '[')
			for _, member := range members {
				to = append(member.appendValue(to), ',')
			}
			to[len(to)-1] = ']'
		}
		to = append(to, ',')
	}
	return append(bytes.TrimSuffix(to, []byte(",")), '}')
}

func appendString(to []byte, text string) []byte {
	quoted, _ := json.Marshal(text) // strings always encode
	return append(to, quoted...)
}
