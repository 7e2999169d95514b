package data

import (
	"encoding/json"
	"errors"
	"fmt"
	"mime"
	"net/http"
	"strings"

	"github.com/labstack/echo/v4"

	"example.com/ncmp/internal/policy"
	"example.com/ncmp/internal/problem"
	"example.com/ncmp/pkg/dmi"
	"example.com/ncmp/services/ncmp-gateway/internal/api/httpx"
	"example.com/ncmp/services/ncmp-gateway/internal/operation"
)

// writeAnswer ends a synchronous operation with the status and body that ONAP gives for its method.
func (a API) writeAnswer(c echo.Context, answer dmi.Answer, accept string) error {
	switch method, mediaType := c.Request().Method, dmi.MediaType(answer.ContentType); {
	case method == http.MethodPost && !answer.Output:
		return c.NoContent(http.StatusCreated)
	case method == http.MethodDelete, method == http.MethodPost && len(answer.Body) == 0:
		return c.NoContent(http.StatusNoContent)
	case method == http.MethodPatch:
		body, err := json.Marshal(a.Settings.wrapPatch(answer))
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

// wrapPatch gives the Spring response object that ONAP answers a patch with.
func (s Settings) wrapPatch(answer dmi.Answer) any {
	var body any
	if answer.IsJSON() && json.Valid(answer.Body) {
		body = json.RawMessage(answer.Body)
	} else if len(answer.Body) > 0 {
		body = string(answer.Body)
	}
	if s.PatchWrapper == "onap-3.8" {
		return struct {
			Body       any            `json:"body,omitempty"`
			Headers    map[string]any `json:"headers"`
			StatusCode string         `json:"statusCode"`
		}{body, springHeaders(answer), fmt.Sprint(answer.Status, " ", problem.StatusName(answer.Status))}
	}
	headers := map[string][]string{}
	if answer.ContentType != "" {
		headers[echo.HeaderContentType] = []string{answer.ContentType}
	}
	return struct {
		Headers         map[string][]string `json:"headers"`
		Body            any                 `json:"body,omitempty"`
		StatusCode      string              `json:"statusCode"`
		StatusCodeValue int                 `json:"statusCodeValue"`
	}{headers, body, problem.StatusName(answer.Status), answer.Status}
}

// springHeaders are those that tell of the answer, as Spring 7 shows them.
func springHeaders(answer dmi.Answer) map[string]any {
	headers := map[string]any{"contentLength": len(answer.Body)}
	if mediaType, parameters, err := mime.ParseMediaType(answer.ContentType); err == nil {
		kind, subtype, _ := strings.Cut(mediaType, "/")
		contentType := map[string]any{
			"type": kind, "subtype": subtype, "parameters": parameters, "qualityValue": "1.0", "concrete": true, "wildcardType": false, "wildcardSubtype": false,
		}
		if _, suffix, found := strings.Cut(subtype, "+"); found {
			contentType["subtypeSuffix"] = suffix
		}
		headers["contentType"] = contentType
	}
	return headers
}

// pluginProblem gives a plugin's failure ONAP's 502 and a veto its 409, and returns any other error as it is.
func pluginProblem(o operation.Operation, err error) error {
	if veto, ok := errors.AsType[*policy.Veto](err); ok {
		return problem.New(http.StatusConflict, veto.Message(), "%s", veto.Details)
	}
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
