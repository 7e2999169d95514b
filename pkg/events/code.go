package events

import (
	"encoding/json"
	"strconv"
)

// Code is a status code: 0 to 99 for success and 100 to 199 for failure, or an
// HTTP status in a single result. It is written as a JSON string.
type Code string

// The codes that NCMP gives. Those from 120 up are not upstream's.
const (
	Success        Code = "0"
	NotFound       Code = "100"
	NotReady       Code = "101"
	NotResponding  Code = "102"
	ReadFailed     Code = "103"
	UnknownError   Code = "108"
	AlreadyExists  Code = "109"
	InvalidID      Code = "110"
	TooLarge       Code = "112"
	Expired        Code = "120"
	Cancelled      Code = "121"
	OutcomeUnknown Code = "122"
	WriteRefused   Code = "123"
	NotAllowed     Code = "124"
)

// Message is the fixed text that goes with a code.
func (c Code) Message() string {
	switch c {
	case Success:
		return "Successfully applied changes"
	case NotFound:
		return "cm handle reference(s) not found"
	case NotReady:
		return "cm handle(s) not ready"
	case NotResponding:
		return "dmi plugin service is not responding"
	case ReadFailed:
		return "dmi plugin service is not able to read resource data"
	case AlreadyExists:
		return "cm-handle already exists"
	case InvalidID:
		return "cm handle reference has an invalid character(s) in id"
	case TooLarge:
		return "message too large"
	case Expired:
		return "request expired before it was sent to the dmi plugin"
	case Cancelled:
		return "request cancelled before it was sent to the dmi plugin"
	case OutcomeUnknown:
		return "the write was sent, and its outcome is unknown"
	case WriteRefused:
		return "dmi plugin service refused the write"
	case NotAllowed:
		return "the policy executor did not allow the write"
	default:
		return "Unknown error"
	}
}

// Number returns the code's value, if it is a number of at most three digits.
func (c Code) Number() (int, bool) {
	number, err := strconv.ParseUint(string(c), 10, 16)
	return int(number), err == nil && number < 1000
}

// Succeeded tells whether a batch's code is one of success.
func (c Code) Succeeded() bool {
	number, ok := c.Number()
	return ok && number < 100
}

// UnmarshalJSON takes a bare number too, as Java's reader does.
func (c *Code) UnmarshalJSON(data []byte) error {
	if len(data) > 0 && data[0] >= '0' && data[0] <= '9' {
		*c = Code(data)
		return nil
	}
	if string(data) == `"0"` { // nearly every result's
		*c = Success
		return nil
	}
	return json.Unmarshal(data, (*string)(c))
}
