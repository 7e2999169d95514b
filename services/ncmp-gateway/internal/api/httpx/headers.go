package httpx

import (
	"maps"
	"net/http"
	"strings"

	"github.com/labstack/echo/v4"

	"example.com/ncmp/internal/policy"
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

// forbidCaching gives each answer the headers that ONAP's have, so that no cache keeps device data. A handler may replace them.
func forbidCaching(next echo.HandlerFunc) echo.HandlerFunc {
	return func(c echo.Context) error {
		if path := c.Request().URL.Path; !strings.HasPrefix(path, "/ui") && !strings.HasPrefix(path, "/swagger-ui") {
			maps.Copy(c.Response().Header(), uncached)
		}
		return next(c)
	}
}

var uncached = http.Header{
	echo.HeaderCacheControl: {"no-cache, no-store, max-age=0, must-revalidate"}, "Pragma": {"no-cache"}, "Expires": {"0"},
	echo.HeaderXContentTypeOptions: {"nosniff"}, echo.HeaderXFrameOptions: {"DENY"},
}

// PassLogin keeps the caller's Authorization header for the policy executor.
func PassLogin(next echo.HandlerFunc) echo.HandlerFunc {
	return func(c echo.Context) error {
		c.SetRequest(c.Request().WithContext(policy.WithLogin(c.Request().Context(), c.Request().Header.Get(echo.HeaderAuthorization))))
		return next(c)
	}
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
