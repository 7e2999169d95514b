// Package xmlscan walks the elements of an XML document. Unlike encoding/xml, it allocates nothing
// for an element, and resolves the prefixes that YANG values use in their text.
package xmlscan

import (
	"fmt"
	"strings"
)

// The limits of a document.
const (
	MaxDepth    = 256
	MaxPrefixes = 1024 // declared and in scope at one element
)

// A Scanner is positioned inside an element, or at first before the root. Its first error is final.
type Scanner struct {
	// The name of the element that Next last entered.
	Namespace, Name string

	document string
	at       int
	err      error
	open     []element
	prefixes []binding
	text     string
	joined   []byte // the text, when it came in several pieces
	empty    bool   // the open element was written <name/>
	left     bool   // the last of open has ended, and is kept so that its prefixes still resolve
}

type element struct {
	tag              string
	defaultNamespace string
	outerPrefixes    int
}

type binding struct{ prefix, namespace string }

// New returns a scanner whose strings share the document's memory.
func New(document string) *Scanner {
	return &Scanner{
		document: strings.TrimPrefix(document, "\uFEFF"),
		open:     make([]element, 1, 16),
	}
}

// Err returns what stopped the scanner, if anything did.
func (s *Scanner) Err() error { return s.err }

// Depth counts the elements that the scanner is inside.
func (s *Scanner) Depth() int {
	if s.left {
		return len(s.open) - 2
	}
	return len(s.open) - 1
}

// Next enters the next child of the current element. If there is none, it leaves the current
// element and returns false.
func (s *Scanner) Next() bool {
	if s.left {
		last := len(s.open) - 1
		s.prefixes, s.open, s.left = s.prefixes[:s.open[last].outerPrefixes], s.open[:last], false
	}
	s.text, s.joined = "", s.joined[:0]
	if s.empty {
		s.empty, s.left = false, true
		return false
	}
	for s.err == nil {
		rest := s.document[s.at:]
		length := strings.IndexByte(rest, '<')
		if length < 0 || length == len(rest)-1 {
			if length >= 0 || len(s.open) > 1 {
				s.fail("the document ends early")
			}
			return false
		}
		if length > 0 {
			s.addText(s.unescape(rest[:length]))
			s.at, rest = s.at+length, rest[length:]
		}
		switch {
		case rest[1] == '/':
			s.endTag()
			return false
		case rest[1] == '?':
			s.between("<?", "?>")
		case rest[1] != '!':
			s.startTag()
			return s.err == nil
		case strings.HasPrefix(rest, "<!--"):
			s.between("<!--", "-->")
		case strings.HasPrefix(rest, "<![CDATA["):
			s.addText(normalizeNewlines(s.between("<![CDATA[", "]]>")))
		default:
			s.fail("a document type declaration is not allowed")
		}
	}
	return false
}

// Skip leaves the current element, passing over its remaining children.
func (s *Scanner) Skip() {
	for s.Next() {
		s.Skip()
	}
}

// Text returns the character data before the end tag of the element that was just left.
func (s *Scanner) Text() string {
	if len(s.joined) > 0 {
		return string(s.joined)
	}
	return s.text
}

// Resolve returns the namespace of a prefix, or of none, at the element just entered or left.
// It is empty if the prefix is not declared.
func (s *Scanner) Resolve(prefix string) string {
	if prefix == "" {
		return s.open[len(s.open)-1].defaultNamespace
	}
	for i := len(s.prefixes) - 1; i >= 0; i-- {
		if s.prefixes[i].prefix == prefix {
			return s.prefixes[i].namespace
		}
	}
	return ""
}

func (s *Scanner) addText(piece string) {
	switch {
	case s.text == "":
		s.text = piece
	case len(s.joined) == 0:
		s.joined = append(append(s.joined, s.text...), piece...)
	default:
		s.joined = append(s.joined, piece...)
	}
}

func (s *Scanner) startTag() {
	if len(s.open) > MaxDepth {
		s.fail("elements nest deeper than %d", MaxDepth)
		return
	}
	s.at++
	entered := element{tag: s.name(), defaultNamespace: s.Resolve(""), outerPrefixes: len(s.prefixes)}
	for s.err == nil && !s.accept('>') {
		if s.accept('/') {
			s.expect('>')
			s.empty = s.err == nil
			break
		}
		s.attribute(&entered)
	}
	s.open = append(s.open, entered)
	s.Namespace, s.Name = entered.defaultNamespace, entered.tag
	if colon := strings.IndexByte(entered.tag, ':'); colon >= 0 {
		s.Namespace, s.Name = s.Resolve(entered.tag[:colon]), entered.tag[colon+1:]
	}
}

// attribute reads one attribute, and keeps it only if it declares a namespace.
func (s *Scanner) attribute(of *element) {
	name := s.name()
	s.expect('=')
	quote := "'"
	if !s.accept('\'') {
		quote = `"`
		s.expect('"')
	}
	value := s.between("", quote)
	if name == "xmlns" {
		of.defaultNamespace = s.unescape(value)
	} else if prefix, ok := strings.CutPrefix(name, "xmlns:"); ok {
		if len(s.prefixes) == MaxPrefixes {
			s.fail("more than %d prefixes are in scope", MaxPrefixes)
		}
		s.prefixes = append(s.prefixes, binding{prefix, s.unescape(value)})
	}
}

func (s *Scanner) endTag() {
	s.at += len("</")
	if tag := s.name(); tag != s.open[len(s.open)-1].tag {
		s.fail("unexpected end tag %.64q", tag)
	}
	s.expect('>')
	s.left = s.err == nil
}

var endsName = [256]bool{' ': true, '\t': true, '\r': true, '\n': true, '/': true, '>': true, '<': true, '=': true, '"': true, '\'': true, '&': true}

func (s *Scanner) name() string {
	start, end := s.at, s.at
	for end < len(s.document) && !endsName[s.document[end]] {
		end++
	}
	if end == start {
		s.fail("expected a name")
	}
	s.at = end
	return s.document[start:end]
}

// accept passes over white space, and then over c if that comes next.
func (s *Scanner) accept(c byte) bool {
	for ; s.at < len(s.document); s.at++ {
		switch s.document[s.at] {
		case c:
			s.at++
			return true
		case ' ', '\t', '\r', '\n':
		default:
			return false
		}
	}
	return false
}

func (s *Scanner) expect(c byte) {
	if !s.accept(c) {
		s.fail("expected %q", c)
	}
}

func (s *Scanner) between(opening, closing string) string {
	inside, _, found := strings.Cut(s.document[s.at+len(opening):], closing)
	if !found {
		s.fail("expected %s", closing)
		return ""
	}
	s.at += len(opening) + len(inside) + len(closing)
	return inside
}

func (s *Scanner) fail(format string, args ...any) {
	if s.err == nil {
		s.err = fmt.Errorf("XML at byte %d: %s", s.at, fmt.Sprintf(format, args...))
	}
}
