package xmlscan

import (
	"encoding/xml"
	"errors"
	"io"
	"strings"
	"testing"

	"github.com/stretchr/testify/assert"
	"github.com/stretchr/testify/require"
)

// transcript gives each element as name(children text), with the text before its end tag.
func transcript(s *Scanner, name func(*Scanner) string) string {
	var out strings.Builder
	for s.Next() {
		out.WriteString(name(s) + "(" + transcript(s, name))
		out.WriteString(s.Text() + ")")
	}
	return out.String()
}

func TestScanner(t *testing.T) {
	s := New("\uFEFF" + `<?xml version="1.0"?><!-- <x> --><a xmlns='1' xmlns:p = "2&amp;" q="/>"><p:b xmlns:p="3"/><p:b>x&lt;<![CDATA[<&]]><!---->&#x41;&#13;` + "\r\n" + `</p:b ><c xmlns=""/><d/></a>`)
	assert.Equal(t, "1 a(3 b()2& b(x<<&A\r\n) c()1 d())", transcript(s, func(s *Scanner) string { return s.Namespace + " " + s.Name }))
	assert.NoError(t, s.Err())
}

func TestPrefixesResolveUntilTheNextElement(t *testing.T) {
	s := New(`<a><b xmlns:p="1">p:x</b><c/></a>`)
	require.True(t, s.Next())
	require.True(t, s.Next())
	s.Skip()
	assert.Equal(t, "1", s.Resolve("p"))
	require.True(t, s.Next())
	assert.Empty(t, s.Resolve("p"))
}

func TestRefusals(t *testing.T) {
	for document, want := range map[string]string{
		`<!DOCTYPE a [<!ENTITY e "x">]><a/>`: "document type",
		"<a>&e;</a>":                         "unknown entity",
		"<a>&#xD800;</a>":                    "unknown entity",
		"<a></b>":                            "unexpected end tag",
		"</a>":                               "unexpected end tag",
		"<a b>":                              "expected '='",
		`<a b="c>`:                           `expected "`,
		"<a><!-- ":                           "expected -->",
		"<a><":                               "ends early",
		strings.Repeat("<a>", MaxDepth+1):    "deeper than",
		"<a" + strings.Repeat(` xmlns:p="1"`, MaxPrefixes+1) + "/>": "prefixes are in scope",
	} {
		s := New(document)
		s.Skip()
		assert.ErrorContains(t, s.Err(), want, "%.40s", document)
	}
}

// Where both take a document, the scanner and encoding/xml see the same elements and text.
func FuzzScanner(f *testing.F) {
	f.Add(`<?x?><a b='c'><!-- d --><e/>f&amp;<![CDATA[<]]>&#65;</a>`)
	f.Fuzz(func(t *testing.T, document string) {
		s := New(document)
		got := transcript(s, func(s *Scanner) string { return s.Name })
		if s.Err() != nil || strings.Contains(document, ":") {
			return
		}
		want, text := "", ""
		for decoder := xml.NewDecoder(strings.NewReader(document)); ; {
			token, err := decoder.Token()
			if errors.Is(err, io.EOF) {
				require.Equal(t, want, got)
			}
			switch token := token.(type) {
			case nil:
				return
			case xml.StartElement:
				want, text = want+token.Name.Local+"(", ""
			case xml.EndElement:
				want, text = want+text+")", ""
			case xml.CharData:
				text += string(token)
			}
		}
	})
}
