package objects

import (
	"errors"
	"net/http"
	"strconv"

	"example.com/ncmp/internal/problem"
	"example.com/ncmp/pkg/dmi"
	"example.com/ncmp/services/ncmp-gateway/internal/provmns"
)

// problemOf gives ProvMnS's error body where ONAP does, and returns any other error as it is.
func problemOf(method string, err error) error {
	refusal, ok := errors.AsType[*provmns.Error](err)
	if failure, ofPlugin := errors.AsType[*dmi.Error](err); ofPlugin {
		refusal = &provmns.Error{Status: http.StatusInternalServerError, Title: failure.Summary()}
		if failure.Kind == dmi.TimedOut {
			refusal.Status = http.StatusGatewayTimeout
		}
		if method != http.MethodGet && failure.Kind != dmi.Unreachable {
			refusal.Title += "; the write may have been applied"
		}
	} else if !ok {
		return err
	}
	none := []string{}
	body := map[string]any{"type": errorType(refusal.Status), "status": strconv.Itoa(refusal.Status), "title": refusal.Title, "otherProblems": none}
	switch {
	case method == http.MethodGet:
		body["badQueryParams"] = none
	case refusal.BadOp != "":
		body["badOp"] = refusal.BadOp
	default:
		body["badAttributes"], body["badObjects"] = none, none
	}
	return &problem.Problem{Status: refusal.Status, Message: "ProvMnS", Details: err.Error(), Body: body}
}

func errorType(status int) string {
	switch status {
	case http.StatusBadRequest:
		return "VALIDATION_ERROR"
	case http.StatusNotFound:
		return "IE_NOT_FOUND"
	case http.StatusRequestEntityTooLarge, http.StatusUnprocessableEntity:
		return "SERVER_LIMITATION"
	}
	return "APPLICATION_LAYER_ERROR"
}
