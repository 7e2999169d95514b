package rest

import (
	"errors"
	"io"
	"net/http"
	"os"
	"unicode/utf8"

	"github.com/labstack/echo/v4"
	"golang.org/x/sync/semaphore"
	"golang.org/x/text/encoding"
	"golang.org/x/text/encoding/unicode"
	"golang.org/x/text/transform"

	"example.com/ncmp/pkg/dmi"
	"example.com/ncmp/pkg/settings"
	"example.com/ncmp/services/ncmp-gateway/internal/problem"
)

// limitBodies caps each body, and all that are in memory at once.
func limitBodies(limit settings.Bytes, buffer *semaphore.Weighted) echo.MiddlewareFunc {
	return func(next echo.HandlerFunc) echo.HandlerFunc {
		return func(c echo.Context) error {
			request := *c.Request() // net/http looks at the original's body once the handler returns
			body := &limitedBody{ReadCloser: request.Body, limit: limit, buffer: buffer}
			if request.ContentLength > int64(limit) {
				return bodyTooLarge(limit)
			}
			defer func() { buffer.Release(body.held) }()
			request.Body = body
			c.SetRequest(&request)
			return next(c)
		}
	}
}

// A limitedBody takes its share of the buffer as bytes arrive, so a mere Content-Length holds nothing.
type limitedBody struct {
	io.ReadCloser
	limit  settings.Bytes
	buffer *semaphore.Weighted
	held   int64
}

func (b *limitedBody) Read(into []byte) (int, error) {
	n, err := b.ReadCloser.Read(into)
	if b.held+int64(n) > int64(b.limit) {
		return 0, bodyTooLarge(b.limit)
	}
	if !b.buffer.TryAcquire(int64(n)) {
		return 0, problem.Overloaded("Too many large requests are under way", "NCMP_MAX_BUFFERED_BYTES")
	}
	b.held += int64(n)
	return n, err
}

func bodyTooLarge(limit settings.Bytes) error {
	return problem.TooLarge("The request body is too large", "NCMP_MAX_BODY_BYTES is %s.", limit)
}

// requireJSON lets a missing Content-Type pass.
func requireJSON(c echo.Context) error {
	switch mediaType := dmi.MediaType(headerOf(c, echo.HeaderContentType)); mediaType {
	case "", echo.MIMEApplicationJSON, "application/yang-data+json":
		return nil
	default:
		return problem.New(http.StatusUnsupportedMediaType, "Content-Type "+mediaType+" is not supported", "Send Content-Type: application/json.")
	}
}

func readText(c echo.Context) ([]byte, error) {
	body, err := readBytes(c)
	if err != nil {
		return nil, err
	}
	return decodeText(body)
}

func readBytes(c echo.Context) ([]byte, error) {
	body, err := io.ReadAll(c.Request().Body)
	if _, ours := errors.AsType[*problem.Problem](err); ours {
		return nil, err
	}
	switch {
	case errors.Is(err, os.ErrDeadlineExceeded):
		return nil, problem.New(http.StatusRequestTimeout, "The request body is incomplete", "It must arrive within NCMP_HTTP_CLIENT_TIMEOUT.")
	case err != nil:
		return nil, unreadable("It broke off.")
	}
	return body, checkDigests(c.Request().Header, body)
}

// decodeText returns a body in UTF-8, without a byte order mark.
func decodeText(body []byte) ([]byte, error) {
	body, _, err := transform.Bytes(unicode.BOMOverride(encoding.Nop.NewDecoder()), body)
	if err != nil || !utf8.Valid(body) {
		return nil, unreadable("It is not UTF-8.")
	}
	return body, nil
}

func unreadable(details string, args ...any) error {
	return problem.Invalid("The request body cannot be read", details, args...)
}
