package api

import (
	"encoding/json"
	"fmt"
	"io"
	"net/http"
	"strings"
)

// Error is an answer other than success.
type Error struct {
	Status           int
	Message, Details string
	Body             []byte

	// afterWork says that an earlier call of the command may have changed something.
	afterWork bool
}

func errorOf(response *http.Response) *Error {
	const maxBytes = 32 << 20 // a registration can list many failures
	e := &Error{Status: response.StatusCode}
	e.Body, _ = io.ReadAll(io.LimitReader(response.Body, maxBytes)) // the status is the answer
	var body struct{ Message, Details string }
	if json.Unmarshal(e.Body, &body) != nil {
		body.Message, body.Details = "That is not an NCMP gateway", "Check --gateway."
	}
	e.Message, e.Details = body.Message, body.Details
	return e
}

// Refused tells whether the gateway turned the call down, and has done nothing for the command.
func (e *Error) Refused() bool {
	notReady := e.Message == "State mismatch exception."
	return !e.afterWork && (e.Status/100 == 4 || e.Status == http.StatusNotImplemented || notReady)
}

func (e *Error) Error() string {
	text := strings.TrimSpace(fmt.Sprintf("%s (%d): %s", e.Message, e.Status, e.Details))
	if e.Status == http.StatusUnauthorized {
		text += " Set NCMP_TOKEN, or NCMP_USERNAME and NCMP_PASSWORD."
	}
	return text
}
