// Package rest is the gateway's HTTP API, which proto/openapi describes.
package rest

import (
	"errors"

	"github.com/labstack/echo/v4"
	"golang.org/x/sync/semaphore"

	"example.com/ncmp/pkg/dmi"
	"example.com/ncmp/pkg/kafka"
	"example.com/ncmp/pkg/settings"
	"example.com/ncmp/services/ncmp-gateway/internal/forwarder"
	"example.com/ncmp/services/ncmp-gateway/internal/inventory"
	"example.com/ncmp/services/ncmp-gateway/internal/passthrough"
)

// Limits bound what clients send.
type Limits struct {
	BodyBytes     settings.Bytes `envconfig:"NCMP_MAX_BODY_BYTES" default:"32MiB"`
	BufferedBytes settings.Bytes `envconfig:"NCMP_MAX_BUFFERED_BYTES" default:"128MiB"`
	Targets       int            `envconfig:"NCMP_MAX_TARGETS" default:"100000"`
}

// Validate refuses a body limit that no request could reach.
func (l Limits) Validate() error {
	if l.BodyBytes > l.BufferedBytes {
		return errors.New("NCMP_MAX_BODY_BYTES is above NCMP_MAX_BUFFERED_BYTES")
	}
	return nil
}

// API holds the handlers' collaborators.
type API struct {
	Guard *Guard
	// PluginCalls say which plugins may be registered, and whether they get callers' tokens.
	PluginCalls dmi.Settings
	Limits      Limits
	Topics      kafka.Topics
	Inventory   *inventory.Store
	Plugins     *passthrough.Caller
	Forwarder   *forwarder.Client
}

// Mount adds the routes and their error handler.
func (a *API) Mount(e *echo.Echo) {
	e.HTTPErrorHandler = writeError
	e.Use(a.Guard.check)
	if a.PluginCalls.TokenKey != "" {
		e.Use(passToken)
	}
	e.Use(limitBodies(a.Limits.BodyBytes, semaphore.NewWeighted(int64(a.Limits.BufferedBytes))))

	a.mountData(e)
	a.mountInventory(e)
	mountUnimplemented(e)
	mountAPIPage(e)
}
