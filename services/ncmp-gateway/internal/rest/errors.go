package rest

import (
	"encoding/json"
	"errors"
	"fmt"
	"net/http"
	"strings"

	"github.com/labstack/echo/v4"

	"example.com/ncmp/pkg/dmi"
	"example.com/ncmp/pkg/kafka"
	"example.com/ncmp/pkg/service"
	"example.com/ncmp/pkg/sqldb"
	"example.com/ncmp/services/ncmp-gateway/internal/passthrough"
	"example.com/ncmp/services/ncmp-gateway/internal/problem"
)

type errorBody struct {
	Status    string `json:"status"`
	Message   string `json:"message"`
	Details   string `json:"details"`
	RequestID string `json:"requestId,omitempty"`
}

// writeError is the one place where a failure becomes a response. The access log has the cause.
func writeError(err error, c echo.Context) {
	if c.Response().Committed {
		return
	}
	if failure, ok := errors.AsType[*passthrough.Error](err); ok {
		_ = c.JSON(http.StatusBadGateway, pluginErrorOf(failure))
		return
	}
	p := problemOf(c, err)
	if p.Status == http.StatusTooManyRequests || p.Status == http.StatusServiceUnavailable {
		c.Response().Header().Set(echo.HeaderRetryAfter, "1")
	}
	_ = c.JSON(p.Status, errorBody{fmt.Sprintf("%d %s", p.Status, statusName(p.Status)), p.Message, p.Details, p.RequestID})
}

func problemOf(c echo.Context, err error) *problem.Problem {
	if p, ok := errors.AsType[*problem.Problem](err); ok {
		return p
	}
	if topic, ok := errors.AsType[*kafka.ClientTopicError](err); ok {
		return problem.Invalid(topic.Error(), "%s", topic.Reason)
	}
	request := c.Request()
	switch {
	case errors.Is(err, echo.ErrNotFound):
		return problem.New(http.StatusNotFound, "No such route", "Nothing is served at %s. A slash in an alternate id must be written %%2F.", request.URL.RawPath)
	case errors.Is(err, echo.ErrMethodNotAllowed):
		return problem.New(http.StatusMethodNotAllowed, "Method not allowed", "This route takes %s.", c.Response().Header().Get(echo.HeaderAllow))
	case errors.Is(err, sqldb.ErrCommitUnknown):
		return problem.New(http.StatusGatewayTimeout, "The change may have been made", "The inventory store did not confirm it.")
	case errors.Is(err, sqldb.ErrUnavailable):
		return problem.New(http.StatusServiceUnavailable, "The inventory store is unavailable", "Nothing was done. Send the request again later.")
	default:
		return problem.New(http.StatusInternalServerError, "Internal error", "The gateway's log has the cause, under request_id %s.", service.RequestID(request.Context()))
	}
}

// statusName is that of Spring's constant, such as NOT_FOUND.
func statusName(status int) string {
	if status == http.StatusRequestEntityTooLarge {
		return "CONTENT_TOO_LARGE"
	}
	return strings.ToUpper(strings.ReplaceAll(http.StatusText(status), " ", "_"))
}

type pluginErrorBody struct {
	Message  string `json:"message"`
	Response struct {
		Status int    `json:"http-code"`
		Body   string `json:"body"`
	} `json:"dmi-response"`
	DeviceErrors json.RawMessage `json:"ietf-restconf:errors,omitempty"`
}

func pluginErrorOf(err *passthrough.Error) (body pluginErrorBody) {
	failure, unable := err.Failure, "Unable to "+err.Operation+" resource data."
	switch failure.Kind {
	case dmi.Refused:
		// Upstream quotes the plugin's body once too often, and its clients unquote it.
		quoted, _ := json.Marshal(string(failure.Body))
		body.Message, body.Response.Status, body.Response.Body = failure.Summary(), failure.Status, string(quoted)
		body.DeviceErrors = dmi.RestconfErrors(failure.Body)
	case dmi.Malformed, dmi.TooLarge:
		body.Message, body.Response.Status, body.Response.Body = unable, http.StatusInternalServerError, failure.Summary()
	default:
		body.Message, body.Response.Status, body.Response.Body = failure.Summary(), http.StatusServiceUnavailable, unable
		if err.Operation != "read" && failure.Kind != dmi.Unreachable {
			body.Message += "; the write may have been applied"
		}
	}
	return body
}
