package request

import (
	"cmp"
	"crypto/sha256"
	"encoding/hex"
	"encoding/json"
	"fmt"
	"net/http"
	"strings"

	"example.com/ncmp/internal/calls"
	"example.com/ncmp/internal/policy"
	"example.com/ncmp/pkg/dmi"
	"example.com/ncmp/pkg/events"
	dmiv1 "example.com/ncmp/proto/dmi/v1"
)

// maxRemarkBytes bounds what a result repeats of a plugin's error, or of its answer to a write.
const maxRemarkBytes = 4 << 10

// maxOutputBytes bounds what a result holds of the output of an RPC.
const maxOutputBytes = 256 << 10

// Result is a result that NCMP itself gives to a target. Its JSON is a storage format.
type Result struct {
	Code events.Code `json:"code"`
	// Status is the response-code of a single request.
	Status int `json:"status"`
	// Details say why it failed.
	Details string `json:"details,omitempty"`
	// Data is a JSON object: the device's data, or what leads to it.
	Data json.RawMessage `json:"data,omitempty"`
	// FromPlugin tells the plugin's own answer from NCMP's words about it.
	FromPlugin bool `json:"fromPlugin,omitempty"`
}

// Verdict is the failure that a code alone describes.
func Verdict(code events.Code) Result {
	status := http.StatusGatewayTimeout
	switch code {
	case events.TooLarge:
		status = http.StatusRequestEntityTooLarge
	case events.Cancelled:
		status = http.StatusConflict
	}
	return Result{Code: code, Status: status, Details: code.Message()}
}

// Answered is the result of a read that succeeded.
func Answered(answer dmi.Answer) Result {
	return Result{Code: events.Success, Status: answer.Status, Data: events.Wrap(answer.Body, answer.ContentType, answer.IsJSON()), FromPlugin: true}
}

// Linked is the result of a read whose answer is stored.
func Linked(link events.Link) Result {
	result := Verdict(events.TooLarge)
	result.Data = link.Data()
	return result
}

// ReadFailure is the result of a read that failed.
func ReadFailure(err *dmi.Error) Result {
	failure := Result{Code: events.NotResponding, Status: http.StatusServiceUnavailable, Details: err.Summary()}
	switch err.Kind {
	case dmi.Unreachable, dmi.Interrupted, dmi.NotHeld:
	case dmi.TimedOut:
		failure.Status = http.StatusGatewayTimeout
	case dmi.TooLarge:
		failure.Code, failure.Status = events.TooLarge, http.StatusRequestEntityTooLarge
	case dmi.Malformed:
		failure.Code, failure.Status = events.ReadFailed, http.StatusBadGateway
	case dmi.Refused:
		if failure.Status = err.Status; err.Status != http.StatusRequestTimeout && !err.NotSent {
			failure.Code = events.ReadFailed
		}
		if body := strings.TrimSpace(string(err.Body[:min(len(err.Body), maxRemarkBytes)])); body != "" {
			failure.Details += ": " + body
		}
		if err.NotSent || dmi.RestconfErrors(err.Body) != nil {
			failure.Data = dmi.WithRestconfErrors(events.ErrorData(failure.Details, failure.Code), err.Body)
		}
	}
	return failure
}

// KeptAnswerBytes is the largest answer to a write that its result can hold.
func KeptAnswerBytes(operation dmiv1.WriteOperation) int64 {
	if operation == dmiv1.WriteOperation_WRITE_OPERATION_CREATE {
		return maxOutputBytes
	}
	return maxRemarkBytes
}

// Written is the result of a write that succeeded. Its status is that of the synchronous route.
func Written(operation dmiv1.WriteOperation, answer dmi.Answer) Result {
	result := Result{Code: events.Success, Status: http.StatusOK, FromPlugin: true}
	switch operation {
	case dmiv1.WriteOperation_WRITE_OPERATION_CREATE:
		if answer.Output {
			return output(answer)
		}
		result.Status = http.StatusCreated
	case dmiv1.WriteOperation_WRITE_OPERATION_DELETE:
		result.Status = http.StatusNoContent
	default:
	}
	if len(answer.Body) > 0 && len(answer.Body) <= maxRemarkBytes {
		result.Data = events.Wrap(answer.Body, answer.ContentType, answer.IsJSON() && dmi.ValidJSON(answer.Body))
	}
	return result
}

// output is the result of a create that ran an RPC or an action.
func output(answer dmi.Answer) Result {
	result := Result{Code: events.Success, Status: http.StatusOK, FromPlugin: true}
	switch size := len(answer.Body); {
	case answer.Discarded, size > maxOutputBytes:
		result.Data = events.ErrorData(fmt.Sprintf("the RPC ran, but its output is over the %d bytes that a result holds", maxOutputBytes), events.TooLarge)
	case size == 0:
		result.Status = http.StatusNoContent
	default:
		result.Data = events.Wrap(answer.Body, answer.ContentType, answer.IsJSON() && dmi.ValidJSON(answer.Body))
	}
	return result
}

// WriteFailure is the result of a write whose last attempt failed.
func WriteFailure(err *dmi.Error, earlierAttemptMayHaveLanded bool) Result {
	failure := ReadFailure(err)
	failure.Code = calls.WriteCode(err)
	if earlierAttemptMayHaveLanded {
		failure.Code = events.OutcomeUnknown
	}
	if failure.Code == events.OutcomeUnknown {
		failure.Details = "the write may have been applied: " + failure.Details
		if failure.Status < http.StatusInternalServerError {
			failure.Status = http.StatusBadGateway // a 4xx would say that it was not
		}
	}
	failure.Data = dmi.WithRestconfErrors(events.ErrorData(failure.Details, failure.Code), err.Body)
	return failure
}

// NotAllowed is the result of a write that the policy executor has vetoed.
func NotAllowed(veto *policy.Veto) Result {
	result := Result{Code: events.NotAllowed, Status: http.StatusConflict, Details: veto.Error()}
	result.Data, _ = json.Marshal(map[string]any{"errorDetails": result.Details, "statusCode": result.Code, "decisionId": veto.ID}) // strings always encode
	return result
}

// Single is the result as that of a single request.
func (r Result) Single(envelope events.Envelope) events.Single {
	data := r.Data
	if !r.FromPlugin {
		envelope.Source = events.LegacySourceNCMP
	}
	switch {
	case data != nil:
	case r.Code.Succeeded():
		data = events.Wrap(nil, "", true)
	default:
		data = events.ErrorData(r.Details, r.Code)
	}
	return events.NewSingle(envelope, r.Status, data)
}

// Large is a result that is stored, since Kafka would not take it.
type Large struct {
	Body                []byte
	ContentType, SHA256 string
}

// NewLarge names a result by its digest.
func NewLarge(body []byte, contentType string) Large {
	const maxTypeBytes = 200
	digest := sha256.Sum256(body)
	if len(contentType) > maxTypeBytes {
		contentType = "application/octet-stream"
	}
	return Large{body, cmp.Or(strings.ToValidUTF8(contentType, ""), "application/json"), hex.EncodeToString(digest[:])}
}

// Placed is a result and the position of its target.
type Placed struct {
	Position int
	Result   Result
}
