package yang

import (
	"errors"
	"fmt"
	"iter"
	"strings"

	goyang "github.com/openconfig/goyang/pkg/yang"
)

// A statement is a YANG statement as it was written.
//
// Only goyang's parser is used, not its resolved tree. That tree has no order, ignores if-feature,
// refuses a uses with two augments, and fails as a whole when one module is faulty.
type statement struct {
	keyword, argument string
	parent            *statement
	children          []*statement
	file              *file
}

// first returns the first substatement with the keyword, or nil.
func (s *statement) first(keyword string) *statement {
	for _, child := range s.children {
		if child.keyword == keyword {
			return child
		}
	}
	return nil
}

// value returns the argument of the first substatement with the keyword.
func (s *statement) value(keyword string) string {
	if child := s.first(keyword); child != nil {
		return child.argument
	}
	return ""
}

func (s *statement) all(keyword string) iter.Seq[*statement] {
	return func(yield func(*statement) bool) {
		for _, child := range s.children {
			if child.keyword == keyword && !yield(child) {
				return
			}
		}
	}
}

func (s *statement) errorf(format string, args ...any) error {
	return fmt.Errorf("%s %.200q in %s: %s", s.keyword, s.argument, s.file.Name, fmt.Sprintf(format, args...))
}

// parseStatements parses the text of one module or submodule.
func parseStatements(text string, in *file) (*statement, error) {
	if len(text) > maxModuleSize {
		return nil, fmt.Errorf("the text is longer than %d bytes", maxModuleSize)
	}
	text, err := prepare(text)
	if err != nil {
		return nil, err
	}
	parsed, err := goyang.Parse(text, "line")
	if err != nil {
		first, _, _ := strings.Cut(err.Error(), "\n")
		return nil, fmt.Errorf("%.300s", strings.Replace(first, "line:", "line ", 1))
	}
	if len(parsed) != 1 || parsed[0].Keyword != "module" && parsed[0].Keyword != "submodule" {
		return nil, errors.New("the text is not one module or submodule")
	}
	return convert(parsed[0], nil, in), nil
}

// convert copies the strings that it keeps, so that a schema does not hold on to whole texts.
func convert(parsed *goyang.Statement, parent *statement, in *file) *statement {
	s := &statement{keyword: parsed.Keyword, argument: strings.Clone(parsed.Argument), parent: parent, file: in}
	for _, child := range parsed.SubStatements() {
		if child.Keyword != "description" && child.Keyword != "reference" && !strings.Contains(child.Keyword, ":") {
			s.children = append(s.children, convert(child, s, in))
		}
	}
	return s
}

// prepare makes a text fit for goyang, which recurses without a limit, and refuses both a byte
// order mark and the stray backslashes that YANG 1.0 allows in double quotes.
func prepare(text string) (string, error) {
	text = strings.ReplaceAll(strings.TrimPrefix(text, "\uFEFF"), "\r\n", "\n")
	var out strings.Builder
	out.Grow(len(text))
	for depth := 0; text != ""; {
		length := 1
		switch {
		case text[0] == '"':
			text = copyQuoted(&out, text)
			continue
		case text[0] == '\'':
			length = through(text, "'")
		case strings.HasPrefix(text, "//"):
			length = through(text, "\n")
		case strings.HasPrefix(text, "/*"):
			length = through(text, "*/")
		case text[0] == '}':
			depth = max(depth-1, 0)
		case text[0] == '{':
			if depth++; depth > maxNesting {
				return "", fmt.Errorf("statements nest deeper than %d", maxNesting)
			}
		default:
			if length = strings.IndexAny(text, " \t\r\n;\"'{}"); length < 0 {
				length = len(text)
			}
			length = max(length, 1)
		}
		out.WriteString(text[:length])
		text = text[length:]
	}
	return out.String(), nil
}

// through returns the length of text up to the end of the first closing after its first byte.
func through(text, closing string) int {
	if at := strings.Index(text[1:], closing); at >= 0 {
		return 1 + at + len(closing)
	}
	return len(text)
}

// copyQuoted copies the double-quoted string that text begins with, and returns the rest.
func copyQuoted(out *strings.Builder, text string) string {
	out.WriteByte('"')
	for i := 1; i < len(text); i++ {
		out.WriteByte(text[i])
		switch {
		case text[i] == '"':
			return text[i+1:]
		case text[i] != '\\':
		case i+1 < len(text) && strings.IndexByte(`nt"\`, text[i+1]) >= 0:
			i++
			out.WriteByte(text[i])
		default:
			out.WriteByte('\\')
		}
	}
	return ""
}
