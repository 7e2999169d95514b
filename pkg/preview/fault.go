package preview

import (
	"bytes"
	"encoding/json"
	"errors"
	"fmt"
	"strings"
)

// Fault is an error in what the client sent. It ends a preview as DEPLOY_FAILED.
type Fault string

// Faultf formats a Fault.
func Faultf(format string, args ...any) error {
	return Fault(fmt.Sprintf(format, args...))
}

func (f Fault) Error() string {
	return string(f)
}

// Outage is a failure on NCMP's side, in words fit for the client. Any error that is neither this nor a Fault is hidden.
type Outage string

func (o Outage) Error() string {
	return string(o)
}

// Decode reads a part of a request, and faults a member that it does not know: a misspelt mock would mislead.
func Decode(place string, text json.RawMessage, into any) error {
	decoder := json.NewDecoder(bytes.NewReader(text))
	decoder.DisallowUnknownFields()
	err := decoder.Decode(into)
	if mismatch, ok := errors.AsType[*json.UnmarshalTypeError](err); ok {
		return Faultf("%.200s cannot be a JSON %.40s.", strings.Trim(place+"."+mismatch.Field, "."), mismatch.Value)
	}
	if err != nil {
		return Faultf("%s cannot be read: %.200s.", place, strings.TrimPrefix(err.Error(), "json: "))
	}
	return nil
}
