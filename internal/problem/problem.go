// Package problem is the one error that is shown to a client. Any service can return it: it passes through gRPC.
package problem

import (
	"cmp"
	"encoding/json"
	"fmt"
	"net/http"
	"strings"
)

// Problem is a failure in words fit for a client. Any other error is hidden behind a 500.
type Problem struct {
	Status int
	// Message is ONAP's, where it has one. Details say what to do about it.
	Message, Details string
	// RequestID names a request that may have been accepted in spite of the failure.
	RequestID string
	// Body, if set, is sent in place of the usual one.
	Body any
}

// New returns a Problem with formatted details.
func New(status int, message, details string, args ...any) *Problem {
	return &Problem{Status: status, Message: message, Details: fmt.Sprintf(details, args...)}
}

// Invalid is a 400.
func Invalid(message, details string, args ...any) *Problem {
	return New(http.StatusBadRequest, message, details, args...)
}

// TooLarge is a 413.
func TooLarge(message, details string, args ...any) *Problem {
	return New(http.StatusRequestEntityTooLarge, message, details, args...)
}

// Unavailable is a 503, which says that nothing was done.
func Unavailable(message, details string, args ...any) *Problem {
	return New(http.StatusServiceUnavailable, message, details, args...)
}

// Overloaded is a 429.
func Overloaded(message, setting string) *Problem {
	return New(http.StatusTooManyRequests, message, "%s is reached. Send the request again later.", setting)
}

// NoMemory is the 429 of a request that has waited in vain for memory.
func NoMemory() *Problem {
	return Overloaded("Too many large requests are under way", "NCMP_MEMORY_BUDGET")
}

func (p *Problem) Error() string {
	return p.Message + ": " + p.Details
}

// MarshalJSON gives ONAP's error body.
func (p *Problem) MarshalJSON() ([]byte, error) {
	return json.Marshal(cmp.Or[any](p.Body, struct {
		Status    string `json:"status"`
		Message   string `json:"message"`
		Details   string `json:"details"`
		RequestID string `json:"requestId,omitempty"`
	}{fmt.Sprintf("%d %s", p.Status, StatusName(p.Status)), p.Message, p.Details, p.RequestID}))
}

// StatusName is that of Spring's constant, such as NOT_FOUND.
func StatusName(status int) string {
	if status == http.StatusRequestEntityTooLarge {
		return "CONTENT_TOO_LARGE"
	}
	return strings.ToUpper(strings.ReplaceAll(http.StatusText(status), " ", "_"))
}
