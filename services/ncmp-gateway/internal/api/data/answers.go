package data

import (
	"encoding/json"
	"errors"
	"net/http"
	"strings"

	"github.com/labstack/echo/v4"

	"example.com/ncmp/internal/problem"
	"example.com/ncmp/pkg/dmi"
	"example.com/ncmp/services/ncmp-gateway/internal/api/httpx"
	"example.com/ncmp/services/ncmp-gateway/internal/operation"
)

// writeAnswer ends a synchronous operation with the status and body that ONAP gives for its method.
func writeAnswer(c echo.Context, answer dmi.Answer, accept string) error {
	switch method, mediaType := c.Request().Method, dmi.MediaType(answer.ContentType); {
	case method == http.MethodPost && !answer.Output:
		return c.NoContent(http.StatusCreated)
	case method == http.MethodDelete, method == http.MethodPost && len(answer.Body) == 0:
		return c.NoContent(http.StatusNoContent)
	case method == http.MethodPatch:
		body, err := json.Marshal(patchBodyOf(answer))
		if err != nil {
			return err
		}
		return httpx.Send(c, echo.MIMEApplicationJSON, append(body, '\n'))
	case method == http.MethodPut || len(answer.Body) == 0:
		return c.NoContent(http.StatusOK)
	case answer.IsJSON() && (mediaType == "" || !strings.Contains(accept, mediaType)):
		return httpx.Send(c, echo.MIMEApplicationJSON, answer.Body)
	}
	httpx.Sandbox(c.Response().Header())
	return httpx.Send(c, answer.ContentType, answer.Body)
}

// patchBody is the Spring response object that ONAP gives for a patch.
type patchBody struct {
	Headers         map[string][]string `json:"headers"`
	Body            any                 `json:"body,omitempty"`
	StatusCode      string              `json:"statusCode"`
	StatusCodeValue int                 `json:"statusCodeValue"`
}

func patchBodyOf(answer dmi.Answer) patchBody {
	body := patchBody{Headers: map[string][]string{}, StatusCode: problem.StatusName(answer.Status), StatusCodeValue: answer.Status}
	if answer.ContentType != "" {
		body.Headers[echo.HeaderContentType] = []string{answer.ContentType}
	}
	if answer.IsJSON() && json.Valid(answer.Body) {
		body.Body = json.RawMessage(answer.Body)
	} else if len(answer.Body) > 0 {
		body.Body = string(answer.Body)
	}
	return body
}

// pluginProblem gives a plugin's failure ONAP's 502, and returns any other error as it is.
func pluginProblem(o operation.Operation, err error) error {
	failure, ok := errors.AsType[*dmi.Error](err)
	if !ok {
		return err
	}
	shown := map[string]any{}
	message, status, body := failure.Summary(), http.StatusServiceUnavailable, "Unable to "+o.Name+" resource data."
	switch {
	case failure.Kind == dmi.Refused:
		// ONAP quotes the plugin's body once too often, and its clients unquote it.
		quoted, _ := json.Marshal(string(failure.Body))
		status, body = failure.Status, string(quoted)
		if errs := dmi.RestconfErrors(failure.Body); len(errs) > 0 {
			shown["ietf-restconf:errors"] = errs
		}
	case failure.Kind == dmi.Malformed || failure.Kind == dmi.TooLarge:
		message, status, body = body, http.StatusInternalServerError, message
	case o.IsWrite() && failure.Kind != dmi.Unreachable:
		message += "; the write may have been applied"
	}
	shown["message"], shown["dmi-response"] = message, map[string]any{"http-code": status, "body": body}
	return &problem.Problem{Status: http.StatusBadGateway, Message: o.Name, Details: failure.Error(), Body: shown}
}
