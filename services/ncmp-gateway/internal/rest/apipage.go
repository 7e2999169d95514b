package rest

import (
	"net/http"

	"github.com/labstack/echo/v4"
	swaggerui "github.com/swaggo/files/v2"

	"example.com/ncmp/proto/openapi"
)

// apiPage switches off Swagger UI's validator, which would ask an outside host.
const apiPage = `<!DOCTYPE html>
<html lang="en">
<meta charset="utf-8">
<title>NCMP API</title>
<link rel="stylesheet" href="swagger-ui.css">
<link rel="icon" href="favicon-32x32.png">
<div id="api"></div>
<script src="swagger-ui-bundle.js"></script>
<script>SwaggerUIBundle({url: "openapi.yaml", dom_id: "#api", deepLinking: true, validatorUrl: null})</script>
</html>
`

func mountAPIPage(e *echo.Echo) {
	e.GET("/swagger-ui/index.html", func(c echo.Context) error { return c.HTML(http.StatusOK, apiPage) })
	e.GET("/swagger-ui/openapi.yaml", func(c echo.Context) error {
		return c.Blob(http.StatusOK, "application/yaml", []byte(openapi.YAML))
	})
	for _, file := range []string{"swagger-ui.css", "swagger-ui-bundle.js", "favicon-32x32.png"} {
		e.FileFS("/swagger-ui/"+file, file, swaggerui.FS)
	}
}
