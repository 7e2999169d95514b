package yang

import (
	"slices"
	"strings"
)

var spaceParentheses = strings.NewReplacer("(", " ( ", ")", " ) ")

// enabled reports whether all if-feature conditions of a statement hold.
func (l *library) enabled(s *statement) bool {
	for condition := range s.all("if-feature") {
		if len(condition.argument) > maxExpression {
			return false
		}
		e := featureExpression{l, condition, strings.Fields(spaceParentheses.Replace(condition.argument))}
		if !e.or() {
			return false
		}
	}
	return true
}

// featureEnabled takes a feature that no source defines as disabled.
func (l *library) featureEnabled(from *statement, reference string) bool {
	feature, err := l.lookup(from, "feature", reference)
	if err != nil {
		return false
	}
	on, known := l.features[feature]
	if !known {
		l.features[feature] = false // ends a circle of features
		source := l.revisions[feature.file.owner.Name][0].source
		on = slices.Contains(source.Features, feature.argument) || source.AllFeatures && l.enabled(feature)
		l.features[feature] = on
	}
	return on
}

// A featureExpression evaluates the argument of if-feature (RFC 7950, section 7.20.2).
type featureExpression struct {
	library *library
	from    *statement
	tokens  []string
}

func (e *featureExpression) accept(token string) bool {
	seen := len(e.tokens) > 0 && e.tokens[0] == token
	if seen {
		e.tokens = e.tokens[1:]
	}
	return seen
}

func (e *featureExpression) or() bool {
	holds := e.and()
	for e.accept("or") {
		holds = e.and() || holds
	}
	return holds
}

func (e *featureExpression) and() bool {
	holds := e.factor()
	for e.accept("and") {
		holds = e.factor() && holds
	}
	return holds
}

func (e *featureExpression) factor() bool {
	switch {
	case len(e.tokens) == 0:
		return false
	case e.accept("not"):
		return !e.factor()
	case e.accept("("):
		holds := e.or()
		return e.accept(")") && holds
	}
	name := e.tokens[0]
	e.tokens = e.tokens[1:]
	return e.library.featureEnabled(e.from, name)
}
