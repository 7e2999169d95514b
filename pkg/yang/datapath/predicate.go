package datapath

import (
	"strings"

	"example.com/ncmp/pkg/yang/apipath"
)

// predicate reads what follows a "[", such as @a='1' and b=2], into a step. It adds nothing of one with anything but equalities.
func (r *reader) predicate(s *Step) {
	start, keys := r.text, s.Keys
	if index := strings.TrimSpace(r.until("=]")); index != "" && strings.Trim(index, "0123456789") == "" && r.skip("]") {
		if s.Index = index; r.filter {
			r.doubt("the position [%.20s] is ignored, so every entry matches", index)
		}
		return
	}
	for r.text = start; ; {
		key, understood := r.equality()
		if keys = append(keys, key); understood && r.skip("]") {
			s.Keys = keys
			return
		}
		if !understood || !r.skip("and ") {
			break
		}
	}
	// What was read stays read, which keeps the cost linear.
	end := max(closingBracket(start), len(start)-len(r.text))
	if end == len(start) {
		r.text = ""
		r.doubt("a bracket or a quote in [%.80s is not closed", start)
		return
	}
	r.text = start[end+1:]
	r.doubt("the condition [%.80s] is ignored, since only key=value is compared", start[:end])
}

func (r *reader) equality() (key Key, understood bool) {
	name := strings.TrimSpace(r.until("=]'\""))
	if !r.instance {
		name = strings.TrimPrefix(name, "@")
	}
	module, local, qualified := strings.Cut(name, ":")
	if key.Name = name; qualified && apipath.IsIdentifier(module) {
		key.Name = local
	}
	if key.Name != "." && !apipath.IsIdentifier(key.Name) || !r.skip("=") {
		return key, false
	}
	if r.text = strings.TrimLeft(r.text, " \t\r\n"); r.text != "" && (r.text[0] == '\'' || r.text[0] == '"') {
		key.Value, understood = r.quoted()
	} else if !r.instance {
		key.Value, understood = r.unquoted()
	}
	return key, understood
}

// quoted reads a literal. XPath has no escapes, and devices write keys with quotes in them
// regardless. So a literal ends at the first of its quotes that can end one.
func (r *reader) quoted() (value string, closed bool) {
	for i := 1; i < len(r.text); i++ {
		if r.text[i] != r.text[0] {
			continue
		}
		after := strings.TrimLeft(r.text[i+1:], " \t")
		if strings.HasPrefix(after, "]") || !r.instance && startsWithOperator(after) {
			value, r.text = r.text[1:i], after
			return value, true
		}
	}
	r.text = ""
	return "", false
}

// unquoted reads a number, or a key as gNMI writes it, with a backslash before a bracket.
func (r *reader) unquoted() (value string, closed bool) {
	var text []byte
	for i := 0; i < len(r.text); i++ {
		if c := r.text[i]; c == ']' || c == ' ' && startsWithOperator(r.text[i+1:]) {
			r.text = strings.TrimPrefix(r.text[i:], " ")
			return strings.TrimSpace(string(text)), true
		} else if c == '\\' && i+1 < len(r.text) && (r.text[i+1] == ']' || r.text[i+1] == '\\') {
			i++
		}
		text = append(text, r.text[i])
	}
	r.text = ""
	return "", false
}

func startsWithOperator(text string) bool {
	return strings.HasPrefix(text, "and ") || strings.HasPrefix(text, "or ")
}

// closingBracket finds the end of the predicate whose inside text starts with, or else of text.
func closingBracket(text string) int {
	var quote byte
	for i, depth := 0, 1; i < len(text); i++ {
		switch c := text[i]; {
		case quote != 0:
			if c == quote {
				quote = 0
			}
		case c == '\'' || c == '"':
			quote = c
		case c == '[':
			depth++
		case c == ']':
			if depth--; depth == 0 {
				return i
			}
		}
	}
	return len(text)
}
