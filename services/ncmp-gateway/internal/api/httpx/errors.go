package httpx

import (
	"errors"
	"net/http"
	"time"

	"github.com/labstack/echo/v4"

	"example.com/ncmp/internal/problem"
	"example.com/ncmp/pkg/service"
	"example.com/ncmp/pkg/sqldb"
)

// writeError is the one place where a failure becomes a response. The access log has the cause.
func writeError(err error, c echo.Context) {
	if c.Response().Committed {
		return
	}
	p := problemOf(c, err)
	if p.Status == http.StatusTooManyRequests || p.Status == http.StatusServiceUnavailable {
		c.Response().Header().Set(echo.HeaderRetryAfter, "1")
	}
	_ = c.JSON(p.Status, p)
}

func problemOf(c echo.Context, err error) *problem.Problem {
	if p, ok := errors.AsType[*problem.Problem](err); ok {
		return p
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
		return problem.Unavailable("The inventory store is unavailable", "Nothing was done. Send the request again later.")
	default:
		return problem.New(http.StatusInternalServerError, "Internal error", "The gateway's log has the cause, under request_id %s.", service.RequestID(request.Context()))
	}
}

// BreakOff breaks the connection of an answer that has begun, so that its client cannot take a part for the whole.
func BreakOff(response *echo.Response) {
	if response.Committed {
		_ = http.NewResponseController(response).SetWriteDeadline(time.Unix(1, 0)) // long past
	}
}
