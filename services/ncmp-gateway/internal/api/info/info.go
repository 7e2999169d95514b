// Package info serves the routes that need no login and hold no data: the API page, and what event producers probe.
package info

import (
	"cmp"
	"net/http"
	"time"

	"github.com/google/uuid"
	"github.com/labstack/echo/v4"
	"github.com/rs/zerolog"
	swaggerui "github.com/swaggo/files/v2"

	"example.com/ncmp/proto/openapi"
	"example.com/ncmp/services/ncmp-gateway/internal/api/httpx"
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

// API says how far the streams trust producers' clocks. The forwarder reads the same variable.
type API struct {
	SkewMinutes int `envconfig:"NCMP_ALLOWED_SKEW_MINUTES" default:"1"`
}

// Mount adds the routes.
func (a API) Mount(r *httpx.Router) {
	var open httpx.Rule
	r.Add("GET /api/v1/time-skew", open, a.timeSkew)
	r.Add("GET /services/spike/v1/echo-service/echo", open, spikeEcho)
	for from, to := range map[string]string{"/": "/ui", "/swagger-ui": "/swagger-ui/index.html", "/swagger-ui/": "/swagger-ui/index.html"} {
		r.Add("GET "+from, open, func(c echo.Context) error { return c.Redirect(http.StatusFound, to) })
	}
	r.Add("GET /swagger-ui/index.html", open, func(c echo.Context) error { return c.HTML(http.StatusOK, apiPage) })
	r.Add("GET /swagger-ui/openapi.yaml", open, func(c echo.Context) error {
		return c.Blob(http.StatusOK, "application/yaml", []byte(openapi.YAML))
	})
	for _, file := range []string{"swagger-ui.css", "swagger-ui-bundle.js", "favicon-32x32.png"} {
		r.Add("GET /swagger-ui/"+file, open, echo.StaticFileHandler(file, swaggerui.FS))
	}
}

func (a API) timeSkew(c echo.Context) error {
	c.Response().Header().Set(echo.HeaderCacheControl, "no-store")
	return c.JSON(http.StatusOK, struct {
		CurrentTime int64 `json:"currentTime"`
		SkewMinutes int   `json:"allowableSkewInMinutes"`
	}{time.Now().UnixMilli(), a.SkewMinutes})
}

func spikeEcho(c echo.Context) error {
	zerolog.Ctx(c.Request().Context()).Info().Str("from_app_id", httpx.Header(c, "X-FromAppId")).
		Str("transaction_id", cmp.Or(httpx.Header(c, "X-TransactionId"), uuid.NewString())).Msg("echo")
	return c.String(http.StatusOK, "Alive")
}
