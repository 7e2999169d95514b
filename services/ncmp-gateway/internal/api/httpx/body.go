package httpx

import (
	"errors"
	"io"
	"net/http"
	"os"
	"strconv"

	"github.com/labstack/echo/v4"
	"golang.org/x/sync/semaphore"

	"example.com/ncmp/internal/budget"
	"example.com/ncmp/internal/jsonbody"
	"example.com/ncmp/internal/problem"
	"example.com/ncmp/pkg/dmi"
	"example.com/ncmp/pkg/settings"
	"example.com/ncmp/services/ncmp-gateway/internal/access"
)

const (
	// A body is in memory as it came, compacted, and encoded for the next service.
	bodyCopies = 3
	memoryKey  = "memory"
)

// LimitBodies caps each body, and all that are under way at once. It gives each call a buffer in the memory budget.
func LimitBodies(limit, total settings.Bytes, memory *budget.Memory) echo.MiddlewareFunc {
	underWay := semaphore.NewWeighted(int64(total))
	return func(next echo.HandlerFunc) echo.HandlerFunc {
		return func(c echo.Context) error {
			if c.Request().ContentLength > int64(limit) {
				return jsonbody.TooLarge(limit)
			}
			buffer := memory.NewBuffer(budget.Owner{Client: access.From(c.Request().Context()).Name()})
			buffer.Cost = budget.Times(bodyCopies)
			defer buffer.Release()
			c.Set(memoryKey, buffer)
			if c.Request().Body != http.NoBody {
				request := *c.Request() // net/http looks at the original's body once the handler returns
				body := &limitedBody{ReadCloser: request.Body, limit: limit, underWay: underWay}
				defer func() { underWay.Release(body.held) }()
				request.Body = body
				c.SetRequest(&request)
			}
			return next(c)
		}
	}
}

// Memory is the call's buffer. It holds the body that has been read, and is released when the handler returns.
func Memory(c echo.Context) *budget.Buffer {
	return c.Get(memoryKey).(*budget.Buffer)
}

// Send writes a body, which the caller must not use again. A client that is slow to read it holds disk, not memory.
func Send(c echo.Context, contentType string, body []byte) error {
	return SendStatus(c, http.StatusOK, contentType, body)
}

// SendStatus is Send with any status.
func SendStatus(c echo.Context, status int, contentType string, body []byte) error {
	c.Response().Header().Set(echo.HeaderContentLength, strconv.Itoa(len(body)))
	return c.Stream(status, contentType, Memory(c).Offload(body))
}

// A limitedBody takes its share of the cap as bytes arrive, so a mere Content-Length holds nothing.
type limitedBody struct {
	io.ReadCloser
	limit    settings.Bytes
	underWay *semaphore.Weighted
	held     int64
}

func (b *limitedBody) Read(into []byte) (int, error) {
	n, err := b.ReadCloser.Read(into)
	if b.held+int64(n) > int64(b.limit) {
		return 0, jsonbody.TooLarge(b.limit)
	}
	if !b.underWay.TryAcquire(int64(n)) {
		return 0, problem.Overloaded("Too many large requests are under way", "NCMP_MAX_BUFFERED_BYTES")
	}
	b.held += int64(n)
	return n, err
}

// ReadJSON is ReadText for a body that claims to be JSON, or has no Content-Type.
func ReadJSON(c echo.Context) ([]byte, error) {
	switch mediaType := dmi.MediaType(Header(c, echo.HeaderContentType)); mediaType {
	case "", echo.MIMEApplicationJSON, "application/yang-data+json":
		return ReadText(c)
	default:
		return nil, problem.New(http.StatusUnsupportedMediaType, "Content-Type "+mediaType+" is not supported", "Send Content-Type: application/json.")
	}
}

// ReadText returns the body in UTF-8.
func ReadText(c echo.Context) ([]byte, error) {
	body, err := ReadBytes(c)
	if err != nil {
		return nil, err
	}
	return jsonbody.ToUTF8(body)
}

// ReadBytes returns a body that matches its digests.
func ReadBytes(c echo.Context) ([]byte, error) {
	request := c.Request()
	atMost := request.ContentLength
	if atMost < 0 {
		atMost = int64(request.Body.(*limitedBody).limit)
	}
	body, err := Memory(c).Receive(request.Context(), request.Body, atMost, nil)
	switch _, refused := errors.AsType[*problem.Problem](err); {
	case refused:
		return nil, err
	case errors.Is(err, os.ErrDeadlineExceeded):
		return nil, problem.New(http.StatusRequestTimeout, "The request body is incomplete", "It must arrive within NCMP_HTTP_CLIENT_TIMEOUT.")
	case err != nil:
		return nil, jsonbody.Invalid("It broke off.")
	}
	return body, checkDigests(c.Request().Header, body)
}
