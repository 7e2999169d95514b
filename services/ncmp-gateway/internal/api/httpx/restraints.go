package httpx

import (
	"cmp"
	"net/http"

	"github.com/labstack/echo/v4"

	"example.com/ncmp/internal/problem"
	"example.com/ncmp/services/ncmp-gateway/internal/params"
)

// Unhonoured is the refusal for a call that would change something, if it has a condition or asks for a dry run.
func Unhonoured(c echo.Context) (refusal error) {
	header := c.Request().Header
	for _, name := range []string{"If-Match", "If-None-Match", "If-Unmodified-Since"} {
		if header.Get(name) != "" {
			return problem.New(http.StatusPreconditionFailed, name+" cannot be checked", "NCMP has no entity tags or dates for what it changes. Nothing was done.")
		}
	}
	for name, value := range Query(c).Values {
		refusal = cmp.Or(refusal, params.RefuseRestraint(name, value))
	}
	for name, values := range header {
		refusal = cmp.Or(refusal, params.RefuseRestraint(name, values[0]))
	}
	return refusal
}
