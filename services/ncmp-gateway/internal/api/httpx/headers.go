package httpx

import (
	"net/http"
	"strings"

	"github.com/labstack/echo/v4"

	"example.com/ncmp/pkg/dmi"
	"example.com/ncmp/services/ncmp-gateway/internal/access"
)

// Header returns a request header in valid UTF-8, with its lines joined.
func Header(c echo.Context, name string) string {
	return strings.ToValidUTF8(strings.Join(c.Request().Header.Values(name), ", "), "")
}

// Sandbox stops a browser from running a device's text as a page of ours.
func Sandbox(header http.Header) {
	header.Set(echo.HeaderContentSecurityPolicy, "sandbox; default-src 'none'")
	header.Set(echo.HeaderXContentTypeOptions, "nosniff")
}

// PassToken makes the caller's bearer token that of the calls to plugins.
func PassToken(next echo.HandlerFunc) echo.HandlerFunc {
	return func(c echo.Context) error {
		if token := access.BearerToken(c.Request()); token != "" {
			c.SetRequest(c.Request().WithContext(dmi.WithToken(c.Request().Context(), token)))
		}
		return next(c)
	}
}
