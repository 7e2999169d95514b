package yang

import (
	"bytes"
	"errors"
	"fmt"
	"io"
	"iter"

	"github.com/go-json-experiment/json/jsontext"
)

// A jsonReader reads tokens. Its first error is final, and after it every object and array is empty.
type jsonReader struct {
	in    *jsontext.Decoder
	fatal *Fault
}

func newJSONReader(body []byte) *jsonReader {
	body = bytes.TrimPrefix(body, []byte("\uFEFF"))
	r := &jsonReader{in: jsontext.NewDecoder(bytes.NewBuffer(body))}
	if len(body) > maxDocument {
		r.stop(tagTooBig, "the body is longer than %d bytes", maxDocument)
	} else if isBlank(body) {
		r.stop(tagMalformed, "the body is empty")
	}
	return r
}

func isBlank(body []byte) bool { return len(bytes.TrimSpace(body)) == 0 }

func (r *jsonReader) stop(tag, format string, args ...any) {
	if r.fatal == nil {
		r.fatal = &Fault{Tag: tag, Message: fmt.Sprintf(format, args...)}
	}
}

func (r *jsonReader) check(err error) {
	var syntax *jsontext.SyntacticError
	if errors.As(err, &syntax) {
		r.stop(tagMalformed, "the body is not valid JSON at byte %d (%.200s): %v", syntax.ByteOffset, syntax.JSONPointer, syntax.Err)
	} else if err != nil {
		r.stop(tagMalformed, "the body is not valid JSON: %v", err)
	}
}

// peek returns 0 after an error.
func (r *jsonReader) peek() jsontext.Kind {
	if r.fatal != nil {
		return 0
	}
	kind := r.in.PeekKind()
	if kind == 0 {
		r.token()
	}
	return kind
}

// token reads a token, and returns the text of a string, number or literal.
func (r *jsonReader) token() string {
	if r.fatal != nil {
		return ""
	}
	token, err := r.in.ReadToken()
	if r.check(err); err != nil {
		return ""
	}
	if r.in.StackDepth() > 2*maxNesting { // a list entry is an object in an array
		r.stop(tagTooBig, "the body nests deeper than %d", 2*maxNesting)
	}
	return token.String()
}

// raw reads a whole value. The result lasts until the next read.
func (r *jsonReader) raw() []byte {
	if r.fatal != nil {
		return nil
	}
	raw, err := r.in.ReadValue()
	r.check(err)
	return raw
}

// members yields the names of the object that comes next. The caller reads each value.
func (r *jsonReader) members() iter.Seq[string] {
	return func(yield func(string) bool) {
		for r.token(); r.peek() == '"'; {
			if name := r.token(); r.fatal != nil || !yield(name) {
				return
			}
		}
		r.token()
	}
}

// elements calls read for each element of the array that comes next.
func (r *jsonReader) elements(read func()) {
	for r.token(); r.peek() != ']' && r.fatal == nil; {
		read()
	}
	r.token()
}

// end refuses anything after the body's one value.
func (r *jsonReader) end() {
	if _, err := r.in.ReadToken(); !errors.Is(err, io.EOF) {
		r.stop(tagMalformed, "the body goes on after its JSON object")
	}
}
