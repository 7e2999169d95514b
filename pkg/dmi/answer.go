package dmi

import (
	"bytes"
	"errors"
	"fmt"
	"net/http"
	"strings"
	"unicode/utf8"

	"github.com/go-json-experiment/json/jsontext"

	"example.com/ncmp/pkg/settings"
)

// Answer is a plugin's reply to a call that succeeded.
type Answer struct {
	Status      int
	ContentType string
	Body        []byte
	// Output says that a create ran an RPC or an action, whose output is Body.
	Output bool
	// Discarded says that the body was left unread. See DiscardingAbove.
	Discarded bool
}

// MediaType is the content type without its parameters.
func MediaType(contentType string) string {
	mediaType, _, _ := strings.Cut(contentType, ";")
	return strings.ToLower(strings.TrimSpace(mediaType))
}

// IsJSON tells whether the answer claims to be JSON. Reads have checked that it is.
func (a Answer) IsJSON() bool {
	mediaType := MediaType(a.ContentType)
	return mediaType == "" || mediaType == "application/json" || strings.HasSuffix(mediaType, "+json")
}

// ValidJSON tells whether a body is JSON in UTF-8. It may repeat names, and escape half a surrogate pair.
func ValidJSON(body []byte) bool {
	return jsontext.Value(body).IsValid(jsontext.AllowDuplicateNames(true), jsontext.AllowInvalidUTF8(true)) && utf8.Valid(body)
}

func checked(a Answer, err error) (Answer, error) {
	if err != nil {
		return a, err
	}
	return a.Checked()
}

// Checked fails a read whose answer is not the JSON that it claims to be, and trims one that is.
func (a Answer) Checked() (Answer, error) {
	if !a.IsJSON() {
		return a, nil
	}
	a.Body = bytes.TrimSpace(bytes.TrimPrefix(a.Body, []byte("\uFEFF")))
	if len(a.Body) > 0 && !ValidJSON(a.Body) {
		return Answer{}, &Error{Kind: Malformed, cause: errors.New("it is not valid JSON in UTF-8")}
	}
	return a, nil
}

// Kind is the way in which a call failed.
type Kind int

// The kinds of failure.
const (
	// Refused is an error status from the plugin.
	Refused Kind = iota
	// Unreachable means that the call certainly did not reach the plugin.
	Unreachable
	// Interrupted means that the connection broke once the call may have arrived.
	Interrupted
	// TimedOut means that the plugin did not answer in time.
	TimedOut
	// Malformed means that the answer could not be read.
	Malformed
	// TooLarge means that the answer exceeds NCMP_MAX_ANSWER_BYTES.
	TooLarge
	// NotHeld means that the plugin answered, but the Receiver could not take the body.
	NotHeld
)

// Error is a failed call.
type Error struct {
	Kind Kind
	// Status and Body are the plugin's, where Kind is Refused. A gRPC status is given as HTTP's.
	Status int
	Body   []byte
	// NotSent is the plugin's word, with Refused, that the call certainly did not reach the device.
	NotSent bool

	cause error
	// summary is set for a refusal that is NCMP's, on the plugin's behalf.
	summary string
}

// AsError returns the failure of a Client's call in its own type.
func AsError(err error) *Error {
	if failure, ok := errors.AsType[*Error](err); ok {
		return failure
	}
	return &Error{Kind: Malformed, cause: err}
}

// Summary says what happened in words fit for a client: it names no address.
func (e *Error) Summary() string {
	switch e.Kind {
	case Refused:
		if e.summary != "" {
			return e.summary
		}
		if e.NotSent {
			return "the dmi plugin did not send the request to the device"
		}
		return strings.TrimSpace(fmt.Sprintf("the dmi plugin answered %d %s", e.Status, http.StatusText(e.Status)))
	case Unreachable:
		return "the dmi plugin cannot be reached"
	case Interrupted:
		return "the connection to the dmi plugin broke"
	case TimedOut:
		return "the dmi plugin did not answer in time"
	case NotHeld:
		return "NCMP had no memory free for the dmi plugin's answer"
	default:
		return "the dmi plugin's answer cannot be used: " + e.cause.Error()
	}
}

func (e *Error) Error() string {
	if e.Kind == Unreachable || e.Kind == Interrupted || e.Kind == NotHeld {
		return e.Summary() + ": " + e.cause.Error()
	}
	return e.Summary()
}

func (e *Error) Unwrap() error {
	return e.cause
}

// NotSent is the failure of a call that was never made.
func NotSent() *Error {
	return &Error{Kind: Unreachable, cause: errors.New("the call was not made")}
}

func tooLarge(limit settings.Bytes) *Error {
	return &Error{Kind: TooLarge, cause: fmt.Errorf("it is over %s (NCMP_MAX_ANSWER_BYTES)", limit)}
}
