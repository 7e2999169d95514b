package rest

import (
	"net/http"

	"github.com/labstack/echo/v4"

	"example.com/ncmp/services/ncmp-gateway/internal/problem"
)

// mountUnimplemented tells upstream's clients that a route is missing on purpose, where a 404 would say "no such device".
func mountUnimplemented(e *echo.Echo) {
	lacking := func(part string) echo.HandlerFunc {
		return func(echo.Context) error {
			return problem.New(http.StatusNotImplemented, "This NCMP does not have "+part, "Read and write the device through the passthrough datastores.")
		}
	}
	e.GET("/ncmp/v1/ch/:ref/data/ds/:datastore/query", lacking("a cache of device data to query"))
	e.Any("/ProvMnS/*", lacking("ProvMnS"))
	e.Any("/prov-mns-extensions/*", lacking("ProvMnS"))
	e.Any("/do-not-use/dataJobs/*", lacking("data jobs that read or write"))
}
