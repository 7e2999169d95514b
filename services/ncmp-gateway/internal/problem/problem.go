// Package problem is the error that the gateway shows to a client.
package problem

import (
	"fmt"
	"net/http"
)

// Problem is a failure in words fit for a client. Any other error is hidden behind a 500.
type Problem struct {
	Status int
	// Message is upstream's, where it has one. Details say what to do about it.
	Message, Details string
	// RequestID names a request that may have been accepted in spite of the failure.
	RequestID string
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

// Overloaded is a 429.
func Overloaded(message, setting string) *Problem {
	return New(http.StatusTooManyRequests, message, "%s is reached. Send the request again later.", setting)
}

func (p *Problem) Error() string {
	return p.Message + ": " + p.Details
}
