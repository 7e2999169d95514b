package xmlscan

import (
	"strconv"
	"strings"
	"unicode/utf8"
)

var entities = map[string]rune{"lt": '<', "gt": '>', "amp": '&', "quot": '"', "apos": '\''}

func normalizeNewlines(text string) string {
	if strings.IndexByte(text, '\r') < 0 {
		return text
	}
	return strings.ReplaceAll(strings.ReplaceAll(text, "\r\n", "\n"), "\r", "\n")
}

func (s *Scanner) unescape(text string) string {
	text = normalizeNewlines(text)
	if strings.IndexByte(text, '&') < 0 {
		return text
	}
	var plain strings.Builder
	plain.Grow(len(text))
	for {
		before, after, found := strings.Cut(text, "&")
		plain.WriteString(before)
		if !found {
			return plain.String()
		}
		reference, rest, closed := strings.Cut(after, ";")
		character, known := resolveReference(reference)
		if !closed || !known {
			s.fail("unknown entity %.16q", reference)
			return ""
		}
		plain.WriteRune(character)
		text = rest
	}
}

func resolveReference(reference string) (rune, bool) {
	digits, numeric := strings.CutPrefix(reference, "#")
	if !numeric {
		character, known := entities[reference]
		return character, known
	}
	base := 10
	if hex, ok := strings.CutPrefix(digits, "x"); ok {
		digits, base = hex, 16
	}
	code, err := strconv.ParseUint(digits, base, 31)
	return rune(code), err == nil && utf8.ValidRune(rune(code))
}
