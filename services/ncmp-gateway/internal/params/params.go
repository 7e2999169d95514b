// Package params reads named text values: a URL's query, a message's attributes or a preview's arguments.
package params

import (
	"cmp"
	"net/url"
	"slices"
	"strconv"
	"strings"
	"unicode/utf8"

	"example.com/ncmp/internal/problem"
	"example.com/ncmp/internal/spring"
)

// Set holds parameters. Its readers keep the first error for Err, so a caller checks once.
type Set struct {
	Values map[string]string
	err    error
}

// ParseQuery takes a raw ";" as text, as the options syntax needs. net/url alone refuses it.
func ParseQuery(raw string) *Set {
	query, err := url.ParseQuery(strings.ReplaceAll(raw, ";", "%3B"))
	s := &Set{Values: make(map[string]string, len(query))}
	if err != nil {
		s.Failf("%v. A percent sign must be written %%25.", err)
	}
	for name, values := range query {
		s.Values[name] = values[0]
		if len(values) > 1 {
			s.Failf("It gives %q more than once.", name)
		}
		if !utf8.ValidString(values[0]) {
			s.Failf("The value of %q is not UTF-8.", name)
		}
	}
	return s
}

// Err is the first error, as a *problem.Problem.
func (s *Set) Err() error {
	return s.err
}

// Failf records an invalid parameter.
func (s *Set) Failf(details string, args ...any) {
	s.err = cmp.Or[error](s.err, problem.Invalid("The query cannot be read", details, args...))
}

// Missing is the error for an absent parameter.
func Missing(name string) error {
	return problem.Invalid("Required parameter '"+name+"' is missing", "Add it to the query.")
}

// Has tells an empty parameter from an absent one.
func (s *Set) Has(name string) bool {
	_, ok := s.Values[name]
	return ok
}

// Required returns a parameter that may be empty, but not absent.
func (s *Set) Required(name string) string {
	if !s.Has(name) {
		s.err = cmp.Or(s.err, Missing(name))
	}
	return s.Values[name]
}

// NonEmpty returns a parameter that may be neither empty nor absent.
func (s *Set) NonEmpty(name string) string {
	if s.Values[name] == "" {
		s.err = cmp.Or(s.err, Missing(name))
	}
	return s.Values[name]
}

// Flag takes the words for true and false that Spring does. An absent or empty flag is false.
func (s *Set) Flag(name string) bool {
	isTrue := spring.IsTrue(s.Values[name])
	if !isTrue && !spring.IsFalse(s.Values[name]) {
		s.Failf("%s must be true or false.", name)
	}
	return isTrue
}

// Choice returns a parameter that is empty or one of some words.
func (s *Set) Choice(name string, words ...string) string {
	word := strings.ToLower(s.Values[name])
	if word != "" && !slices.Contains(words, word) {
		s.Failf("%s must be one of %s.", name, strings.Join(words, ", "))
	}
	return word
}

// Number returns a whole number within bounds, or 0 for an empty parameter.
func (s *Set) Number(name string, least, most int) int {
	number, err := strconv.Atoi(s.Values[name])
	if s.Values[name] != "" && (err != nil || number < least || number > most) {
		s.Failf("%s must be a whole number from %d to %d.", name, least, most)
	}
	return number
}
