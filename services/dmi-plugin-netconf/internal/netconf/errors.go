package netconf

import (
	"cmp"
	"fmt"
)

// RPCError is a device's refusal. The session stays usable.
type RPCError struct {
	Tag, AppTag, Message string
	// Path holds an XPath, whose prefixes it can resolve. It may be nil.
	Path *Element
	// Others counts the further errors of the same reply.
	Others int
}

func (e *RPCError) Error() string {
	text := cmp.Or(e.Message, e.Tag)
	if e.Others > 0 {
		text += fmt.Sprintf(" (and %d more errors)", e.Others)
	}
	return text
}

// firstError is nil for a reply that has warnings at most.
func firstError(reply *Element) (first *RPCError) {
	for e := range reply.All("rpc-error") {
		switch {
		case e.Child("error-severity").Text() == "warning":
		case first != nil:
			first.Others++
		default:
			first = &RPCError{
				Tag: cmp.Or(e.Child("error-tag").Text(), "operation-failed"), AppTag: e.Child("error-app-tag").Text(),
				Message: e.Child("error-message").Text(), Path: e.Child("error-path"),
			}
		}
	}
	return first
}
