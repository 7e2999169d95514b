package rest

import (
	"cmp"
	"net/http"
	"time"

	"github.com/google/uuid"
	"github.com/labstack/echo/v4"
	"github.com/rs/zerolog"
)

// Clocks says how far the streams trust producers' clocks. The forwarder reads the same variable.
type Clocks struct {
	SkewMinutes int `envconfig:"NCMP_ALLOWED_SKEW_MINUTES" default:"1"`
}

// MountStreams adds the routes for the producers of change and graph events.
func MountStreams(e *echo.Echo, clocks Clocks) {
	e.GET("/api/v1/time-skew", clocks.timeSkew)
	e.GET("/services/spike/v1/echo-service/echo", spikeEcho)
}

func (k Clocks) timeSkew(c echo.Context) error {
	c.Response().Header().Set(echo.HeaderCacheControl, "no-store")
	return c.JSON(http.StatusOK, struct {
		CurrentTime int64 `json:"currentTime"`
		SkewMinutes int   `json:"allowableSkewInMinutes"`
	}{time.Now().UnixMilli(), k.SkewMinutes})
}

func spikeEcho(c echo.Context) error {
	zerolog.Ctx(c.Request().Context()).Info().Str("from_app_id", headerOf(c, "X-FromAppId")).
		Str("transaction_id", cmp.Or(headerOf(c, "X-TransactionId"), uuid.NewString())).Msg("echo")
	return c.String(http.StatusOK, "Alive")
}
