package yang

import (
	"fmt"
	"strings"
)

// The error-tags of NETCONF (RFC 6241, appendix A) that a Fault can have.
const (
	tagBadElement       = "bad-element"
	tagDataExists       = "data-exists"
	tagDataMissing      = "data-missing"
	tagInvalidValue     = "invalid-value"
	tagMalformed        = "malformed-message"
	tagMissingElement   = "missing-element"
	tagTooBig           = "too-big"
	tagUnknownAttribute = "unknown-attribute"
	tagUnknownElement   = "unknown-element"
)

// An Error says what is wrong with a path, a query, a body or an edit. It is fit for a client.
type Error struct {
	Faults []Fault // at least one, and at most 100
}

// A Fault is one mistake.
type Fault struct {
	Tag     string // NETCONF's error-tag, such as invalid-value
	Path    Path   // the faulty node, or the parent of one that is unknown or missing
	Message string
}

func (e *Error) Error() string {
	lines := make([]string, len(e.Faults))
	for i, fault := range e.Faults {
		lines[i] = fault.Message
		if !fault.Path.IsRoot() {
			lines[i] = fault.Path.String() + ": " + fault.Message
		}
	}
	return strings.Join(lines, "; ")
}

func faultAt(path Path, tag, format string, args ...any) error {
	return &Error{Faults: []Fault{{Tag: tag, Path: path, Message: fmt.Sprintf(format, args...)}}}
}
