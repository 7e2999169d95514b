package rest

import (
	"github.com/labstack/echo/v4"

	dmiv1 "example.com/ncmp/proto/dmi/v1"
)

func (a *API) mountData(e *echo.Echo) {
	const data = "/ncmp/v1/ch/:ref/data/ds/:datastore"
	e.GET(data, a.read(""))
	e.POST(data, a.write(dmiv1.WriteOperation_WRITE_OPERATION_CREATE))
	e.PUT(data, a.write(dmiv1.WriteOperation_WRITE_OPERATION_UPDATE))
	e.PATCH(data, a.write(dmiv1.WriteOperation_WRITE_OPERATION_PATCH))
	e.DELETE(data, a.write(dmiv1.WriteOperation_WRITE_OPERATION_DELETE))
	e.GET("/ncmp/v1/data/ch/:ref/ds/:datastore", a.read("/"))
	e.POST("/ncmp/v1/data", a.batch)
}
