package rest

import (
	"bytes"
	"cmp"
	"encoding/json"
	"net/http"

	"github.com/labstack/echo/v4"

	"example.com/ncmp/pkg/dmi"
	dmiv1 "example.com/ncmp/proto/dmi/v1"
)

func (a *API) write(kind dmiv1.WriteOperation) echo.HandlerFunc {
	return func(c echo.Context) error {
		o, query, err := singleOperation(c, "")
		if err != nil {
			return err
		}
		o.Name, o.DataType = dmi.OperationName(kind), cmp.Or(headerOf(c, echo.HeaderContentType), echo.MIMEApplicationJSON)
		audit(c, writesOf(o))
		if err := o.ValidateWrite(); err != nil {
			return err
		}
		if o.Data, err = writeData(c, kind); err != nil {
			return err
		}
		if async, err := isAsync(query); err != nil {
			return err
		} else if async {
			return a.submitSingle(c, query, o)
		}
		ctx := c.Request().Context()
		h, err := a.readyHandle(ctx, o.Targets[0])
		if err != nil {
			return err
		}
		answer, err := a.Plugins.Call(ctx, h.Plugins.ForData(), o.Name, func(plugin dmi.Client) (dmi.Answer, error) {
			return plugin.Write(ctx, &dmiv1.WriteRequest{
				Handle: h.ForPlugin(), Operation: kind, ResourceIdentifier: o.Identifier, DataType: o.DataType, Data: o.Data, Accept: acceptOf(c),
				Options: o.Options,
			})
		})
		if err != nil {
			return err
		}
		return writeWritten(c, kind, answer)
	}
}

// writeData returns a write's body as compact JSON. A patch may give it any content type.
func writeData(c echo.Context, kind dmiv1.WriteOperation) ([]byte, error) {
	read := readJSON
	switch kind {
	case dmiv1.WriteOperation_WRITE_OPERATION_DELETE:
		_, err := readBytes(c) // only to check its digest
		return nil, err
	case dmiv1.WriteOperation_WRITE_OPERATION_PATCH:
		read = readText
	default:
	}
	body, err := read(c)
	if err != nil {
		return nil, err
	}
	var compact bytes.Buffer
	if json.Compact(&compact, body) != nil {
		return nil, decodeBody(body, new(json.RawMessage)) // which knows the place
	}
	return compact.Bytes(), nil
}

func writeWritten(c echo.Context, kind dmiv1.WriteOperation, answer dmi.Answer) error {
	switch kind {
	case dmiv1.WriteOperation_WRITE_OPERATION_CREATE:
		switch {
		case !answer.Output:
			return c.NoContent(http.StatusCreated)
		case len(answer.Body) == 0:
			return c.NoContent(http.StatusNoContent)
		default:
			return writeAnswer(c, answer, acceptOf(c))
		}
	case dmiv1.WriteOperation_WRITE_OPERATION_DELETE:
		return c.NoContent(http.StatusNoContent)
	case dmiv1.WriteOperation_WRITE_OPERATION_PATCH:
		return c.JSON(http.StatusOK, patchBodyOf(answer))
	default:
		return c.NoContent(http.StatusOK)
	}
}

// patchBody is the Spring response object that upstream gives for a patch.
type patchBody struct {
	Headers         map[string][]string `json:"headers"`
	Body            any                 `json:"body,omitempty"`
	StatusCode      string              `json:"statusCode"`
	StatusCodeValue int                 `json:"statusCodeValue"`
}

func patchBodyOf(answer dmi.Answer) patchBody {
	body := patchBody{Headers: map[string][]string{}, StatusCode: statusName(answer.Status), StatusCodeValue: answer.Status}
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
